"""The lateness monitor: when a series' batches have landed, and when the next one is late."""

import struct
from bisect import bisect_left
from dataclasses import dataclass, field
from datetime import UTC, datetime
from math import ceil
from typing import NamedTuple

from qss.model.profiles import Band, Outlier, Profile, Sensitivity
from qss.monitors.schedules import next_slot
from qss.monitors.weekly import DAY, HOUR, MINUTE, WEEK, WEEKS_COMPARED

_FORMAT = 1
_HEADER = struct.Struct("<BBq")
"""The format, the number of delays, and when the last batch was reported."""

_MOST_BATCHES = 1000
_FEWEST_BATCHES = 16
"""These are kept however old they are, for a monthly job."""
_DELAYS = 20
_LONGEST_DELAY = 2 * DAY
_LAST_TIME = datetime(9998, 1, 1, tzinfo=UTC).timestamp()

_ALLOWED: dict[Sensitivity, tuple[int, float]] = {
    "low": (4 * HOUR, 6),
    "medium": (90 * MINUTE, 3),
    "high": (45 * MINUTE, 1.5),
}
"""How long past its usual time a batch may be: at least so many seconds, and so many times its jitter."""


class Due(NamedTuple):
    """When the next batch is expected, in seconds. The store keeps it as an array: add fields at the end."""

    usual_at: float
    jitter: float
    delay: float
    """How long after it lands a batch is usually reported."""
    like: str

    def late_at(self, sensitivity: Sensitivity) -> datetime:
        return datetime.fromtimestamp(self.usual_at + self._allowed(sensitivity), UTC)

    def outlier(self, at: datetime) -> Outlier | None:
        """The lateness of a batch that has not been reported by this time, in hours past its usual time."""
        bands = {level: Band(0, self._allowed(level) / HOUR) for level in _ALLOWED if at >= self.late_at(level)}
        if not bands:
            return None
        usual = datetime.fromtimestamp(self.usual_at, UTC)
        note = f"due {usual:%a} {usual.day} {usual:%b} by {usual:%H:%M} UTC, {self.like}"
        return Outlier("lateness", None, (at.timestamp() - self.usual_at) / HOUR, bands, note)

    def _allowed(self, sensitivity: Sensitivity) -> int:
        least, jitters = _ALLOWED[sensitivity]
        return round(max(least, jitters * self.jitter) + self.delay)


@dataclass(slots=True)
class Arrivals:
    """When the newest batches of one series landed, and how long they took to be reported."""

    _times: list[int] = field(default_factory=list)
    _delays: list[int] = field(default_factory=list)
    _reported_at: int = 0

    def add(self, profile: Profile) -> None:
        """Takes in a batch. One that is no arrival, or no newer than the last, changes nothing."""
        time, reported_at = int(profile.time.timestamp()), int(profile.received_at.timestamp())
        if not profile.is_arrival or not 0 < time < _LAST_TIME or (self._times and time <= self._times[-1]):
            return
        # A backfill reports its batches much faster than they landed, and says nothing of the usual delay.
        is_live = bool(self._times) and reported_at - self._reported_at >= (time - self._times[-1]) / 2
        if is_live and reported_at - time <= _LONGEST_DELAY:
            self._delays = [*self._delays[1 - _DELAYS :], max(0, reported_at - time)]
        self._reported_at = reported_at
        self._times.append(time)
        too_old = bisect_left(self._times, time - WEEKS_COMPARED * WEEK)
        del self._times[: max(0, min(too_old, len(self._times) - _FEWEST_BATCHES), len(self._times) - _MOST_BATCHES)]

    def due(self) -> Due | None:
        """The next batch. It is None while there is too little history, or if the batches keep no schedule."""
        slot = next_slot(self._times)
        if slot is None:
            return None
        delay = sorted(self._delays)[len(self._delays) * 4 // 5] if self._delays else 0
        return Due(ceil(slot.by / (5 * MINUTE)) * 5.0 * MINUTE, float(slot.jitter), float(delay), slot.like)

    def packed(self) -> bytes:
        numbers = [*self._delays, *self._times]
        return _HEADER.pack(_FORMAT, len(self._delays), self._reported_at) + struct.pack(f"<{len(numbers)}q", *numbers)

    @classmethod
    def unpacked(cls, content: bytes) -> "Arrivals":
        count, rest = divmod(len(content) - _HEADER.size, 8)
        if count < 0 or rest or content[0] != _FORMAT:
            raise ValueError(f"These arrivals are not in format {_FORMAT}.")
        _, delays, reported_at = _HEADER.unpack_from(content)
        numbers = list(struct.unpack_from(f"<{count}q", content, _HEADER.size))
        return cls(numbers[delays:], numbers[:delays], reported_at)
