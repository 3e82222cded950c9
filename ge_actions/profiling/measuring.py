"""From a source to the body of `POST /profiles`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timezone
from typing import Any

from ge_actions.errors import CannotProfile
from ge_actions.profiling.days import finished_days, group_by_day
from ge_actions.profiling.metrics import sent_column
from ge_actions.profiling.query import Group, aggregate
from ge_actions.profiling.sources import open_table
from ge_actions.profiling.tables import Table

MAX_COLUMNS = 2_000


@dataclass(frozen=True)
class Measured:
    body: dict[str, Any]
    """The JSON of `POST /profiles`, with its batches oldest first."""
    notices: list[str]


def measure(
    source: Any,
    dataset: str,
    *,
    table: str | None = None,
    by: str | None = None,
    since: date | None = None,
    with_today: bool = False,
    time: datetime | None = None,
    day_first: bool | None = None,
    decimal_mark: str | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> Measured:
    """The profiles of a file, a DataFrame or a table. Nothing is sent."""
    if by is None and (since or with_today):
        raise CannotProfile("--since and --with-today choose among days, so they need --by")
    if by is not None and time:
        raise CannotProfile("--time dates the whole table, so it cannot go with --by")
    with open_table(source, table, dataset, decimal_mark, progress) as opened:
        if not 0 < len(opened.columns) <= MAX_COLUMNS:
            raise CannotProfile(
                f"{opened.name} has {len(opened.columns):,} columns; a profile has 1 to {MAX_COLUMNS:,}"
            )
        progress(f"Measuring {opened.name}")
        if by is None:
            batches = [_batch(opened, aggregate(opened)[0], time)]
        else:
            column = opened.column(by)
            by, today = column.name, datetime.now(timezone.utc).date()
            days = finished_days(group_by_day(opened, column, since, day_first), by, today, with_today, opened.notices)
            if not days:
                problem = f"{opened.name} has no rows on a finished day of {by!r}{f' since {since}' if since else ''}."
                raise CannotProfile(" ".join([problem, *opened.notices]))
            batches = [_batch(opened, group, _midnight(day)) for day, group in days.items()]
        return Measured({"dataset": dataset, "by": by, "batches": batches}, opened.notices)


def _batch(table: Table, group: Group | None, time: datetime | None) -> dict[str, Any]:
    rows, found = (group.rows, group.columns) if group else (0, {})
    batch: dict[str, Any] = {"rows": rows}
    if time:
        batch["time"] = (time if time.tzinfo else time.replace(tzinfo=timezone.utc)).isoformat()
    if group and rows and group.totals["distinct_rows"] is not None:
        batch["duplicate_share"] = (rows - int(group.totals["distinct_rows"])) / rows
    batch["columns"] = [sent_column(column, rows, found.get(column.name, {})) for column in table.columns]
    return batch


def _midnight(day: date) -> datetime:
    return datetime(day.year, day.month, day.day, tzinfo=timezone.utc)
