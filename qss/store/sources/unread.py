"""Where the Kafka messages were that could not be read, and why. Their content is not kept: it may hold rows."""

from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Connection, func, select

from qss.model.sources.entities import Unreadable
from qss.store.bulk import upsert
from qss.store.prepared import Prepared
from qss.store.tables import unread_messages

_NAME = unread_messages.c.dataset
_NEWEST = Prepared(select(_NAME, func.max(unread_messages.c.time)).where(_NAME.is_not(None)).group_by(_NAME))


def add(db: Connection, faulty: Iterable[Unreadable]) -> None:
    rows = [{"place": one.name, "dataset": one.dataset, "time": one.time, "problem": one.problem} for one in faulty]
    upsert(db, unread_messages, rows)


def newest_by_dataset(db: Connection) -> list[Unreadable]:
    return [Unreadable("", name, name, time, "") for name, time in _NEWEST.rows(db)]


def since(db: Connection, time: datetime) -> tuple[int, str]:
    """How many messages were unreadable since a time, and the place and problem of the newest."""
    recent = unread_messages.c.time >= time
    newest = db.execute(select(unread_messages).where(recent).order_by(unread_messages.c.time.desc()).limit(1)).first()
    number = db.scalar(select(func.count()).select_from(unread_messages).where(recent)) or 0
    return number, f"{newest.place}: {newest.problem}" if newest else ""
