"""Numbers that count, or name a date or a kind of day. Their level moves, and sometimes jumps, with nothing wrong."""

from collections.abc import Callable
from datetime import date

import numpy as np

from qss.model.profiles import Band, Metric
from qss.monitors.rule.scales import holds, hull
from qss.monitors.rule.track import Track

_EPOCH, _LAST_DAY = date(1970, 1, 1), date.max.toordinal()
_OF_NUMBERS: tuple[Metric, Metric] = ("level", "spread")
_LARGEST_CODE = 12
_CHECKED_BATCHES = 7
_NARROW = 0.1
"""The spread of one batch's ids, or of its dates' parts, is less than this."""

_DATE_PARTS: list[tuple[Callable[[date], int], int]] = [
    (lambda day: day.day, 1),
    (lambda day: day.month, 1),
    (lambda day: (day.month + 2) // 3, 1),
    (lambda day: day.timetuple().tm_yday, 1),
    (lambda day: day.isocalendar().week, 7),
]
"""Each with the days by which it may be off: time zones differ, and so do ways to number weeks."""


def is_counter(track: Track) -> bool:
    """Whether the column's batches each cover a narrow range, which nearly always moves up."""
    steps = np.diff(track.values[track.is_learned])
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(rises >= 3 and falls <= rises / 10 and _is_narrow(track))


def is_code(track: Track) -> bool:
    """Whether each batch, the new one too, has one small whole number throughout, such as its weekday or season."""
    among = np.append(track.is_learned, True)
    levels, spreads = (track.comparison.of(metric, track.measure.column, absent=1)[among] for metric in _OF_NUMBERS)
    return bool(levels.max() <= _LARGEST_CODE and not (levels % 1).any() and not spreads.any())


def levels_by_date(track: Track) -> Band | None:
    """The levels that a column may have if it has held one part of its batch's date. It may also stay as it was."""
    if not _is_narrow(track):
        return None
    levels = track.comparison.of("level", track.measure.column, absent=0)
    batches = np.flatnonzero(track.is_learned)[-_CHECKED_BATCHES:]

    def near(batch: int, part: Callable[[date], int], days: int) -> Band:
        day = _EPOCH.toordinal() + int(track.seasons.days[batch])
        parts = [part(date.fromordinal(min(max(day + apart, 1), _LAST_DAY))) for apart in (-days, 0, days)]
        return Band(min(parts) - days // 7, max(parts) + days // 7)

    followed = [part for part in _DATE_PARTS if all(holds(near(batch, *part), levels[batch]) for batch in batches)]
    last = float(levels[batches[-1]])
    return hull(Band(last, last), *(near(-1, *part) for part in followed)) if followed else None


def _is_narrow(track: Track) -> bool:
    return track.usual(track.comparison.of("spread", track.measure.column, absent=0)) < _NARROW
