"""Datasets and jobs, as their sources describe them."""

from collections.abc import Iterator, Sequence
from dataclasses import fields

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from qss.model.records import Dataset, Job
from qss.store.database import chunks
from qss.store.tables import datasets, jobs

_DATASET_FIELDS = [field.name for field in fields(Dataset)]
_JOB_FIELDS = [field.name for field in fields(Job)]


def all_datasets(db: Connection) -> list[Dataset]:
    return _datasets(db)


def datasets_named(db: Connection, names: Sequence[str]) -> dict[tuple[str, str], Dataset]:
    """By source and name."""
    found = (record for some in chunks(names) for record in _datasets(db, datasets.c.name.in_(some)))
    return {(record.source, record.name): record for record in found}


def save_datasets(db: Connection, source: str, records: Sequence[Dataset]) -> None:
    _remove_datasets(db, source, [record.name for record in records])
    if records:
        rows = [{name: getattr(record, name) or None for name in _DATASET_FIELDS} for record in records]
        db.execute(insert(datasets), rows)


def all_jobs(db: Connection) -> Iterator[Job]:
    """Streamed: a large mesh has millions of names in them."""
    return _jobs(db)


def jobs_keyed(db: Connection, source: str, keys: Sequence[str]) -> dict[str, Job]:
    return {job.key: job for some in chunks(keys) for job in _jobs(db, jobs.c.source == source, jobs.c.key.in_(some))}


def save_jobs(db: Connection, source: str, records: Sequence[Job]) -> None:
    _remove_jobs(db, source, [job.key for job in records])
    if records:
        db.execute(insert(jobs), [{name: getattr(job, name) for name in _JOB_FIELDS} for job in records])


def keep_only(db: Connection, source: str, names: set[str], keys: set[str]) -> bool:
    """Remove the source's other datasets and jobs. Returns whether there were any."""
    other_names = set(db.scalars(select(datasets.c.name).where(datasets.c.source == source))) - names
    other_keys = set(db.scalars(select(jobs.c.key).where(jobs.c.source == source))) - keys
    _remove_datasets(db, source, list(other_names))
    _remove_jobs(db, source, list(other_keys))
    return bool(other_names or other_keys)


def _remove_datasets(db: Connection, source: str, names: Sequence[str]) -> None:
    for some in chunks(names):
        db.execute(delete(datasets).where(datasets.c.source == source, datasets.c.name.in_(some)))


def _remove_jobs(db: Connection, source: str, keys: Sequence[str]) -> None:
    for some in chunks(keys):
        db.execute(delete(jobs).where(jobs.c.source == source, jobs.c.key.in_(some)))


def _datasets(db: Connection, *conditions: ColumnElement[bool]) -> list[Dataset]:
    rows = db.execute(select(*(datasets.c[name] for name in _DATASET_FIELDS)).where(*conditions))
    return [
        Dataset(source, name, domain, tuple(owners or ()), tuple(aliases or ()), tuple(tags or ()), *times)
        for source, name, domain, owners, aliases, tags, *times in rows
    ]


def _jobs(db: Connection, *conditions: ColumnElement[bool]) -> Iterator[Job]:
    return (Job(*row) for row in db.execute(select(*(jobs.c[name] for name in _JOB_FIELDS)).where(*conditions)))
