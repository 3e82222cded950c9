"""Store a dbt project's manifest, and place its results by it."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from qss.formats.context import Context
from qss.formats.plain_results import read_result
from qss.model.dbt import DataTest, Invocation, Manifest, Outcome, Project
from qss.model.errors import InvalidInput
from qss.model.intake import Effects
from qss.model.records import Build, Check, Job, Result, Retirement
from qss.scoring.dbt_targets import require_same_project, require_same_tables_tested, require_same_target
from qss.scoring.periods import INSTANT
from qss.service.lineage import store_lineage
from qss.store import dbt, lineage, results
from qss.store.database import next_revision


def store_manifest(db: Connection, manifest: Manifest, now: datetime) -> Effects:
    project = manifest.project
    old = next(iter(dbt.projects(db, project.source)), None)
    if old and not manifest.named:
        require_same_project(old, project)
    if old and project.generated_at < old.generated_at:
        return Effects(notices=[f"the store has a newer manifest of {project.source}, so this one was passed over"])

    jobs = _with_earlier_maps(db, manifest, old) if old else manifest.jobs
    effects = store_lineage(db, project.source, manifest.datasets, jobs, whole=True, changed_at=project.generated_at)
    effects.touched |= {*project.tables.values(), *(old.tables.values() if old else ())}
    if old:
        project.tested_at = old.tested_at
        effects.incidental_results += _retire_tests(db, old, project, now)
    dbt.save(db, project)
    return effects


def store_invocation(db: Connection, invocation: Invocation) -> Effects:
    try:
        project = _project_of(db, invocation)
        require_same_target(project, invocation.tables)
    except InvalidInput as error:
        if invocation.outcomes:
            raise
        return Effects(notices=[f"its build times were left out: {error}"] * bool(invocation.built))
    tables = {id_: project.tables[id_] for id_ in invocation.built.keys() & project.tables.keys()}
    run, kinds = invocation.id or str(invocation.time), project.build_kinds(invocation.full_refresh)
    builds = [Build(name, run, *invocation.built[id_], kinds.get(id_, "copy")) for id_, name in tables.items()]
    if not invocation.outcomes:
        return Effects(touched=set(tables.values()), builds=builds)
    require_same_tables_tested(project, invocation.outcomes)
    checks, unknown, unplaced = defaultdict(list), [], []
    for outcome in invocation.outcomes:
        if (test := project.tests.get(outcome.unique_id)) is None:
            unknown.append(outcome.unique_id)
        elif not test.datasets:
            unplaced.append(outcome.unique_id)
        for dataset in test.datasets if test else ():
            checks[dataset].append(_judged(project.tests[outcome.unique_id], outcome))
    if (
        unknown
        and invocation.time > project.generated_at
        and (invocation.id != project.invocation or not invocation.id)
    ):
        raise InvalidInput(f"{unknown[0]} is not in the stored manifest of {project.source}; ingest its manifest.json")

    project.tested_at = max(invocation.time, project.tested_at or invocation.time)
    dbt.save(db, project)
    # Partial, since nothing shows whether all tests were selected.
    said = {
        "suite": project.source,
        "time": invocation.time,
        "partial": True,
        "empty_batch": invocation.on_empty_tables,
    }
    left_out = ((unknown, "are not in the project's newest manifest"), (unplaced, "read no table"))
    return Effects(
        touched=set(project.tables.values()),
        builds=builds,
        incidental_results=[_result(name, some, said, invocation.received_at) for name, some in checks.items()],
        notices=[f"left out: tests that {why} ({len(ids):,}), such as {ids[0]}" for ids, why in left_out if ids],
    )


def _with_earlier_maps(db: Connection, manifest: Manifest, old: Project) -> list[Job]:
    """A model that has not changed keeps its maps, though it was not compiled or parsed this time."""
    sums, queries = manifest.project.checksums, manifest.project.queries
    unchanged = [id_ for id_ in manifest.uncompiled if id_ in sums and sums[id_] == old.checksums.get(id_)]
    for id_ in manifest.unparsed:
        if queries[id_] == old.queries.get(id_):
            unchanged.append(id_)
        else:  # another manifest came in between; with no map everything crosses, until the next one is parsed
            del queries[id_]
    earlier = lineage.jobs_keyed(db, old.source, unchanged)
    return [replace(job, columns=earlier[job.key].columns) if job.key in earlier else job for job in manifest.jobs]


def _project_of(db: Connection, invocation: Invocation) -> Project:
    """Results do not name their project."""

    def fit(project: Project) -> tuple[bool, int]:
        same_invocation = invocation.id is not None and invocation.id == project.invocation
        tests = sum(outcome.unique_id in project.tests for outcome in invocation.outcomes)
        return same_invocation, tests if invocation.outcomes else len(invocation.built.keys() & project.tables.keys())

    fits = [(fit(project), project) for project in dbt.projects(db, invocation.source)]
    best = [project for how, project in fits if any(how) and how == max(how for how, _ in fits)]
    if not best:
        raise InvalidInput("dbt's results name only tests, and no stored manifest has these; ingest manifest.json too")
    if len(best) > 1:
        raise InvalidInput(f"these results fit both {best[0].source} and {best[1].source}; say which with --source")
    return best[0]


def _retire_tests(db: Connection, old: Project, new: Project, now: datetime) -> list[Result]:
    """A result that lists the remaining tests as skipped drops the others, and leaves these as they stand."""
    if old.tested_at is None:
        return []
    before, after = _checks_by_dataset(old), _checks_by_dataset(new)
    shrunk = [name for name, checks in before.items() if checks.keys() - after[name].keys()]
    tested = results.known_names(db, shrunk)
    if emptied := [name for name in shrunk if name in tested and not after[name]]:
        results.add_retirements(db, [Retirement(name, now, new.source) for name in emptied])
        next_revision(db, structure=True)
    said = {"suite": new.source, "time": max(new.generated_at, old.tested_at + INSTANT)}
    return [_result(name, [*after[name].values()], said, now) for name in shrunk if name in tested and after[name]]


def _checks_by_dataset(project: Project) -> defaultdict[str, dict[object, Check]]:
    checks: defaultdict[str, dict[object, Check]] = defaultdict(dict)
    for test in project.tests.values():
        for dataset in test.datasets if test.declared else ():
            checks[dataset][test.check[:2]] = test.check
    return checks


def _judged(test: DataTest, outcome: Outcome) -> Check:
    counted = test.counts_rows and outcome.status in ("passed", "failed") and (outcome.failures or 0) >= 0
    check = test.check._replace(
        status=outcome.status,
        rows_failed=outcome.failures if counted else None,
        loaded_at=outcome.loaded_at.timestamp() if outcome.loaded_at else None,
    )
    # Past `warn_if` but short of `error_if`, its author does not want it to stop anything.
    under_threshold = outcome.only_warns and check.severity == "critical"
    return check._replace(severity="warning", gating=False) if under_threshold else check


def _result(dataset: str, checks: list[Check], said: dict[str, Any], now: datetime) -> Result:
    return read_result({**said, "dataset": dataset, "checks": [check._asdict() for check in checks]}, "", Context(now))
