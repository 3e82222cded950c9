"""OpenLineage runs, and what their events said of each name."""

from collections.abc import Iterable, Mapping, Sequence

from pydantic import ConfigDict, TypeAdapter
from sqlalchemy import Connection, bindparam, select

from qss.model.sources.runs import Fact, Facts, Run, Write
from qss.store.bulk import upsert
from qss.store.prepared import Prepared, among
from qss.store.tables import facets, job_outputs, runs

_WRITES = TypeAdapter(list[Write], config=ConfigDict(defer_build=True))

_RUNS = Prepared(select(runs.c.run).where(runs.c.job == bindparam("job"), among(runs.c.id, "ids")))
_OF_JOB = select(job_outputs.c.output, job_outputs.c.writes).where(job_outputs.c.job == bindparam("job"))
_OUTPUTS = Prepared(_OF_JOB)
_OUTPUTS_NAMED = Prepared(_OF_JOB.where(among(job_outputs.c.output, "names")))
_FACTS = Prepared(select(facets).where(among(facets.c.name, "names")))


def of_job(db: Connection, job: str, ids: Sequence[str]) -> dict[str, Run]:
    return {run.id: run for run in map(Run.model_validate, _RUNS.scalars(db, job=job, ids=ids))}


def save(db: Connection, changed: Iterable[Run]) -> None:
    rows = [
        {"job": run.job, "id": run.id, "time": run.time, "run": run.model_dump(mode="json", exclude_defaults=True)}
        for run in changed
    ]
    upsert(db, runs, rows)


def writes_of(db: Connection, job: str, outputs: Sequence[str] | None) -> dict[str, list[Write]]:
    """A job's stored writes by output, for the given outputs or, with None, for all of them."""
    rows = _OUTPUTS.rows(db, job=job) if outputs is None else _OUTPUTS_NAMED.rows(db, job=job, names=outputs)
    return {output: _WRITES.validate_python(writes) for output, writes in rows}


def save_writes(db: Connection, job: str, by_output: Mapping[str, list[Write]]) -> None:
    upsert(db, job_outputs, [{"job": job, "output": output, "writes": some} for output, some in by_output.items()])


def facts_of(db: Connection, names: Sequence[str]) -> dict[str, Facts]:
    return {
        name: {topic: Fact(time, tuple(value)) for topic, (time, value) in facts.items()}
        for name, facts in _FACTS.rows(db, names=names)
    }


def save_facts(db: Connection, by_name: Mapping[str, Facts]) -> None:
    upsert(db, facets, [{"name": name, "facts": facts} for name, facts in by_name.items()])
