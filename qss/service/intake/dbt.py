"""Store a dbt project's manifest, and place its results by it."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from sqlalchemy import Connection

from qss.catalog.datasets import Catalog
from qss.checks.evidence import current_evidence
from qss.lineage.builds import INSTANT
from qss.model.errors import Forbidden, InvalidInput
from qss.model.records import FAILING, Check, Job, Result, Retirement
from qss.model.sources.dbt import Invocation, Manifest, Project
from qss.model.sources.dbt_models import name_in
from qss.model.sources.intake import Effects, LineageDelta, Rename
from qss.service.intake.dbt_maps import follow_on
from qss.service.intake.lineage import store_lineage
from qss.service.intake.renaming.evidence import carry_builds, carry_results
from qss.service.intake.renaming.lineage import left_datasets, left_tables, removed_with_failures, without_left_tables
from qss.service.intake.renaming.plan import Renaming, checks_by_dataset
from qss.service.intake.renaming.stewardship import carry_stewardship
from qss.sources.dbt.renames import RenameFinder
from qss.sources.dbt.results import as_result, place_invocation
from qss.sources.dbt.targets import require_same_project, require_same_tables_tested, require_same_target
from qss.store.mesh import lineage, renames, results
from qss.store.sources import dbt

MayUse = Callable[[Project], bool]
"""Whether a stored project is the sender's."""

_HOW_TO_STATE = "to state a rename, give the new model `meta: {renamed_from: NAME}` in the change that makes it"


class MustKeepRunsOut(Exception):
    """A rename moves incidents and scores, which a scoring run would write back as they were."""


def store_manifest(
    db: Connection,
    manifest: Manifest,
    now: datetime,
    may_use: MayUse,
    catalog: Callable[[], Catalog],
    runs_are_out: bool,
) -> Effects:
    """`catalog` fetches the one from before this write. Only a rename needs it."""
    project = manifest.project
    old = next(iter(dbt.projects(db, project.source)), None)
    if old and not may_use(old):
        raise Forbidden(f"the project {old.source} is another domain's; give yours another name with --source")
    if old is None:
        effects = store_lineage(db, LineageDelta(project.source, manifest.datasets, manifest.jobs, whole=True))
    else:
        stored, finder = lineage.jobs_of(db, old.source), RenameFinder(old, project)
        renaming = Renaming(old, project, finder.find(stored.values(), manifest.jobs), catalog)
        if not manifest.named:
            require_same_project(old, project, renaming.ids)
        if project.generated_at < old.generated_at:
            return Effects(notices=[f"the store has a newer manifest of {project.source}, so this one was passed over"])
        if renaming.moves_history and not runs_are_out:
            raise MustKeepRunsOut
        effects = _replace_project(db, manifest, renaming, stored, now)
        effects.notices += [
            f"{name_in(id_)} is not taken for renamed, since several models have its code; {_HOW_TO_STATE}"
            for id_ in finder.unsure[:1]
        ]
    effects.touched |= {*project.tables.values(), *(old.tables.values() if old else ())}
    effects.outlines = manifest.outlines
    dbt.save(db, project)
    dbt.save_unparsed(db, project.source, manifest.unparsed)
    return effects


def _replace_project(
    db: Connection, manifest: Manifest, renaming: Renaming, stored: Mapping[str, Job], now: datetime
) -> Effects:
    old, project = renaming.old, manifest.project
    project.tested_at, project.emptied, project.fresh_at = old.tested_at, old.emptied, old.fresh_at
    removed = removed_with_failures(db, renaming, manifest)
    project.left = left_tables(renaming, removed)
    notices = carry_builds(db, renaming)  # first, since they date the edges that end
    jobs, ended = follow_on(db, manifest, renaming, stored)
    datasets = [*manifest.datasets, *left_datasets(db, manifest)]
    effects = store_lineage(db, LineageDelta(project.source, datasets, jobs, whole=True, ended_edges=ended))
    effects.touched -= project.left.keys() - {*renaming.moved, *removed}  # another domain may have them by now
    carry_results(db, renaming)
    carry_stewardship(db, renaming)
    effects.add(_retire_tests(db, renaming, manifest, now))
    # Other tools' results of the old table may still be on their way.
    if left := [Rename(project.generated_at, was, new) for was, new in renaming.moved.items() if was in project.left]:
        renames.save(db, left)
    effects.notices += [*renaming.notices(), *notices]
    effects.notices += [
        f"{name} is no longer in the project, but whatever has its bad rows stays held until it is rebuilt, or until "
        f"`qss retire {shlex.quote(name)}`; {_HOW_TO_STATE}"
        for name in removed[:1]
    ]
    return effects


