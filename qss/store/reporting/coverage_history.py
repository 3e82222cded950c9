"""The domains' coverage in the past: of each day on which it changed, the last figures."""

from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import Connection, select

from qss.reporting.trends import Shares
from qss.store.bulk import upsert
from qss.store.tables import coverage_history as table

Kind = Literal["datasets", "columns"]


def at(db: Connection, kind: Kind, time: datetime) -> Shares | None:
    """The last figures from that time or before."""
    query = select(table.c.shares, table.c.as_of).where(table.c.kind == kind, table.c.as_of <= time)
    row = db.execute(query.order_by(table.c.day.desc()).limit(1)).first()
    return None if row is None else Shares(*row)


def is_news(db: Connection, kind: Kind, shares: Shares) -> bool:
    last = at(db, kind, shares.as_of)
    return shares.by_domain != (last.by_domain if last else {})


def save(db: Connection, kind: Kind, shares: Shares) -> None:
    day = shares.as_of.astimezone(UTC).date().isoformat()
    upsert(db, table, [{"kind": kind, "day": day, "as_of": shares.as_of, "shares": shares.by_domain}])
