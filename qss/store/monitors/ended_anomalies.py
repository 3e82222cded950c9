"""Anomalies that have ended, for as long as a table may still hold what was built from them."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from qss.monitors.series import EndedOutlier
from qss.store.monitors.profiles import read_outlier
from qss.store.prepared import Prepared, among
from qss.store.tables import ended_anomalies as ended

_IS_NAMED = among(ended.c.dataset, "names")
_OF = Prepared(select(*(ended.c[name] for name in EndedOutlier._fields)).where(_IS_NAMED).order_by(ended.c.serial))
_NAMES_AMONG = Prepared(select(ended.c.dataset).where(_IS_NAMED))
_ANY = Prepared(select(ended.c.serial).limit(1))
_SETTLE = delete(ended).where(_IS_NAMED, ended.c.received_at < bindparam("before")).returning(ended.c.dataset)


def add(db: Connection, some: Sequence[EndedOutlier]) -> None:
    db.execute(insert(ended), [one._asdict() for one in some])


def of(db: Connection, names: Sequence[str]) -> list[EndedOutlier]:
    stored = (EndedOutlier(*row) for row in _OF.rows(db, names=names))
    return [one._replace(outlier=read_outlier(one.outlier)) for one in stored]


def names(db: Connection, received_before: datetime | None, names: Sequence[str] | None) -> list[str]:
    if names is not None:
        return _NAMES_AMONG.scalars(db, names=names)
    query = select(ended.c.dataset).distinct()
    return list(db.scalars(query.where(ended.c.received_at < received_before) if received_before else query))


def has_any(db: Connection) -> bool:
    return bool(_ANY.rows(db))


def first_time(db: Connection) -> datetime | None:
    time: datetime | None = db.scalar(select(func.min(ended.c.passed_at)))
    return time


def settle(db: Connection, names: Sequence[str], received_before: datetime) -> set[str]:
    """Returns the names that had something to settle."""
    return set(db.scalars(_SETTLE, {"names": names, "before": received_before})) if names else set()
