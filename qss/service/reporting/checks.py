"""What the report says of checks. Only the results of datasets that it may name are parsed."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime

from sqlalchemy import Connection

from qss.advice.coverage.facts import gets_advice, members, reported
from qss.checks.quality import judged
from qss.documents.coverage import NeverPassed
from qss.documents.period import FlappingCheck, Top
from qss.model.decisions import Incident
from qss.model.records import FAILING
from qss.reporting.flapping import flapping
from qss.reporting.holds import HoldCause
from qss.reporting.periods import Period
from qss.scoring.mesh import Mesh
from qss.service.advice.never_passed import never_passed, never_passed_view
from qss.service.mesh.assessing import assessments
from qss.service.mesh.bad_records import setting_aside
from qss.service.mesh.snapshots import Snapshot
from qss.store.reporting import records

_RESULTS_SEARCHED = 100
"""For a check's last run. A failed build or an anomaly is in no result, so the search needs an end."""


def flapping_checks(
    db: Connection, mesh: Mesh, period: Period, incidents: Iterable[Incident], domain: str | None, limit: int
) -> Top[FlappingCheck]:
    found: list[FlappingCheck] = []
    for node in _among(mesh, _may_flap(db, mesh, period, incidents), domain):
        with setting_aside(f"the past results of {mesh.catalog[node].id}"):
            found += _flapping_on(db, mesh, node, period)
    found.sort(key=lambda one: (-one.changes, one.dataset, one.suite, one.check, one.columns))
    return Top[FlappingCheck].of(found, limit)


def never_passed_checks(db: Connection, snapshot: Snapshot, domain: str | None, limit: int) -> Top[NeverPassed]:
    """The same checks as `qss coverage` lists, by dataset."""
    mesh = snapshot.mesh
    nodes = _among(mesh, mesh.catalog.known(records.names_not_passing(db)) | mesh.qualities.detailed.keys(), domain)
    assessed = assessments(db, mesh.structure, snapshot.history, nodes, snapshot.now)
    found = [
        never_passed_view(mesh, node, current)
        for node, one in zip(nodes, assessed, strict=True)
        for current in never_passed(db, snapshot, node, reported(one.checks))
    ]
    return Top[NeverPassed].of(found, limit)


def was_failing(db: Connection, mesh: Mesh, cause: HoldCause, time: datetime) -> bool:
    """Whether one of a cause's checks had failed the last time that it ran before then."""
    if not cause.checks:
        return False
    node = mesh.catalog.node_of(cause.dataset)
    names, unseen = [cause.dataset] if node is None else mesh.catalog[node].names, set(cause.checks)
    for result in records.last_results(db, names, time, _RESULTS_SEARCHED):
        checks = result.checks
        if node is not None:  # the policy may pass what the tool has failed
            checks = [one.check for one in judged(mesh.catalog, node, result, (), (), mesh.policy, time)]
        unseen -= {one.name for one in checks if one.status not in FAILING and result.proves(one)}
        if any(one.name in unseen and one.status in FAILING for one in checks):
            return True
        if not unseen:
            break
    return False


def _among(mesh: Mesh, nodes: Iterable[int], domain: str | None) -> list[int]:
    is_member = members(mesh, domain)
    return [node for node in mesh.catalog.by_id(nodes).tolist() if is_member[node] and gets_advice(mesh, node)]


def _may_flap(db: Connection, mesh: Mesh, period: Period, incidents: Iterable[Incident]) -> set[int]:
    """The datasets that have failed twice. Where a policy judges rows again, only an incident shows a failure."""
    failures = Counter[int | None]()
    for name, number in records.failures_since(db, period.start).items():
        failures[mesh.catalog.node_of(name)] += number
    nodes = {node for node, number in failures.items() if node is not None and number > 1}
    sections = mesh.policy.defaults, *mesh.policy.domains.values()
    if any(rule.pass_percent is not None for section in sections for rule in section.checks):
        nodes.update(node for one in incidents for node in mesh.catalog.fits(one.dataset))
    return nodes


def _flapping_on(db: Connection, mesh: Mesh, node: int, period: Period) -> Iterator[FlappingCheck]:
    entry = mesh.catalog[node]
    results = records.results_since(db, entry.names, period.start)
    with_policy = ((one, judged(mesh.catalog, node, one, (), (), mesh.policy, period.end)) for one in results)
    for one in flapping(with_policy):
        yield FlappingCheck(
            dataset=entry.id,
            domain=entry.domain,
            suite=one.check.suite,
            check=one.check.check.name,
            columns=one.check.check.columns,
            changes=one.changes,
            runs=one.runs,
            failing=one.failing,
        )
