"""Store a dbt project's manifest, and place its results by it."""

from collections import defaultdict
from collections.abc import Callable, Collection
from datetime import datetime, timedelta
from functools import partial

from sqlalchemy import Connection

from qss.checks.evidence import current_evidence
from qss.lineage.builds import INSTANT
from qss.model.errors import Forbidden, InvalidInput
from qss.model.records import FAILING, Check, Result, Retirement
from qss.model.sources.dbt import Invocation, Manifest, Project
from qss.model.sources.intake import Effects, LineageDelta
from qss.service.intake.dbt_maps import follow_on
from qss.service.intake.lineage import store_lineage
from qss.sources.dbt.results import as_result, place_invocation
from qss.sources.dbt.targets import require_same_project, require_same_tables_tested, require_same_target
from qss.store.mesh import lineage, results
from qss.store.sources import dbt

MayUse = Callable[[Project], bool]
"""Whether a stored project is the sender's."""


def store_manifest(db: Connection, manifest: Manifest, now: datetime, may_use: MayUse) -> Effects:
    project = manifest.project
    old = next(iter(dbt.projects(db, project.source)), None)
    if old and not may_use(old):
        raise Forbidden(f"the project {old.source} is another domain's; give yours another name with --source")
    if old and not manifest.named:
        require_same_project(old, project)
    if old and project.generated_at < old.generated_at:
        return Effects(notices=[f"the store has a newer manifest of {project.source}, so this one was passed over"])

    jobs, ended = follow_on(db, manifest, old) if old else (manifest.jobs, [])
    effects = store_lineage(db, LineageDelta(project.source, manifest.datasets, jobs, whole=True, ended_edges=ended))
    effects.touched |= {*project.tables.values(), *(old.tables.values() if old else ())}
    effects.outlines = manifest.outlines
    if old:
        project.tested_at, project.emptied, project.fresh_at = old.tested_at, old.emptied, old.fresh_at
        effects.add(_retire_tests(db, old, manifest, now))
    dbt.save(db, project)
    dbt.save_unparsed(db, project.source, manifest.unparsed)
    return effects


def store_invocation(db: Connection, invocation: Invocation, may_use: MayUse) -> Effects:
    try:
        project = _project_of(db, invocation, may_use)
        require_same_target(project, invocation.tables)
    except InvalidInput as error:
        if invocation.outcomes:
            raise
        if any(step.failed for step in invocation.built.values()):
            return Effects(errors=[f"its failed builds were left out: {error}"])
        return Effects(notices=[f"its build times were left out: {error}"] * bool(invocation.built))
    require_same_tables_tested(project, invocation.outcomes)
    before = project.tested_at, project.emptied, project.fresh_at
    effects = place_invocation(project, invocation, partial(_inputs_of_models, db, project.source))
    if (project.tested_at, project.emptied, project.fresh_at) != before:
        dbt.save(db, project)
    return effects


def _inputs_of_models(db: Connection, source: str) -> dict[str, list[str]]:
    return {output: job.inputs for job in lineage.jobs_of(db, source).values() for output in job.outputs}


def _project_of(db: Connection, invocation: Invocation, may_use: MayUse) -> Project:
    """Find the stored project that best fits an invocation, because dbt's results do not name their project."""

    def fit(project: Project) -> tuple[bool, int]:
        same_invocation = invocation.id is not None and invocation.id == project.invocation
        tests = sum(outcome.unique_id in project.tests for outcome in invocation.outcomes)
        return same_invocation, tests + len(invocation.built.keys() & project.tables.keys())

    found = [(how, project) for project in dbt.projects(db, invocation.source) if any(how := fit(project))]
    if not found:
        raise InvalidInput("dbt's results name only tests, and no stored manifest has these; ingest manifest.json too")
    usable = [(how, project) for how, project in found if may_use(project)]
    if not usable:
        raise Forbidden(f"these results are of the project {found[0][1].source}, which is another domain's")
    closest = max(how for how, _ in usable)
    best = [project for how, project in usable if how == closest]
    if len(best) > 1:
        raise InvalidInput(f"these results fit both {best[0].source} and {best[1].source}; say which with --source")
    return best[0]


def _retire_tests(db: Connection, old: Project, manifest: Manifest, now: datetime) -> Effects:
    """Return results that withdraw the tests which a new manifest no longer has, by listing the rest as skipped. A test
    that was edited or renamed has a new name, and inherits the failure until it has run."""
    if old.tested_at is None:
        return Effects()
    new, remaining = manifest.project, {dataset.name for dataset in manifest.datasets}
    before, after = _checks_by_dataset(old), _checks_by_dataset(new)
    shrunk = results.known_names(db, [name for name, checks in before.items() if checks.keys() - after[name].keys()])
    listings, evidence = [], results.needed_for(db, list(shrunk))
    for name in sorted(shrunk & remaining):
        own = [result for result in evidence.get(name, ()) if result.suite == new.source]
        latest = max([old.tested_at, *(result.time for result in own)])
        new_tests = [check for key, check in after[name].items() if key not in before[name]]
        current = current_evidence(own, (), timedelta()).reports if new_tests else []
        for source, heirs in _inherited(current, after[name], new_tests).items():
            said = {"suite": new.source, "time": latest + INSTANT, "data_source": source}
            listings.append(as_result(name, [*(after[name] | heirs).values()], said, now))
        said = {"suite": new.source, "time": max(new.generated_at, latest + 2 * INSTANT), "drops_checks": True}
        listings.append(as_result(name, [*after[name].values()], said, now))
    retirements = [Retirement(name, now, new.source) for name in sorted(shrunk - remaining)]
    return Effects(incidental_results=listings, retirements=retirements)


def _inherited(
    current: list[tuple[Check, Result]], kept: Collection[object], new_tests: list[Check]
) -> dict[str | None, dict[object, Check]]:
    """The failures of removed tests, by dbt target, each renamed to the new tests that are most like it."""
    heirs: dict[str | None, dict[object, Check]] = defaultdict(dict)
    for failed, result in current:
        if failed.status in FAILING and failed[:2] not in kept:
            likeness = [((one.columns == failed.columns) * 2 + (one.type == failed.type), one) for one in new_tests]
            best = max(score for score, _ in likeness)
            for one in (one for score, one in likeness if score == best > 0):
                heirs[result.data_source][one[:2]] = failed._replace(name=one.name, columns=one.columns, type=one.type)
    return heirs


def _checks_by_dataset(project: Project) -> defaultdict[str, dict[object, Check]]:
    checks: defaultdict[str, dict[object, Check]] = defaultdict(dict)
    for test in project.tests.values():
        for dataset in test.datasets if test.declared else ():
            checks[dataset][test.check[:2]] = test.check
    return checks
