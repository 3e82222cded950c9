"""OpenLineage runs, and what their events said of each name."""

from collections.abc import Iterable, Mapping, Sequence

from pydantic import ConfigDict, TypeAdapter
from sqlalchemy import Connection, bindparam, select

from qss.model.sources.runs import Fact, Facts, Run, Write
from qss.store.bulk import chunks, upsert
from qss.store.tables import facets, job_outputs, runs

_WRITES = TypeAdapter(list[Write], config=ConfigDict(defer_build=True))

# Built once: these run for every event.
_OF_JOB = runs.c.job == bindparam("job")
_RUNS = select(runs.c.run).where(_OF_JOB, runs.c.id.in_(bindparam("ids", expanding=True)))
_OUTPUTS = select(job_outputs.c.output, job_outputs.c.writes).where(job_outputs.c.job == bindparam("job"))
_OUTPUTS_NAMED = _OUTPUTS.where(job_outputs.c.output.in_(bindparam("names", expanding=True)))
_FACTS = select(facets).where(facets.c.name.in_(bindparam("names", expanding=True)))


def of_job(db: Connection, job: str, ids: Sequence[str]) -> dict[str, Run]:
    stored = (run for some in chunks(ids) for run in db.scalars(_RUNS, {"job": job, "ids": some}))
    return {run.id: run for run in map(Run.model_validate, stored)}


def save(db: Connection, changed: Iterable[Run]) -> None:
    rows = [
        {"job": run.job, "id": run.id, "time": run.time, "run": run.model_dump(mode="json", exclude_defaults=True)}
        for run in changed
    ]
    upsert(db, runs, rows)


def writes_of(db: Connection, job: str, outputs: Sequence[str] | None) -> dict[str, list[Write]]:
    """A job's stored writes by output, for the given outputs or, with None, for all of them."""
    queries = [(_OUTPUTS, [])] if outputs is None else [(_OUTPUTS_NAMED, some) for some in chunks(outputs)]
    rows = (row for query, names in queries for row in db.execute(query, {"job": job, "names": names}))
    return {output: _WRITES.validate_python(writes) for output, writes in rows}


def save_writes(db: Connection, job: str, by_output: Mapping[str, list[Write]]) -> None:
    upsert(db, job_outputs, [{"job": job, "output": output, "writes": some} for output, some in by_output.items()])


def facts_of(db: Connection, names: Sequence[str]) -> dict[str, Facts]:
    return {
        name: {topic: Fact(time, tuple(value)) for topic, (time, value) in facts.items()}
        for some in chunks(names)
        for name, facts in db.execute(_FACTS, {"names": some})
    }


def save_facts(db: Connection, by_name: Mapping[str, Facts]) -> None:
    upsert(db, facets, [{"name": name, "facts": facts} for name, facts in by_name.items()])
