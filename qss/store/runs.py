"""OpenLineage runs, and what their events said of each name."""

import json
from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import Connection, bindparam, func, select

from qss.model.columns import packed, unpacked
from qss.model.runs import LONG_AGO, Fact, Facts, Flows, Run
from qss.store.bulk import chunks, upsert
from qss.store.tables import runs, sightings

# Built once: these run for every event.
_OF_JOB = runs.c.job == bindparam("job")
_RUNS = select(runs.c.run).where(_OF_JOB, runs.c.id.in_(bindparam("ids", expanding=True)))
_REPLACED_AT = select(func.max(runs.c.replaces_at)).where(_OF_JOB).correlate(None).scalar_subquery()
_STANDING = (
    select(runs.c.flows, runs.c["columns"], func.max(runs.c.replaces_at), func.max(runs.c.time))
    .where(_OF_JOB, runs.c.flows.is_not(None))
    .where(runs.c.time >= func.coalesce(_REPLACED_AT, bindparam("since", LONG_AGO, type_=runs.c.time.type)))
    .where(runs.c.replaces_at.is_(None) | (runs.c.replaces_at == _REPLACED_AT))
    .group_by(runs.c.flows, runs.c["columns"])
)
_FACTS = select(sightings).where(sightings.c.name.in_(bindparam("names", expanding=True)))


def of_job(db: Connection, job: str, ids: Sequence[str]) -> dict[str, Run]:
    stored = (run for some in chunks(ids) for run in db.scalars(_RUNS, {"job": job, "ids": some}))
    return {run.id: run for run in map(Run.model_validate, stored)}


def standing_flows(db: Connection, job: str) -> list[Flows]:
    """Of the job's newest complete run, and of the failed and unfinished ones since."""
    return [
        Flows(
            json.loads(flows),
            {name: unpacked(text) for name, text in json.loads(maps or "{}").items()},
            bool(replaces),
            time,
        )
        for flows, maps, replaces, time in db.execute(_STANDING, {"job": job})
    ]


def save(db: Connection, changed: Iterable[Run]) -> None:
    rows = [
        {"job": run.job, "id": run.id, "time": run.time, "replaces_at": run.replaces_at}
        | {"flows": json.dumps(flows) if (flows := run.flows()) else None}
        | {
            "columns": json.dumps({name: packed(maps) for name, maps in sorted(run.column_maps().items())})
            if run.columns
            else None
        }
        | {"run": run.model_dump(mode="json", exclude_defaults=True)}
        for run in changed
    ]
    upsert(db, runs, rows)


def facts_of(db: Connection, names: Sequence[str]) -> dict[str, Facts]:
    return {
        name: {topic: Fact(time, tuple(value)) for topic, (time, value) in facts.items()}
        for some in chunks(names)
        for name, facts in db.execute(_FACTS, {"names": some})
    }


def save_facts(db: Connection, by_name: Mapping[str, Facts]) -> None:
    upsert(db, sightings, [{"name": name, "facts": facts} for name, facts in by_name.items()])
