"""Where the Kafka messages were that could not be read, and why. Their content is not kept: it may hold rows."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import Connection, func, select

from qss.store.bulk import upsert
from qss.store.tables import unread_messages


def add(db: Connection, problems: Mapping[str, str], now: datetime) -> None:
    upsert(db, unread_messages, [{"place": place, "time": now, "problem": why} for place, why in problems.items()])


def since(db: Connection, time: datetime) -> tuple[int, str]:
    """How many, and the newest."""
    recent = unread_messages.c.time >= time
    newest = db.execute(select(unread_messages).where(recent).order_by(unread_messages.c.time.desc()).limit(1)).first()
    number = db.scalar(select(func.count()).select_from(unread_messages).where(recent)) or 0
    return number, f"{newest.place}: {newest.problem}" if newest else ""
