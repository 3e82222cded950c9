"""Finds the schedule that a table's batches keep, and with it the usual time of the next one.

Times are whole seconds since the epoch, oldest first. Each kind of schedule is tried in turn: days of the week,
a day of the month, a steady interval.
"""

import calendar
from bisect import bisect_left
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise
from math import inf
from statistics import median, median_low
from typing import NamedTuple

import numpy as np
from dateutil.relativedelta import relativedelta

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86_400, 604_800
WEEKS_COMPARED = 8

_LIKE_DAYS = 20
_CLOCK_CHANGE = 75 * MINUTE
"""Daylight saving moves a schedule by an hour. A batch that is behind by no more than this is still usual."""
_PUNCTUAL = 10 * MINUTE
_WIDEST_JITTER = 2 * HOUR
_HALF_HOURS = np.arange(48)
_NEARNESS = 0.8 ** np.abs((_HALF_HOURS[:, None] - _HALF_HOURS + 24) % 48 - 24)


class Slot(NamedTuple):
    """The time by which a batch has usually landed."""

    by: float
    jitter: float
    """How far that time typically moves from one batch to the next."""
    like: str = ""
    """The batches that say so, such as `as on other weekdays`."""


def next_slot(times: Sequence[int]) -> Slot | None:
    """The slot of the batch after the last, or None if the times keep no schedule."""
    if len(times) < 4:
        return None
    gaps = np.sort(np.diff(times))
    return _weekly(times, int(gaps[len(gaps) * 2 // 5])) or _monthly(times) or _steady(times, gaps.tolist())


def _weekly(times: Sequence[int], short_gap: int) -> Slot | None:
    """The next slot of a job that runs on certain days of the week, once or many times."""
    days = _Days(times)
    # A batch that is a little early fills its slot. One that is hours early is an extra run.
    after = times[-1] + min(max(short_gap // 2, 15 * MINUTE), 3 * HOUR)
    first_day, offset = divmod(after - days.start, DAY)
    rest_of_day, whole_days = _FirstBatches(days, offset, before=first_day), _FirstBatches(days, 0, days.today + 1)
    for day in range(first_day, first_day + 8):
        if days.is_new(day):
            return None
        if slot := (rest_of_day if day == first_day else whole_days).slot_on(day):
            return slot
    return None


class _Days:
    """The history cut into numbered days at its quietest hour, so that a job near midnight stays in one day."""

    def __init__(self, times: Sequence[int]) -> None:
        self.times = np.asarray(times)
        busy = _NEARNESS @ np.bincount(self.times % DAY // (HOUR // 2), minlength=48)
        self.start = int(busy.argmin()) * (HOUR // 2)
        self.today = (times[-1] - self.start) // DAY
        oldest = max((times[0] - self.start) // DAY, self.today - 7 * WEEKS_COMPARED)
        self.numbers = range(oldest, self.today + 1)
        self.starts = np.arange(oldest, self.today + 2) * DAY + self.start
        self.counts = dict(zip(self.numbers, np.diff(self.times.searchsorted(self.starts)).tolist(), strict=True))

    def is_new(self, day: int) -> bool:
        """Whether this weekday has had a batch, but has not yet been seen twice."""
        return day - 14 < self.numbers.start and self.counts.get(day - 7, 1) > 0

    def have_like_counts(self, days: Sequence[int]) -> bool:
        """Whether about as many batches land on each of these days, which is not so when people start them."""
        counts = [self.counts[day] for day in days]
        usual = median_low(counts)
        return sum(abs(count - usual) <= usual / 8 for count in counts) >= 0.7 * len(counts)


class _FirstBatches:
    """How far into each past day its first batch after some time of day landed. It is infinite if none did."""

    def __init__(self, days: _Days, offset: int, before: int) -> None:
        self._days = days
        starts = days.starts[:-1]
        following = np.append(days.times, inf)[days.times.searchsorted(starts + offset)] - starts
        following[following >= DAY] = inf
        self._first = dict(zip(range(days.numbers.start, before), following.tolist(), strict=False))
        self._newest_first = list(reversed(self._first))
        self._by_weekday = {}
        for index, day in enumerate(self._newest_first[:7]):
            # A weekday is in the schedule if it had a batch in two of the last three weeks.
            lately = sorted([self._first[like] for like in self._newest_first[index:21:7]])
            if len(lately) > 1 and lately[1] < inf:
                self._by_weekday[day % 7] = lately[1]
        self._shared = self._slot_of([day for day in self._newest_first if day % 7 in self._by_weekday][:_LIKE_DAYS])

    def slot_on(self, day: int) -> Slot | None:
        own = self._by_weekday.get(day % 7)
        if own is None:
            return None
        slot, weekdays = self._shared, set(self._by_weekday)
        if slot is None or own > slot.by + _CLOCK_CHANGE + slot.jitter:
            slot, weekdays = self._slot_of([like for like in self._newest_first if like % 7 == day % 7]), {day % 7}
        if slot is None:
            return None
        by = day * DAY + self._days.start + max(slot.by, own)
        weekday = _utc(by).weekday()
        return Slot(by, slot.jitter, _as_on({(other - day + weekday) % 7 for other in weekdays}))

    def _slot_of(self, days: list[int]) -> Slot | None:
        """The time of day that these days keep, newest first."""
        offsets = [self._first[day] for day in days]
        landed = [offset for offset in offsets if offset < inf]
        if len(landed) < max(4, 0.75 * len(offsets)) or min(offsets[:3]) == inf:
            return None
        # Steps between neighbours, unlike distances from the median, stay small when the schedule is moved.
        jitter = median_low([abs(one - other) for one, other in pairwise(landed)])
        if jitter > _PUNCTUAL and not (
            jitter <= min(_WIDEST_JITTER, len(landed) * 8 * MINUTE) and self._days.have_like_counts(days)
        ):
            return None
        limit = median(landed) + max(_CLOCK_CHANGE, 4 * jitter)
        on_time = sorted([offset for offset in landed if offset <= limit])
        by, lately = on_time[len(on_time) * 9 // 10 - (len(on_time) >= 10)], min(offsets[:3])
        # Three late days in a row are a new schedule.
        return Slot(by if lately <= by else lately + 2 * jitter, jitter)


def _as_on(weekdays: set[int]) -> str:
    if len(weekdays) == 1:
        return f"as on other {calendar.day_name[min(weekdays)]}s"
    return "as on other weekdays" if weekdays == {0, 1, 2, 3, 4} else "as on other days"


def _monthly(times: Sequence[int]) -> Slot | None:
    """The next slot of a job that runs near one day of each month."""
    if times[-1] - times[0] < 85 * DAY or times[-1] - times[max(-len(times), -8)] < 60 * DAY:
        return None
    after = _utc(times[-1] + 7 * DAY)
    landed, moved = [], []
    for months in range(1, 7):
        since = (after - relativedelta(months=months)).timestamp()
        index = bisect_left(times, since)
        if since > times[0] - 27 * DAY and index < len(times):
            landed.append(_utc(times[index]))
            moved.append((landed[-1] + relativedelta(months=months)).timestamp())
    if len(moved) < 4:
        return None
    middle = median(moved)
    on_time = [time for time in moved if abs(time - middle) <= 4 * DAY]
    if len(on_time) < 0.8 * len(moved) or len(times) - bisect_left(times, landed[-1].timestamp()) > 1.5 * len(moved):
        return None
    by = max(on_time)
    if all(time.weekday() < calendar.SATURDAY for time in landed):
        by += {calendar.SATURDAY: 2 * DAY, calendar.SUNDAY: DAY}.get(calendar.weekday(*_utc(by).timetuple()[:3]), 0)
    return Slot(by, max(2 * HOUR, (max(on_time) - min(on_time)) / 4), "as in other months")


def _steady(times: Sequence[int], gaps: list[int]) -> Slot | None:
    """The next slot of a job that runs at an interval which fits no week, such as every other day."""
    usual = gaps[len(gaps) // 2]
    shortest, longest = gaps[len(gaps) // 10], gaps[-1 - len(gaps) // 20]
    if len(gaps) < 5 or times[-1] - times[0] < 2 * WEEK or longest - shortest > min(usual / 4, 6 * HOUR):
        return None
    if usual < DAY * 1.5 and gaps[-1] > usual + DAY:
        return None
    hours = usual / HOUR
    every = f"{hours / 24:.0f} days" if hours >= 47 else f"{hours:.2g} hours"
    return Slot(times[-1] + longest, (longest - shortest) / 4, f"as it lands every {every}")


def _utc(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)