def store_invocation(db: Connection, invocation: Invocation, may_use: MayUse) -> Effects:
    try:
        project = _project_of(db, invocation, may_use)
        as_sent, invocation = invocation, without_left_tables(project, invocation)
        require_same_target(project, invocation.tables)
    except InvalidInput as error:
        if invocation.outcomes:
            raise
        if any(step.failed for step in invocation.built.values()):
            return Effects(errors=[f"its failed builds were left out: {error}"])
        return Effects(notices=[f"its build times were left out: {error}"] * bool(invocation.built))
    require_same_tables_tested(project, invocation.outcomes)
    before = project.tested_at, project.emptied, project.fresh_at, project.new_tables
    invocation = replace(invocation, made_anew=_note_new_tables(project, invocation))
    effects = place_invocation(project, invocation, partial(_inputs_of_models, db, project.source))
    if (project.tested_at, project.emptied, project.fresh_at, project.new_tables) != before:
        dbt.save(db, project)
    if (invocation.built, invocation.outcomes) != (as_sent.built, as_sent.outcomes):
        effects.notices.append("left out: builds and passes of tables that their models have since left")
    return effects


def _note_new_tables(project: Project, invocation: Invocation) -> frozenset[str]:
    """The renamed incremental models whose first build this is. One with --empty brings no rows, and does not count."""
    made = set()
    for id_, step in invocation.built.items() if project.new_tables and not invocation.on_empty_tables else ():
        table = project.new_tables.get(name := project.tables.get(id_, ""))
        if table and step.wrote and step.finished_at > table.after and table.made_at in (None, step.finished_at):
            made.add((id_, name, table._replace(made_at=step.finished_at)))
    project.new_tables = project.new_tables | {name: table for _, name, table in made}
    return frozenset(id_ for id_, _, _ in made)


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


def _retire_tests(db: Connection, renaming: Renaming, manifest: Manifest, now: datetime) -> Effects:
    """Return results that withdraw the tests which a new manifest no longer has, by listing the rest as skipped. A test
    that was edited or renamed has a new name, and inherits the failure until it has run."""
    if (old := renaming.old).tested_at is None:
        return Effects()
    new, remaining = manifest.project, {dataset.name for dataset in manifest.datasets}
    before, after = renaming.checks_before(), checks_by_dataset(new)
    shrunk = results.known_names(db, [name for name, checks in before.items() if checks.keys() - after[name].keys()])
    # A table that another model takes over has its old rows until that one is built, so its failures are inherited too.
    shrunk |= results.known_names(db, [*renaming.taken])
    listings, evidence = [], results.needed_for(db, list(shrunk))
    for name in sorted(shrunk & remaining):
        own = [result for result in evidence.get(name, ()) if result.suite == new.source]
        latest = max([old.tested_at, *(result.time for result in own)])
        new_tests = [check for key, check in after[name].items() if key not in before[name] or name in renaming.taken]
        current = current_evidence(own, (), timedelta()).reports if new_tests else []
        # Nothing has read an idle table's bad rows, so like a staged batch they expose only what is built from now on.
        stage = "post_stage" if renaming.was_idle(name) else None
        latest = max(latest, new.generated_at) if stage else latest
        for source, heirs in _inherited(current, after[name], new_tests).items():
            if stage:
                heirs = {key: one._replace(ran_at=None) for key, one in heirs.items()}
            said = {"suite": new.source, "time": latest + INSTANT, "data_source": source, "stage": stage}
            listings.append(as_result(name, [*(after[name] | heirs).values()], said, now))
        said = {"suite": new.source, "time": max(new.generated_at, latest + 2 * INSTANT), "drops_checks": True}
        listings.append(as_result(name, [*after[name].values()], said, now))
    gone = sorted(shrunk - remaining - new.left.keys())
    notices = [
        f"{name} is no longer a source, so its tests' failures have ended; rebuild what has its bad rows"
        for name in gone
        if _fails_in(new.source, evidence.get(name, ()))
    ]
    retirements = [Retirement(name, now, new.source) for name in gone]
    return Effects(incidental_results=listings, retirements=retirements, notices=notices)


def _fails_in(suite: str, evidence: Iterable[Result]) -> bool:
    reports = current_evidence([result for result in evidence if result.suite == suite], (), timedelta()).reports
    return any(check.status in FAILING for check, _ in reports)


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
                heirs[result.data_source][one[:2]] = failed._replace(
                    name=one.name, columns=one.columns, type=one.type, also_reads=one.also_reads
                )
    return heirs
