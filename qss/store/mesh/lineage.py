"""Datasets and jobs, as their sources describe them."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from datetime import datetime
from itertools import chain, starmap
from typing import Any

from sqlalchemy import Connection, bindparam, delete, func, select

from qss.model.errors import TooLarge
from qss.model.records import Dataset, Job
from qss.store.bulk import append, chunks, upsert
from qss.store.prepared import Prepared, among
from qss.store.tables import datasets, jobs, jobs_by_output

_LONGEST_INDEXED = 2_600
_DATASET_FIELDS = [field.name for field in fields(Dataset)]
_FROM_THE_SOURCE = [field.name for field in fields(Dataset) if field.compare]
_JOB_FIELDS = [field.name for field in fields(Job)]
_DATASETS = select(*(datasets.c[name] for name in _DATASET_FIELDS))
_JOBS = select(*(jobs.c[name] for name in _JOB_FIELDS))
_DATASETS_NAMED = Prepared(_DATASETS.where(among(datasets.c.name, "names")))
_DATASETS_SINCE = Prepared(_DATASETS.where(datasets.c.revision > bindparam("since")))
_JOBS_KEYED = Prepared(_JOBS.where(jobs.c.source == bindparam("source"), among(jobs.c.key, "keys")))
_JOBS_INTO = _JOBS.join(
    jobs_by_output, (jobs_by_output.c.source == jobs.c.source) & (jobs_by_output.c.key == jobs.c.key)
).where(jobs_by_output.c.output.in_(bindparam("names", expanding=True)))
_UNLIST_OUTPUT = delete(jobs_by_output).where(*(column == bindparam(column.name) for column in jobs_by_output.c))
_LAST_DROPS = Prepared(
    select(*(select(func.max(time)).scalar_subquery() for time in (datasets.c.dropped_at, datasets.c.replaced_at)))
)


def all_datasets(db: Connection) -> list[Dataset]:
    return list(map(_dataset, db.execute(_DATASETS).all()))


def datasets_changed_since(db: Connection, revision: int) -> list[Dataset]:
    return list(map(_dataset, _DATASETS_SINCE.rows(db, since=revision)))


def datasets_named(db: Connection, names: Sequence[str]) -> dict[tuple[str, str], Dataset]:
    """The stored datasets with these names, keyed by source and name."""
    found = map(_dataset, _DATASETS_NAMED.rows(db, names=names) if names else ())
    return {(record.source, record.name): record for record in found}


def names_of(db: Connection, source: str) -> set[str]:
    return set(db.scalars(select(datasets.c.name).where(datasets.c.source == source)))


def any_drop_since(db: Connection, time: datetime) -> bool:
    """Not by EXISTS: a prepared one makes PostgreSQL read every dataset."""
    return any(last and last >= time for last in _LAST_DROPS.rows(db)[0])


def save_datasets(db: Connection, records: Sequence[Dataset], revision: int | None) -> None:
    """Store dataset records. Pass no revision if only their times changed, and they keep their old one."""
    for record in records if db.dialect.name == "postgresql" else ():
        if len(record.name.encode()) > _LONGEST_INDEXED:  # it might fit here, and then stop every scoring run
            raise TooLarge(f"the name {record.name[:40]}... is longer than {_LONGEST_INDEXED:,} bytes")
    marked = {"revision": revision} if revision else {}
    upsert(db, datasets, [{name: getattr(one, name) or None for name in _FROM_THE_SOURCE} | marked for one in records])


def remove_datasets(db: Connection, source: str, names: Sequence[str]) -> None:
    for some in chunks(names):
        db.execute(delete(datasets).where(datasets.c.source == source, datasets.c.name.in_(some)))


def all_jobs(db: Connection) -> Iterator[Job]:
    """Stream every job, because a large mesh's jobs hold millions of names."""
    return starmap(Job, chain.from_iterable(db.execute(_JOBS).partitions(1_000)))


def jobs_of(db: Connection, source: str) -> dict[str, Job]:
    return {job.key: job for job in starmap(Job, db.execute(_JOBS.where(jobs.c.source == source)))}


def jobs_keyed(db: Connection, source: str, keys: Sequence[str]) -> dict[str, Job]:
    rows = _JOBS_KEYED.rows(db, source=source, keys=keys) if keys else []
    return {job.key: job for job in starmap(Job, rows)}


def jobs_into(db: Connection, names: Sequence[str]) -> list[Job]:
    """The jobs that write any of these names."""
    rows = (row for some in chunks(names) for row in db.execute(_JOBS_INTO, {"names": some}))
    return list({(job.source, job.key): job for job in starmap(Job, rows)}.values())


def save_jobs(db: Connection, changes: Sequence[tuple[Job | None, Job]]) -> None:
    """Store jobs, each given after the one that it replaces."""
    upsert(db, jobs, [{name: getattr(job, name) for name in _JOB_FIELDS} for _, job in changes])
    moved = [(old, new) for old, new in changes if old is None or old.outputs != new.outputs]
    _unlist_outputs(db, [old for old, _ in moved if old])
    if rows := [(name, job.source, job.key) for _, job in moved for name in set(job.outputs)]:
        append(db, jobs_by_output, ["output", "source", "key"], rows)


def remove_jobs(db: Connection, source: str, gone: Sequence[Job]) -> None:
    for some in chunks([job.key for job in gone]):
        db.execute(delete(jobs).where(jobs.c.source == source, jobs.c.key.in_(some)))
    _unlist_outputs(db, gone)


def _unlist_outputs(db: Connection, some: Sequence[Job]) -> None:
    if rows := [{"output": name, "source": job.source, "key": job.key} for job in some for name in set(job.outputs)]:
        db.execute(_UNLIST_OUTPUT, rows)


def _dataset(row: Sequence[Any]) -> Dataset:
    source, name, domain, owners, aliases, tags, *life, local_names, columns, folder, sender = row
    record = Dataset(source, name, domain, tuple(owners or ()), tuple(aliases or ()), tuple(tags or ()), *life)
    record.local_names, record.columns, record.sender = tuple(local_names or ()), columns, sender
    record.folder = folder
    return record
