"""Anomalies that have just ended, until a scoring run has looked for the tables that were built from them."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, insert, select

from qss.monitors.series import EndedOutlier
from qss.store.bulk import chunks
from qss.store.monitors.profiles import read_outlier
from qss.store.prepared import Prepared
from qss.store.tables import untraced_anomalies as untraced

_ALL = Prepared(select(untraced.c.serial, *(untraced.c[name] for name in EndedOutlier._fields)))


def add(db: Connection, some: Sequence[EndedOutlier]) -> None:
    db.execute(insert(untraced), [one._asdict() for one in some])


def waiting(db: Connection) -> dict[int, EndedOutlier]:
    """By serial."""
    stored = {serial: EndedOutlier(*fields) for serial, *fields in _ALL.rows(db)}
    return {serial: one._replace(outlier=read_outlier(one.outlier)) for serial, one in stored.items()}


def remove(db: Connection, serials: Sequence[int]) -> None:
    for some in chunks(serials):
        db.execute(delete(untraced).where(untraced.c.serial.in_(some)))
