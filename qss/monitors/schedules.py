"""Finds the schedule that a table's batches keep, and with it the usual time of the next one.

Times are whole seconds since the epoch, oldest first.
"""

import calendar
from bisect import bisect_left
from collections.abc import Sequence
from datetime import UTC, datetime
from statistics import median

import numpy as np
from dateutil.relativedelta import relativedelta
from numpy.typing import NDArray

from qss.monitors.weekly import DAY, HOUR, WEEK, Slot, weekly_slot

_MONDAY = 4 * DAY
"""The first after the epoch."""
_WEEKEND_BEGINS = range(4 * DAY + 10 * HOUR, 5 * DAY + 12 * HOUR)
"""When Friday ends somewhere, in seconds into the week."""


def next_slot(times: Sequence[int]) -> Slot | None:
    """The slot of the batch after the last, by the first kind of schedule that fits. None if none does."""
    if len(times) < 4:
        return None
    array = np.fromiter(times, np.int64, len(times))
    gaps = np.sort(array[1:] - array[:-1])
    short_gap = int(gaps[len(gaps) * 2 // 5])
    return weekly_slot(array, short_gap) or _monthly(times) or _continuous(times, gaps) or _steady(times, gaps)


def _monthly(times: Sequence[int]) -> Slot | None:
    """The next slot of a job that runs near one day of each month."""
    if times[-1] - times[0] < 85 * DAY or times[-1] - times[max(-len(times), -8)] < 60 * DAY:
        return None
    after = _utc(times[-1] + 7 * DAY)
    landed, moved = [], []  # the batch after that day of each earlier month, and its time in this one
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
    batches = len(times) - bisect_left(times, landed[-1].timestamp())
    if len(on_time) < 0.8 * len(moved) or batches > 1.5 * len(moved):
        return None
    by = max(on_time)
    if all(time.weekday() < calendar.SATURDAY for time in landed):  # it may wait for a working day
        while _utc(by).weekday() >= calendar.SATURDAY:
            by += DAY
    return Slot(by, max(2 * HOUR, (max(on_time) - min(on_time)) / 4), "as in other months")


def _continuous(times: Sequence[int], gaps: NDArray[np.int64]) -> Slot | None:
    """The next slot of a job that runs day and night, so often that its kept batches span less than two weeks."""
    span = times[-1] - times[0]
    if len(times) < 500 or not 3 * DAY <= span < 2 * WEEK + DAY or gaps[-2] > HOUR:
        return None
    into_week = (times[-1] - _MONDAY) % WEEK
    if into_week in _WEEKEND_BEGINS and (span < WEEK or gaps[-1] > DAY / 2):  # it may rest at weekends
        return Slot(times[-1] - into_week + WEEK + 12 * HOUR, 0, "as it lands all through the week")
    return Slot(times[-1] + int(gaps[-1 - len(gaps) // 100]), 0, "as it lands day and night")


def _steady(times: Sequence[int], gaps: NDArray[np.int64]) -> Slot | None:
    """The next slot of a job that runs at an interval which fits no week, such as every other day."""
    short, usual, long = gaps[[len(gaps) // 10, len(gaps) // 2, -1 - len(gaps) // 20]].tolist()
    if len(gaps) < 5 or usual < 1.25 * DAY or long - short > 6 * HOUR:
        return None
    every = f"{usual / DAY:.0f} days" if usual > 1.9 * DAY else f"{usual / HOUR:.0f} hours"
    return Slot(times[-1] + long, (long - short) / 4, f"as it lands every {every}")


def _utc(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)
