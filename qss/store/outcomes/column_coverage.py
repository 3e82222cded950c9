"""The domains' column coverage on a large mesh, as it was last worked out."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, or_, select, update

from qss.store.tables import column_coverage as table


class Stored(NamedTuple):
    shares: dict[str, float] | None
    as_of: datetime | None
    claimed_until: datetime | None


def read(db: Connection) -> Stored:
    return Stored(*db.execute(select(*(table.c[name] for name in Stored._fields))).one())


def claim(db: Connection, now: datetime, until: datetime) -> bool:
    """Note that this process renews the figures, or return False if another does."""
    is_free = or_(table.c.claimed_until.is_(None), table.c.claimed_until <= now)
    return db.execute(update(table).where(is_free).values(claimed_until=until)).rowcount > 0


def save(db: Connection, shares: Mapping[str, float], as_of: datetime) -> None:
    """Figures that took long do not replace newer ones."""
    is_newer = or_(table.c.as_of.is_(None), table.c.as_of <= as_of)
    db.execute(update(table).where(is_newer).values(shares=shares, as_of=as_of, claimed_until=None))
