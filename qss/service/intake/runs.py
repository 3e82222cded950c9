"""Merge OpenLineage events with those that came before, and store the lineage that follows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import reduce
from typing import Any

from sqlalchemy import Connection

from qss.model.edges import EndedEdge
from qss.model.errors import TooLarge
from qss.model.limits import MAX_CHECKS
from qss.model.records import Job
from qss.model.sources.intake import Effects, LineageDelta, Rename
from qss.model.sources.runs import SOURCE, Facts, Run, Write, as_sent, newest_facts
from qss.service.intake.lineage import store_lineage
from qss.service.intake.lineage_history import lost_by_runs
from qss.sources.context import Context
from qss.sources.openlineage.checks import as_result, tested_by
from qss.sources.openlineage.definitions import run_versions
from qss.sources.openlineage.facets import dataset_of, life_facts, rename_job
from qss.sources.openlineage.job_edges import job_of, standing, worth_keeping
from qss.sources.openlineage.profiles import run_profiles
from qss.store.sources import runs

_EVERY_OUTPUT = ""
"""The output name under which a job's own events are kept. Unlike a run, they describe all of its outputs."""


def store_events(db: Connection, parts: list[Run], facets: list[tuple[str, Facts]], now: datetime) -> Effects:
    by_job = defaultdict(list)
    for part in parts:
        by_job[part.job].append(part)
    changed, jobs, ended = [], list[Job](), list[EndedEdge]()
    tests: list[dict[str, Any]] = []
    for job, of_job in by_job.items():
        stored = runs.of_job(db, job, [id_ for part in of_job for id_ in (part.id, part.id_apart)])
        merged = _merged_with_stored(of_job, stored)
        changed += merged
        tests += [test for run in merged for test in _new_tests(run, stored.get(run.id))]
        different, given_up = _save_runs(db, job, merged)
        jobs += different
        ended += given_up

    facts = _save_facts(db, [*facets, *(fact for run in changed for fact in life_facts(run))])
    datasets = [dataset_of(name, known) for name, known in facts.items()]
    jobs += [rename_job(record, facts[record.name]) for record in datasets if "renamed_to" in facts[record.name]]

    delta = LineageDelta(SOURCE, datasets, jobs, ended_edges=ended)
    effects = store_lineage(db, delta) if datasets or jobs or ended else Effects()
    for run in changed:
        effects.touched |= run.outputs | {old for old, _ in run.renames}
        effects.builds += (builds := run.builds())
        effects.profiles += run_profiles(run, builds, now)
        effects.definitions += run_versions(run, builds)
        effects.renames += [Rename(run.completed_at, old, new) for old, new in run.renames if run.completed_at]
    effects.profiles += [profile for part in parts for profile in part.metrics]
    effects.incidental_results += [as_result(test, "", Context(now)) for test in tests]
    return effects


def _merged_with_stored(parts: list[Run], stored: Mapping[str, Run]) -> list[Run]:
    """Merge events into their stored runs, and return the runs that changed."""
    by_id = defaultdict(list)
    for part in parts:
        is_apart = part.id_apart in stored or (part.id in stored and not part.continues(stored[part.id]))
        id_ = part.id_apart if is_apart else part.id
        by_id[id_].append(part.model_copy(update={"id": id_}) if is_apart else part)
    merged = [reduce(Run.merged, some, stored.get(id_, some[0])) for id_, some in by_id.items()]
    for run in merged:
        run.refuse_too_many_edges()
    return [run for run in merged if run != stored.get(run.id)]


def _new_tests(run: Run, stored: Run | None) -> list[dict[str, Any]]:
    """A run's tests as plain results for each dataset that they are about, less those that the stored run gave."""
    given, given_for = (len(stored.tests), set(tested_by(stored))) if stored else (0, set())
    every = tested_by(run)
    added = [name for name in every if name not in given_for]
    about = [(test, added if index < given else every) for index, test in enumerate(run.tests)]  # merging appends
    if sum(len(test["checks"]) * len(names) for test, names in about) > MAX_CHECKS:
        raise TooLarge(f"a run of {run.job} adds more than {MAX_CHECKS:,} tests times the datasets that they are about")
    return [test | {"dataset": as_sent(name)} for test, names in about for name in names]


def _save_runs(db: Connection, job: str, changed: list[Run]) -> tuple[list[Job], list[EndedEdge]]:
    """Store a job's changed runs. Returns its edges that differ from before, and those that have ended."""
    runs.save(db, changed)
    arrived = defaultdict(list)
    for run in changed:
        for output, write in run.writes().items():
            arrived[output].append(write)
        if run.started_at is None and run.written and run.completed_at and not run.partial:
            for other in run.replaces_only - run.written if run.replaces_only else [_EVERY_OUTPUT]:
                arrived[other].append(Write(run.id, run.parent, run.time, run.completed_at, [], None))
    if not arrived:
        return [], []
    stored = runs.writes_of(db, job, None if _EVERY_OUTPUT in arrived else [*arrived, _EVERY_OUTPUT])
    ids, every = {run.id for run in changed}, {}
    for output in stored.keys() | arrived.keys():
        every[output] = [*(one for one in stored.get(output, ()) if one.run not in ids), *arrived.get(output, ())]
    runs.save_writes(db, job, {output: worth_keeping(every[output]) for output in arrived})

    before, after = _standing_by_output(stored), _standing_by_output(every)
    seen = {output: [*before.get(output, ()), *arrived.get(output, ())] for output in after}
    jobs = ((job_of(job, output, before.get(output, ())), job_of(job, output, now)) for output, now in after.items())
    return [new for old, new in jobs if new != old], [*lost_by_runs(db, job, seen, after, changed)]


def _standing_by_output(writes: Mapping[str, list[Write]]) -> dict[str, list[Write]]:
    declared_at = max((one.time for one in writes.get(_EVERY_OUTPUT, ())), default=None)
    return {output: standing(some, declared_at) for output, some in writes.items() if output != _EVERY_OUTPUT}


def _save_facts(db: Connection, facets: Iterable[tuple[str, Facts]]) -> dict[str, Facts]:
    """Merge dataset facets into the stored ones. Returns all the facts of each name that changed."""
    by_name = defaultdict(list)
    for name, facts in facets:
        by_name[name].append(facts)
    stored = runs.facts_of(db, list(by_name))
    merged = {name: newest_facts([stored.get(name, {}), *some]) for name, some in by_name.items()}
    changed = {name: facts for name, facts in merged.items() if facts != stored.get(name)}
    runs.save_facts(db, changed)
    return changed
