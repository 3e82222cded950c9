"""Splits a table into days by one of its columns, and decides which days are batches."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterable
from datetime import date, datetime, timedelta, timezone
from statistics import median_low
from typing import Any

from ge_actions.errors import CannotProfile
from ge_actions.profiling.query import MAX_GROUPS, Group, aggregate, by_day, merging
from ge_actions.profiling.tables import Column, Table, counted
from ge_actions.values import Spelling, Unreadable

_LONGEST_GAP = 62
"""In days. A longer one is no missed load: a stray date lies beyond it, or the table was out of use."""
_STRAY_GAP = 366
_STRAY_SHARE = 0.05
_RECENT_DAYS = 3
_SAMPLE = 500


def group_by_day(table: Table, column: Column, since: date | None, day_first: bool | None) -> dict[date, Group]:
    no_dates = f"column {column.name!r} of {table.name} holds no dates"
    if column.family in ("boolean", "other"):
        raise CannotProfile(no_dates)
    grouping = by_day(table, column, since)
    groups = aggregate(table, grouping)
    if len(groups) > MAX_GROUPS:
        raise CannotProfile(f"{no_dates}, or more than {MAX_GROUPS:,} different ones")
    keys = [group.key for group in groups]
    if len(keys) > _SAMPLE and not _read_days(keys[:: len(keys) // _SAMPLE], column, day_first=True):
        raise CannotProfile(no_dates)  # without the wait for dateutil to refuse each of them
    days = _read_days(keys, column, day_first)

    undated = [group for group in groups if group.key not in days]
    unreadable = sum(int(group.totals["filled"]) for group in undated)
    dated = sum(group.rows for group in groups if group.key in days)
    if groups and not dated:
        raise CannotProfile(no_dates)
    if unreadable > dated:
        raise CannotProfile(f"{no_dates} in {unreadable:,} of its {unreadable + dated:,} values")
    if left_out := sum(group.rows for group in undated):
        table.notices.append(f"Left out {counted(left_out, 'row')} whose {column.name!r} is empty or not a date.")

    # Distinct counts cannot be added up, so a day that is spelled in several ways takes a second query.
    spellings = Counter(days.values())
    if renamed := {key: day.isoformat() for key, day in days.items() if spellings[day] > 1}:
        groups = aggregate(table, merging(table, grouping, renamed))
        days.update({text: date.fromisoformat(text) for text in renamed.values()})
    return {days[group.key]: group for group in groups if group.key in days and days[group.key] >= (since or date.min)}


def _read_days(keys: Iterable[Any], column: Column, day_first: bool | None) -> dict[Any, date]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # dateutil's warnings quote the text
            times = Spelling(day_first=day_first).convert(keys, "timestamp", column.name)
    except Unreadable:
        raise CannotProfile(
            f"the dates in column {column.name!r} can be read day first or month first; "
            "say which with --day-first or --month-first"
        ) from None
    return {key: _day_in_utc(time) for key, time in times.items()}


def _day_in_utc(time: datetime) -> date:
    try:
        return (time.astimezone(timezone.utc) if time.tzinfo else time).date()
    except (OverflowError, ValueError):  # the first or last day of the calendar, or an offset of over a day
        return time.date()


def finished_days(
    groups: dict[date, Group], by: str, today: date, with_today: bool, notices: list[str]
) -> dict[date, Group | None]:
    """The batches, oldest first. A day that should have rows and has none is None."""
    kept = dict(groups)

    def leave_out(days: Iterable[date], reason: str) -> None:
        if rows := sum(kept.pop(day).rows for day in list(days)):
            notices.append(f"Left out {counted(rows, 'row')} whose {by!r} is {reason}.")

    leave_out((day for day in kept if day > today), "in the future")
    is_timed = any(group.totals["timed"] for group in kept.values())
    if is_timed and not with_today and today in kept:
        leave_out([today], "today, which has not ended in UTC; --with-today counts it")
    leave_out(_strays(kept), "over a year before all the others")
    leave_out((day for day in kept if day.year < 1970), "before 1970")
    if not kept:
        return {}

    # Rows of an unfinished today still show that the days before it have ended.
    days = sorted({*kept, today} if today in groups else kept)
    step = median_low([(later - earlier).days for earlier, later in zip(days, days[1:])] or [1])
    if (age := (today - days[-1]).days) > max(_RECENT_DAYS, 2 * step):
        notices.append(f"The newest day in {by!r} is {days[-1]}, {age:,} days ago. No later day is judged.")
    return {day: kept.get(day) for day in sorted([*kept, *_missing_days(days, step)])}


def _strays(groups: dict[date, Group]) -> list[date]:
    """The few days, such as 1900-01-01, that stand for "unknown" long before the table begins."""
    days = sorted(groups)
    most = max(3, int(len(days) * _STRAY_SHARE))
    ends = [at for at in range(1, min(most, len(days) - 1) + 1) if (days[at] - days[at - 1]).days > _STRAY_GAP]
    return days[: ends[-1]] if ends else []


def _missing_days(days: list[date], step: int) -> list[date]:
    """The days without rows between these. Weekly or monthly data misses weeks or months, not days."""
    gaps = list(zip(days, days[1:]))
    if step < 7 or len(days) < 4:
        return [day for earlier, later in gaps for day in _between(earlier, later, 1, _LONGEST_GAP)]
    if len({day.weekday() for day in days}) == 1:
        return [day for earlier, later in gaps for day in _between(earlier, later, step, _STRAY_GAP)]
    if 28 <= step <= 31:
        between = [day for earlier, later in gaps for day in _between(earlier, later, 1, _STRAY_GAP)]
        for shift in (timedelta(0), timedelta(days=1)):  # the same day of each month, or its last
            if len(usual := {(day + shift).day for day in days}) == 1:
                return [day for day in between if (day + shift).day in usual]
    return []


def _between(earlier: date, later: date, step: int, longest: int) -> list[date]:
    gap = (later - earlier).days
    return [earlier + timedelta(days=ahead) for ahead in range(step, gap, step)] if gap <= longest else []
