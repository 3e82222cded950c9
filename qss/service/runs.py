"""Merge OpenLineage events with those that came before, and store the lineage that follows."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import reduce

from sqlalchemy import Connection

from qss.formats.context import Context
from qss.formats.openlineage_checks import tested_by
from qss.formats.plain_results import read_result
from qss.model.errors import TooLarge
from qss.model.intake import Effects
from qss.model.limits import MAX_EDGES_OF_A_RUN
from qss.model.records import Job
from qss.model.runs import SOURCE, Facts, Run, newest_facts
from qss.scoring.sightings import dataset_of, jobs_of, life_facts, rename_job
from qss.service.former import lost_by_runs, remember
from qss.service.lineage import store_lineage
from qss.store import runs


def store_events(db: Connection, parts: list[Run], sightings: list[tuple[str, Facts]], now: datetime) -> Effects:
    by_job = defaultdict(list)
    for part in parts:
        by_job[part.job].append(part)
    changed, jobs = [], []
    for job, of_job in by_job.items():
        merged = _merged_with_stored(db, job, of_job)
        changed += merged
        jobs += _save_runs(db, job, merged)

    facts = _save_facts(db, [*sightings, *(fact for run in changed for fact in life_facts(run))])
    datasets = [dataset_of(name, known) for name, known in facts.items()]
    jobs += [rename_job(record, facts[record.name]) for record in datasets if "renamed_to" in facts[record.name]]

    effects = store_lineage(db, SOURCE, datasets, jobs) if datasets or jobs else Effects()
    for run in changed:
        effects.touched |= run.outputs | {old for old, _ in run.renames}
        effects.builds += run.builds()
        tests = (test | {"dataset": name} for test in run.tests for name in tested_by(run))
        effects.renames += [(old, new, run.completed_at) for old, new in run.renames if run.completed_at]
        effects.incidental_results += [read_result(test, "", Context(now)) for test in tests]
    return effects


def _merged_with_stored(db: Connection, job: str, parts: list[Run]) -> list[Run]:
    """The runs of which these parts say something new."""
    by_id = defaultdict(list)
    for part in parts:
        by_id[part.id].append(part)
    stored = runs.of_job(db, job, list(by_id))
    merged = [reduce(Run.merged, some, stored.get(id_, some[0])) for id_, some in by_id.items()]
    if any(len(run.inputs) * len(run.outputs) > MAX_EDGES_OF_A_RUN for run in merged):
        raise TooLarge(f"a run of {job} has more than {MAX_EDGES_OF_A_RUN:,} inputs times outputs")
    return [run for run in merged if run != stored.get(run.id)]


def _save_runs(db: Connection, job: str, changed: list[Run]) -> list[Job]:
    """Returns the job's edges as far as they differ from before."""
    if not any(run.outputs for run in changed):
        runs.save(db, changed)
        return []
    stood = runs.standing_flows(db, job)
    remember(db, lost_by_runs(db, job, stood, changed))
    runs.save(db, changed)
    before, after = jobs_of(job, stood), jobs_of(job, runs.standing_flows(db, job))
    ended = [Job(SOURCE, key, [], []) for key in before.keys() - after.keys()]
    return ended + [one for key, one in after.items() if one != before.get(key)]


def _save_facts(db: Connection, sightings: Iterable[tuple[str, Facts]]) -> dict[str, Facts]:
    """Returns all that is known of the names of which something is new."""
    by_name = defaultdict(list)
    for name, facts in sightings:
        by_name[name].append(facts)
    stored = runs.facts_of(db, list(by_name))
    merged = {name: newest_facts([stored.get(name, {}), *some]) for name, some in by_name.items()}
    changed = {name: facts for name, facts in merged.items() if facts != stored.get(name)}
    runs.save_facts(db, changed)
    return changed
