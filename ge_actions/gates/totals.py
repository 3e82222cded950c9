"""A table's totals by group and period, in exact decimals."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date, timedelta
from decimal import Context, Decimal
from typing import Literal, NamedTuple, Optional

from dateutil.relativedelta import relativedelta

from ge_actions.gates.tables import Table
from ge_actions.values import Spelling, as_text

Grain = Literal["day", "week", "month", "quarter", "year"]
Metric = Literal["count", "sum", "mean", "min", "max", "null_percent"]

EXACT = Context(prec=80)

_MONTHS = {"month": 1, "quarter": 3, "year": 12}


class Group(NamedTuple):
    keys: tuple[Optional[str], ...]
    period: Optional[date]
    """Its first day."""


class Totals(NamedTuple):
    rows: int
    filled: int = 0
    sum: Optional[Decimal] = None
    min: Optional[Decimal] = None
    max: Optional[Decimal] = None

    def plus(self, other: Totals) -> Totals:
        if self.sum is None or other.sum is None:
            return (other if self.sum is None else self)._replace(rows=self.rows + other.rows)
        bounds = [bound for bound in (self.min, self.max, other.min, other.max) if bound is not None]
        total = EXACT.add(self.sum, other.sum)
        return Totals(self.rows + other.rows, self.filled + other.filled, total, min(bounds), max(bounds))

    def measure(self, metric: Metric) -> Optional[Decimal]:
        """None where there are no values to measure."""
        if metric == "count":
            return Decimal(self.rows)
        if metric == "null_percent":
            return Decimal(100) * (self.rows - self.filled) / self.rows if self.rows else None
        if metric == "mean":
            return None if self.sum is None else self.sum / self.filled
        return {"sum": self.sum, "min": self.min, "max": self.max}[metric]


def totals_of(
    table: Table, column: str | None, by: Sequence[str], date_column: str | None, grain: Grain, spelling: Spelling
) -> dict[Group, Totals]:
    """Where the store cannot add exactly, it counts each distinct value, and they are added here."""
    day, measured = date_column and table.find(date_column), column and table.find(column)
    summed = measured if measured and table.adds_exactly(measured) else None
    grouped = [*map(table.find, by), *filter(None, [day, None if summed else measured])]
    rows = table.tally(grouped, day, summed)
    at_day, at_count = len(by), len(grouped)
    kind: Literal["month", "date"] = "month" if grain in _MONTHS else "date"
    days = spelling.convert_all((row[at_day] for row in rows), kind, day) if day else {}
    by_value = measured and not summed
    numbers = spelling.convert_all((row[-2] for row in rows), "decimal", measured) if measured and by_value else {}

    totals: dict[Group, Totals] = {}
    for row in rows:
        count, part = row[at_count], Totals(row[at_count])
        if summed and row[-4]:
            part = Totals(count, row[-4], *(Decimal(str(value)) for value in row[-3:]))
        elif by_value and (number := numbers[row[-2]]) is not None:
            part = Totals(count, count, EXACT.multiply(number, count), number, number)
        keys = tuple(None if value is None else as_text(value) for value in row[:at_day])
        group = Group(keys, period_of(days[row[at_day]], grain) if day and row[at_day] is not None else None)
        totals[group] = totals[group].plus(part) if group in totals else part
    return totals


def period_of(day: date, grain: Grain) -> date:
    if grain in _MONTHS:
        return day.replace(month=day.month - (day.month - 1) % _MONTHS[grain], day=1)
    return day - timedelta(days=day.weekday() * (grain == "week"))


def shifted(period: date, grain: Grain, periods: int) -> date:
    if grain in _MONTHS:
        return period + relativedelta(months=periods * _MONTHS[grain])
    return period + timedelta(days=periods * (7 if grain == "week" else 1))


def group_text(group: Group, grain: Grain) -> str:
    period = str(group.period or "")[: {"year": 4, "quarter": 7, "month": 7}.get(grain)]
    return ", ".join([*(key or "(null)" for key in group.keys), *([period] if period else [])]) or "all rows"
