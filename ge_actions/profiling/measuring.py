"""From a source to the body of `POST /profiles`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timezone
from typing import Any

from ge_actions.errors import CannotProfile
from ge_actions.profiling.days import finished_days, group_by_day
from ge_actions.profiling.metrics import WITH_STRAYS, sent_column
from ge_actions.profiling.options import Options
from ge_actions.profiling.query import Group, aggregate
from ge_actions.profiling.sources.opening import open_table
from ge_actions.profiling.tables import Column, Table, check_width, listed


@dataclass(frozen=True)
class Measured:
    body: dict[str, Any]
    """The JSON of `POST /profiles`, with its batches oldest first."""
    notices: list[str]


def measure(
    source: Any, dataset: str, *, progress: Callable[[str], None] = lambda step: None, **given: Any
) -> Measured:
    """The profiles of a file, a DataFrame or a table, with the fields of `Options` as keywords. Nothing is sent."""
    options = Options(**given)
    with open_table(source, dataset, options, progress) as table:
        check_width(table.name, len(table.columns))
        progress(f"Measuring {table.name}")
        if options.by is None:
            by, batches = None, [_batch(table, aggregate(table)[0], options.time)]
        else:
            column = table.column(options.by)
            by, batches = column.name, _daily_batches(table, column, options)
    if mixed := {one["name"] for batch in batches for one in batch["columns"] if one["type"].endswith(WITH_STRAYS)}:
        table.notices.append(f"Text stands among the values of {listed(sorted(mixed))}, and was counted as null.")
    return Measured({"dataset": dataset, "by": by, "batches": batches}, table.notices)


def _daily_batches(table: Table, column: Column, options: Options) -> list[dict[str, Any]]:
    groups = group_by_day(table, column, options.since, options.day_first)
    today = datetime.now(timezone.utc).date()
    days = finished_days(groups, column.name, today, options.with_today, table.notices)
    if not days:
        since = f" since {options.since}" if options.since else ""
        problem = f"{table.name} has no rows on a finished day of {column.name!r}{since}."
        raise CannotProfile(" ".join([problem, *table.notices]))
    return [_batch(table, group, _midnight(day)) for day, group in days.items()]


def _batch(table: Table, group: Group | None, time: datetime | None) -> dict[str, Any]:
    rows, found = (group.rows, group.columns) if group else (0, {})
    batch: dict[str, Any] = {"rows": rows}
    if time:
        batch["time"] = time.isoformat()
    if group and rows and group.totals["distinct_rows"] is not None:
        batch["duplicate_share"] = (rows - int(group.totals["distinct_rows"])) / rows
    batch["columns"] = [sent_column(column, rows, found.get(column.name, {})) for column in table.columns]
    return batch


def _midnight(day: date) -> datetime:
    return datetime(day.year, day.month, day.day, tzinfo=timezone.utc)
