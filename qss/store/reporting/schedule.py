"""When each weekly report is due, and since when it has to cover."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, delete, insert, or_, select, update

from qss.policy.rules import Weekday
from qss.reporting.periods import next_report
from qss.store.prepared import Prepared
from qss.store.tables import weekly_reports as table


class DueReport(NamedTuple):
    domain: str
    day: Weekday
    due_at: datetime
    covered_until: datetime | None
    """The end of the last report's period."""


_DAYS = Prepared(select(table.c.domain, table.c.day))
_IS_FREE = or_(table.c.claimed_until.is_(None), table.c.claimed_until <= bindparam("now"))
_DUE = Prepared(
    select(*(table.c[name] for name in DueReport._fields))
    .where(table.c.due_at <= bindparam("now"), _IS_FREE)
    .order_by(table.c.domain)
)


def follow(db: Connection, days: Mapping[str, Weekday], now: datetime) -> None:
    """Bring the schedule in line with the policy's days."""
    stored = dict(_DAYS.rows(db))
    for domain in stored.keys() - days.keys():
        db.execute(delete(table).where(table.c.domain == domain))
    for domain, day in sorted(days.items() - stored.items()):
        change = update(table).where(table.c.domain == domain) if domain in stored else insert(table)
        db.execute(change.values(domain=domain, day=day, due_at=next_report(day, now)))


def due(db: Connection, now: datetime) -> list[DueReport]:
    return [DueReport(*row) for row in _DUE.rows(db, now=now)]


def claim(db: Connection, report: DueReport, now: datetime, until: datetime) -> bool:
    """Note that this process builds the report, or return False if another does, or has sent it."""
    claiming = update(table).where(_is_still_due(report), _IS_FREE).values(claimed_until=until)
    return db.execute(claiming, {"now": now}).rowcount > 0


def mark_sent(db: Connection, report: DueReport, end: datetime) -> bool:
    """Move on to the next week, or return False if another process has. That can be if a claim lapsed."""
    values = {"due_at": next_report(report.day, end), "covered_until": end, "claimed_until": None}
    return db.execute(update(table).where(_is_still_due(report)).values(values)).rowcount > 0


def _is_still_due(report: DueReport) -> ColumnElement[bool]:
    return (table.c.domain == report.domain) & (table.c.due_at == report.due_at)
