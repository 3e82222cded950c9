"""Which earlier batches fall at the same time of the day and week as a new one. All in UTC."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from qss.monitors.history import Flags, Floats

HOUR, DAY, WEEK = 3600, 86400, 7 * 86400
SLOTS = 48

_WEEKDAYS = ("Mondays", "Tuesdays", "Wednesdays", "Thursdays", "Fridays", "Saturdays", "Sundays")
_BY_HAND = 600
"""Batches that are closer together than this many seconds follow no clock."""


class Seasons:
    """The times of the batches, with the new one last."""

    def __init__(self, times: Floats) -> None:
        self.times = times
        self.gaps = times[1:] - times[:-1]
        self.usual_gap = float(np.sort(self.gaps)[len(self.gaps) // 2])
        self.is_within_day = self.usual_gap < 0.75 * DAY
        self.days = (times // DAY).astype(np.int64)
        self.weekdays = (self.days + 3) % 7

    @cached_property
    def hours(self) -> NDArray[np.int64]:
        """The hour of each batch, or 0 in a series that has one batch a day or fewer."""
        return (self.times // HOUR % 24).astype(np.int64) * self.is_within_day

    @cached_property
    def slots(self) -> NDArray[np.int64]:
        """A number for each batch, the new one last: its weekday, or its hour and whether that is at a weekend."""
        return 2 * self.hours + (self.weekdays >= 5) if self.is_within_day else self.weekdays

    @property
    def groupings(self) -> list[NDArray[np.int64]]:
        """Ways to group the slots, coarsest first. Working days are often alike, and are learned sooner together."""
        each = np.arange(SLOTS)
        return [each] if self.is_within_day else [(each >= 5).astype(np.int64), each]

    @property
    def same_slot(self) -> Flags:
        same: Flags = self.slots[:-1] == self.slots[-1]
        return same

    @property
    def cycle(self) -> int:
        """How many batches make a week, or a day if there are several a day."""
        return min(round(DAY / max(self.usual_gap, 1)), 96) if self.is_within_day else 7

    @cached_property
    def same_time_of_week(self) -> Flags:
        same: Flags = (self.weekdays == self.weekdays[-1]) & (self.hours == self.hours[-1])
        same &= self.days < self.days[-1]
        return same[:-1]

    @property
    def is_new_kind_of_day(self) -> bool:
        """Whether a series that follows the hours is in its first day, or meets its first weekend or working day."""
        if not self.is_within_day or self.usual_gap < _BY_HAND or self.times[-1] - self.times[0] >= WEEK:
            return False
        at_weekend = self.weekdays >= 5
        return not ((at_weekend == at_weekend[-1]) & (self.times <= self.times[-1] - DAY + HOUR / 2)).any()

    def name(self, is_seasonal: bool) -> str:
        """What to call the batches that the new one was compared with."""
        if not is_seasonal:
            return "other days" if 0.75 * DAY <= self.usual_gap < 1.5 * DAY else "other batches"
        if self.is_within_day:
            return f"{'weekends' if self.weekdays[-1] >= 5 else 'weekdays'} at {self.hours[-1]:02}:00 UTC"
        return _WEEKDAYS[int(self.weekdays[-1])]
