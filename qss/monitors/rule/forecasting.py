"""Forecasts the next value from a level, a trend and a season, and says how far off that has been so far."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qss.monitors.history import Floats
from qss.monitors.rule.seasons import SLOTS

_STEADY, _DRIFTING = 21, 3
"""How many of the newest values give the level."""
_CLEARLY_BETTER = 0.9
_ONE_WAY = 0.85


class Forecast(NamedTuple):
    value: float
    errors: Floats
    """For each past value, how far above its own forecast it was."""
    offsets: Floats | None = None
    """What the season adds in each slot, if there is one."""


def median(values: Floats) -> float:
    ordered = sorted(values.tolist())  # several times faster than np.median for so few
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def from_neighbours(values: Floats, width: int) -> Floats:
    """How far above the median of those around it each value is. A trend or a lasting step gives 0."""
    return values - _medians(values, width | 1, lead=width // 2)[:-1]


def trend(values: Floats, cycle: int) -> float:
    """The rise from one value to the next, if nearly all of the last four cycles moved one way. NaN is left out."""
    rises = (values[cycle:] - values[:-cycle])[-4 * cycle :]
    rises = rises[~np.isnan(rises)]
    agreeing = max(np.count_nonzero(rises > 0), np.count_nonzero(rises < 0))
    return median(rises) / cycle if agreeing > max(2 * cycle, _ONE_WAY * len(rises)) else 0.0


def forecast(values: Floats, slots: NDArray[np.int64], next_slot: int, cycle: int) -> Forecast:
    """The simplest forecast that has done about as well as any. The slots come round every `cycle` values."""
    plain = _following(values)
    counts = np.bincount(slots, minlength=SLOTS)
    fitted = np.count_nonzero(counts)
    if not 2 <= fitted <= len(values) / 2:
        return plain
    offsets = _median_by_slot(from_neighbours(values, cycle), slots, counts)
    level, errors, _ = _following(values - offsets[slots])
    errors *= len(values) / (len(values) - fitted)  # the offsets were fitted to these very values
    if _total(errors) < _CLEARLY_BETTER * _total(plain.errors):
        return Forecast(level + float(offsets[next_slot]), errors, offsets)
    return plain


def _following(values: Floats) -> Forecast:
    def from_newest(width: int) -> Forecast:
        levels = _medians(values, width, lead=width)
        errors = values - levels[:-1]
        lag = median(errors[-2 * _STEADY :])  # a level lags behind a drift by about the same each time
        return Forecast(float(levels[-1]) + lag, errors - lag)

    steady, drifting = from_newest(_STEADY), from_newest(_DRIFTING)
    is_drifting = _total(drifting.errors[-_STEADY:]) < _CLEARLY_BETTER * _total(steady.errors[-_STEADY:])
    return drifting if is_drifting else steady


def _total(errors: Floats) -> float:
    return float(np.abs(errors).sum())


def _median_by_slot(values: Floats, slots: NDArray[np.int64], counts: NDArray[np.int64]) -> Floats:
    ordered = values[np.lexsort((values, slots))]
    starts = counts.cumsum() - counts
    middles = ordered.take(starts + (counts - 1) // 2, mode="clip") + ordered.take(starts + counts // 2, mode="clip")
    medians: Floats = middles / 2 * (counts > 0)
    return medians


def _medians(values: Floats, width: int, lead: int) -> Floats:
    """For each value and the next one, the median of the `width` values that begin `lead` before it."""
    windows = values[_windows(len(values), min(width, len(values)), lead)]
    windows.sort()
    return windows[:, windows.shape[1] // 2]


@lru_cache(maxsize=128)
def _windows(count: int, width: int, lead: int) -> NDArray[np.int64]:
    starts: NDArray[np.int64] = (np.arange(count + 1) - lead).clip(0, count - width)
    return starts[:, None] + np.arange(width)
