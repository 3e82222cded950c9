"""The schedule of a job that runs on certain days of the week, once or many times a day.

The next batch is expected when, on like days, the first batch after this time of day landed.
"""

import calendar
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise
from math import inf
from statistics import median, median_high, median_low
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86_400, 604_800
WEEKS_COMPARED = 8

_LIKE_DAYS = 20
_CLOCK_CHANGE = 75 * MINUTE
"""Daylight saving moves a schedule by an hour. A batch that is off by no more than this is still usual."""
_EARLIEST = 3 * HOUR
"""A batch that is ahead of a slot by more than this is an extra run, and does not fill it."""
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


def weekly_slot(times: NDArray[np.int64], short_gap: int) -> Slot | None:
    """The slot after the last batch. That batch may have been early, by up to half of a short gap between two."""
    days = _Days(times)
    after = int(times[-1]) + min(max(short_gap // 2, 15 * MINUTE), _EARLIEST)
    first_day, offset = divmod(after - days.start, DAY)
    rest_of_day = _FirstBatches(days, offset, before=first_day)
    if days.is_new(first_day) and not rest_of_day.had_none([first_day - 7]):
        return None
    slot = rest_of_day.slot_on(first_day)
    # When the clocks go forward, a day has had all its batches an hour early.
    if slot and not (slot.by - times[-1] <= _CLOCK_CHANGE and days.is_complete(first_day)):
        return slot
    whole_days = _FirstBatches(days, 0, before=days.today + 1)
    for day in range(first_day + 1, first_day + 8):
        if days.is_new(day):
            break
        if slot := whole_days.slot_on(day):
            return slot
    return None


class _Days:
    """The history cut into numbered days at its quietest hour, so that a job near midnight stays in one day."""

    def __init__(self, times: NDArray[np.int64]) -> None:
        busy = _NEARNESS @ np.bincount(times % DAY // (HOUR // 2), minlength=48)
        self.start = int(busy.argmin()) * (HOUR // 2)
        self.today = (int(times[-1]) - self.start) // DAY
        self.oldest = max((int(times[0]) - self.start) // DAY, self.today - 7 * WEEKS_COMPARED)
        self._times = np.append(times, inf)
        self._starts = np.arange(self.oldest, self.today + 1, dtype=float) * DAY + self.start
        counts = np.diff(self._times.searchsorted(np.append(self._starts, inf)))
        self.counts: dict[int, int] = dict(enumerate(counts.tolist(), self.oldest))

    def first_batches(self, offset: float) -> list[float]:
        """How far into each day its first batch after an offset landed, oldest day first. Infinite if none did."""
        first = self._times[self._times.searchsorted(self._starts + offset)] - self._starts
        first[first >= DAY] = inf
        return list(first.tolist())

    def is_new(self, day: int) -> bool:
        """Whether this weekday may have batches, but has not yet been seen twice."""
        return day - 14 < self.oldest and self.counts.get(day - 7, 1) > 0

    def is_complete(self, day: int) -> bool:
        """Whether it has had as many batches as its weekday usually has."""
        usual = median_low(self.counts.get(day - days, 0) for days in (7, 14, 21))
        return self.counts.get(day, 0) >= usual

    def have_like_counts(self, days: Sequence[int]) -> bool:
        """Whether about as many batches land on each of these days, which is not so when people start them."""
        counts = [self.counts[day] for day in days]
        usual = median_low(counts)
        return sum(abs(count - usual) <= usual / 8 for count in counts) >= 0.7 * len(counts)


class _FirstBatches:
    """When each past day's first batch after some time of day landed, as an offset into its day."""

    def __init__(self, days: _Days, offset: int, before: int) -> None:
        self._days = days
        self._first = dict(zip(range(days.oldest, before), _without_extra_runs(days, offset), strict=False))
        self._newest_first = list(reversed(self._first))
        offsets = list(reversed(self._first.values()))
        usual = ((day % 7, _usual_of_weekday(offsets[index::7])) for index, day in enumerate(self._newest_first[:7]))
        self._by_weekday = {weekday: offset for weekday, offset in usual if offset < inf}
        like_days = [day for day in self._newest_first if day % 7 in self._by_weekday][:_LIKE_DAYS]
        self._shared = self._slot_of(like_days)
        # The slot was given up if the last three like days had none. Later few days are left in it, and it is enough
        # that it was missing a week ago, and on the last day that had any batch.
        latest = next((day for day in self._newest_first if days.counts[day]), before)
        self._is_given_up = self.had_none(like_days[:3]) or self.had_none([before - 7, latest])

    def had_none(self, days: Sequence[int]) -> bool:
        return all(self._first.get(day) == inf for day in days)

    def slot_on(self, day: int) -> Slot | None:
        """The slot that a day shares with the other days of the schedule, or else the one of its own weekday."""
        own = self._by_weekday.get(day % 7)
        if own is None or self._is_given_up:
            return None
        slot, weekdays = self._shared, set(self._by_weekday)
        if slot is None or own > slot.by + _CLOCK_CHANGE + slot.jitter:
            slot, weekdays = self._own_slot(day), {day % 7}
        elif own < slot.by - _EARLIEST - 2 * slot.jitter and not self._own_slot(day):
            return None  # its batches were extra runs
        if slot is None:
            return None
        by = day * DAY + self._days.start + max(slot.by, own)
        weekday = datetime.fromtimestamp(by, UTC).weekday()
        return Slot(by, slot.jitter, _as_on({(other - day + weekday) % 7 for other in weekdays}))

    def _own_slot(self, day: int) -> Slot | None:
        return self._slot_of([like for like in self._newest_first if like % 7 == day % 7])

    def _slot_of(self, days: list[int]) -> Slot | None:
        """The time of day that these days keep, if they do. They are newest first."""
        offsets = [self._first[day] for day in days]
        landed = [offset for offset in offsets if offset < inf]
        if len(landed) < max(4, 0.75 * len(offsets)) or (lately := min(offsets[:3])) == inf:
            return None
        # Steps between neighbours, unlike distances from the median, stay small when the schedule is moved.
        jitter = median_low([abs(one - other) for one, other in pairwise(landed)])
        is_punctual = jitter <= _PUNCTUAL and len(landed) >= 10
        is_steady = jitter <= min(_WIDEST_JITTER, len(landed) * 8 * MINUTE)  # a few days can agree by chance
        if not (is_punctual or (is_steady and self._days.have_like_counts(days))):
            return None
        limit = median(landed) + max(_CLOCK_CHANGE, 4 * jitter)
        on_time = sorted([offset for offset in landed if offset <= limit])
        by = on_time[-1 - len(on_time) // 10]
        # Three late days in a row are a new schedule.
        return Slot(by if lately <= by else lately + 2 * jitter, jitter)


def _usual_of_weekday(offsets: list[float]) -> float:
    """By when a weekday had its batch in two of the last three weeks. Infinite if it is not in the schedule."""
    if len(offsets) < 2 or min(offsets[:2]) == inf:
        return inf
    lately = sorted(offsets[:3])
    return lately[1] if lately[-1] < inf else min(lately[1], median_high(offsets))  # a missed day is no evidence


def _without_extra_runs(days: _Days, offset: int) -> list[float]:
    """Each day's first batch after an offset, passing over one that is hours early if another followed it."""
    first = days.first_batches(offset)
    landed = [one for one in first if one < inf]
    if not landed or min(landed) >= (earliest := median_low(landed) - _EARLIEST):
        return first
    return [later if later < inf else one for one, later in zip(first, days.first_batches(earliest), strict=True)]


def _as_on(weekdays: set[int]) -> str:
    if len(weekdays) == 1:
        return f"as on other {calendar.day_name[min(weekdays)]}s"
    return "as on other weekdays" if weekdays == {0, 1, 2, 3, 4} else "as on other days"
