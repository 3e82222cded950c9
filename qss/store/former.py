"""What jobs no longer read."""

from collections.abc import Sequence
from datetime import datetime
from itertools import starmap

from sqlalchemy import Connection, delete, func, insert, select

from qss.model.former import FormerFeed
from qss.store.tables import former_feeds

_ENDS = [former_feeds.c[name] for name in FormerFeed._fields[:-1]]


def add(db: Connection, new: Sequence[FormerFeed]) -> None:
    db.execute(insert(former_feeds), [feed._asdict() for feed in new])


def feeds(db: Connection) -> list[FormerFeed]:
    return list(starmap(FormerFeed, db.execute(select(*_ENDS, func.max(former_feeds.c.until)).group_by(*_ENDS))))


def forget(db: Connection, before: datetime) -> None:
    db.execute(delete(former_feeds).where(former_feeds.c.until < before))
