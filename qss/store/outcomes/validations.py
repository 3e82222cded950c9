"""Validations that have been asked for."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, insert, select, update

from qss.documents.pipelines import ValidationJob
from qss.store.tables import validations


class Order(NamedTuple):
    id: str
    dataset: str
    requested_by: str
    deadline: datetime | None
    """When the validation must be finished. It is None until a process has taken the order."""
    outcome: dict[str, object] | None


_SELECT = select(*(validations.c[name] for name in Order._fields))


def add(db: Connection, id_: str, dataset: str, requested_by: str, now: datetime) -> None:
    db.execute(insert(validations).values(id=id_, dataset=dataset, requested_by=requested_by, requested_at=now))


def by_id(db: Connection, id_: str) -> Order | None:
    return next((Order(*row) for row in db.execute(_SELECT.where(validations.c.id == id_))), None)


def waiting(db: Connection) -> list[Order]:
    query = _SELECT.where(validations.c.deadline.is_(None)).order_by(validations.c.requested_at)
    return [Order(*row) for row in db.execute(query)]


def take(db: Connection, id_: str, deadline: datetime) -> bool:
    free = update(validations).where(validations.c.id == id_, validations.c.deadline.is_(None))
    return db.execute(free.values(deadline=deadline)).rowcount > 0


def finish(db: Connection, job: ValidationJob) -> None:
    db.execute(update(validations).where(validations.c.id == job.id).values(outcome=job.model_dump(mode="json")))
