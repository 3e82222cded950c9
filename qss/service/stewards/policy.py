"""Try, store and read the policy."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sqlalchemy import Connection

from qss.alerts.reports import report_routes
from qss.alerts.routes import Route, all_routes
from qss.catalog.conflicts import conflicts
from qss.doctor.double_claims import double_claims
from qss.doctor.idle_patterns import idle_check_rules, idle_patterns
from qss.documents.answers import DatasetScores
from qss.documents.operations import PolicyPage
from qss.documents.reports import PolicyReport, PolicyVersion, ScoreShift
from qss.documents.requests import Paged, PolicyFiles, Request
from qss.model.errors import InvalidInput, NotFound
from qss.model.limits import MAX_NAME
from qss.policy.rules import HIDDEN_ROUTE, Policy
from qss.reporting.periods import report_days
from qss.scoring.mesh import Mesh
from qss.service.core import Service
from qss.service.mesh import saving
from qss.service.mesh.snapshots import Snapshot, build_snapshot
from qss.service.stewards.policy_rights import check_policy_update
from qss.sources.policy_file import PolicyUpdate, read_policy
from qss.store.mesh import policies, results
from qss.store.mesh.changes import next_structure
from qss.store.outcomes import outbox
from qss.views.quality import dataset_scores

MAX_SHIFTS = 1_000


def check_policy(service: Service, request: PolicyFiles) -> PolicyReport:
    return _check(service, request)[0]


def apply_policy(service: Service, request: PolicyFiles) -> PolicyReport:
    """The mesh that it was tried on is saved with it, so that no process has to build one while the gate waits."""
    report, trial = _check(service, request)
    is_worth_saving = report.changes and saving.is_due(trial, 0)
    content = saving.packed(saving.Saved(trial)) if is_worth_saving else None
    with service.store.write() as db:
        # Merged again under the lock: another team may have applied its own section meanwhile.
        before = policies.current(db)
        after = _merged(service, db, read_policy(request.files), before)
        _refuse(conflicts(after), request)
        if changed := _changes(before, after):
            policies.add(db, after, changed, service.clock())
            service.audit(
                db, "policy.apply", ", ".join(file.name for file in request.files)[:MAX_NAME], "; ".join(changed)
            )
            for route in _new_routes(before, after):
                outbox.resume(db, route.name)
            _note_change(db, before, after, content if after.digest == trial.mesh.policy.digest else None)
    service.on_change()
    return report.model_copy(update={"applied": True, "changes": changed})


def current_policy(service: Service, _: Request) -> PolicyVersion:
    versions = policy_history(service, Paged(limit=1)).items
    if not versions:
        raise NotFound("no policy has been applied, so the built-in defaults hold")
    return versions[0]


def policy_history(service: Service, query: Paged) -> PolicyPage:
    with service.store.read() as db:
        versions, total = policies.versions(db, query.offset, query.limit)
    for version in versions:
        for section in (version.policy.get("defaults", {}), *version.policy.get("domains", {}).values()):
            if "notify" in section:  # these addresses hold passwords and tokens
                section["notify"] = [HIDDEN_ROUTE] * len(section["notify"])
    return PolicyPage.of(versions, total, query.offset)


def _check(service: Service, request: PolicyFiles) -> tuple[PolicyReport, Snapshot]:
    update = read_policy(request.files)
    with service.reading() as (db, snapshot):
        policy = _merged(service, db, update, snapshot.mesh.policy)
        _refuse(conflicts(policy), request)
        trial = build_snapshot(db, policy, snapshot.now)
        return _report(service, db, snapshot.mesh, trial, request), trial


def _note_change(db: Connection, before: Policy, after: Policy, mesh: memoryview | None) -> None:
    """A mesh can follow the store across a new policy, unless the old one let ingest pass over what now counts."""
    if is_wider := after.widest_partition_window > before.widest_partition_window:
        results.reconsider(db)
    if is_wider or after.expects_builds > before.expects_builds:
        next_structure(db)
        return
    revision = next_structure(db, ())
    if mesh:
        saving.save(db, after, revision, mesh)


def _merged(service: Service, db: Connection, update: PolicyUpdate, stored: Policy) -> Policy:
    check_policy_update(service.caller, update, stored)
    policy = policies.in_this_store(db, update.applied_to(stored))
    for route in _new_routes(stored, policy):
        from qss.alerts.vetting import vet

        vet(route, service.alerting, service.caller.over_api)
    return policy


def _new_routes(before: Policy, after: Policy) -> list[Route]:
    known = all_routes(before)
    return [route for name, route in all_routes(after).items() if known.get(name) != route]


def _report(service: Service, db: Connection, before: Mesh, trial: Snapshot, request: PolicyFiles) -> PolicyReport:
    after, policy = trial.mesh, trial.mesh.policy
    # A clash that came with later lineage must not stop other teams from changing their own sections.
    known = {finding.message for finding in double_claims(before)}
    _refuse((finding.message for finding in double_claims(after) if finding.message not in known), request)

    idle = (
        (*idle_patterns(after), *idle_check_rules(after, partial(trial.is_used, db)))
        if len(after.catalog.nodes)
        else ()
    )
    notices = [finding.message for finding in idle]
    if policy.widest_partition_window > before.policy.widest_partition_window:
        notices.append("partition_window grows: the partitions that come back into it are not in this preview")
    notices += [
        f"no route takes the weekly report of {name or '`defaults`'}: it needs mail, a chat, or a webhook with "
        "`report` among its `events`"
        for name in report_days(policy)
        if not report_routes(policy, name, service.alerting.environment)
    ]
    shifts = _shifts(before, after)
    return PolicyReport(
        applied=False,
        changes=_changes(before.policy, policy),
        shifts=shifts[:MAX_SHIFTS],
        shift_count=len(shifts),
        notices=notices,
    )


def _refuse(problems: Iterator[str], request: PolicyFiles) -> None:
    if problem := next(problems, None):
        raise InvalidInput(f"{', '.join(file.name for file in request.files)}: {problem}")


def _changes(before: Policy, after: Policy) -> list[str]:
    old, new = _flat(before), _flat(after)
    changes = []
    for key in sorted(old.keys() | new.keys()):
        if old.get(key) != new.get(key) or (key in old) != (key in new):
            simple = all(not isinstance(values.get(key), list | dict) for values in (old, new))
            moved = f"{old.get(key, 'unset')} -> {new.get(key, 'unset')}"
            verb = "changed" if key in old and key in new else "added" if key in new else "removed"
            changes.append(f"{key}: {moved if simple else verb}")
    return changes


def _flat(policy: Policy) -> dict[str, Any]:
    sections = {"defaults": policy.defaults, **{f"domains.{name}": keys for name, keys in policy.domains.items()}}
    flat: dict[str, Any] = {f"domains.{name}": {} for name in policy.domains}
    for place, section in sections.items():
        flat |= {f"{place}.{key}": value for key, value in section.model_dump(mode="json", exclude_unset=True).items()}
    return flat


def _shifts(before: Mesh, after: Mesh) -> list[ScoreShift]:
    old, new = _by_id(before), _by_id(after)
    shifts = [
        ScoreShift(dataset=dataset, before=old.get(dataset), after=new.get(dataset))
        for dataset in sorted(old.keys() | new.keys())
        if old.get(dataset) != new.get(dataset)
    ]
    return sorted(shifts, key=_trust_gained)


def _by_id(mesh: Mesh) -> dict[str, DatasetScores]:
    return {scores.dataset: scores for scores in dataset_scores(mesh, np.flatnonzero(mesh.listed))}


def _trust_gained(shift: ScoreShift) -> float:
    before, after = (scores and scores.trust_score for scores in (shift.before, shift.after))
    return after - before if isinstance(before, float) and isinstance(after, float) else 0
