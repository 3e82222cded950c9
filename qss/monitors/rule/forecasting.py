"""Forecasts the next value from a level, a trend and a season, and says how far off that has been so far."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qss.monitors.history import Flags, Floats
from qss.monitors.rule.seasons import SLOTS, Seasons

_STEADY, _DRIFTING = 21, 3
"""How many of the newest values give the level."""
_CLEARLY_BETTER = 0.9
_TREND_CYCLES = 5
_ONE_WAY = 0.75
"""The share of the pairs of like batches that must have moved the same way."""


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
    """The rise from one value to the next, if the last few cycles have clearly moved one way. NaN is left out."""
    newest, lags = values[-_TREND_CYCLES * cycle :], range(cycle, _TREND_CYCLES * cycle, cycle)
    slopes = np.concatenate([(newest[lag:] - newest[:-lag]) / lag for lag in lags])
    slopes = slopes[~np.isnan(slopes)]
    agreeing = max(np.count_nonzero(slopes > 0), np.count_nonzero(slopes < 0))
    return median(slopes) if agreeing > max(2 * cycle, _ONE_WAY * len(slopes)) else 0.0


def forecast(values: Floats, is_learned: Flags, seasons: Seasons) -> Forecast:
    """The simplest forecast that has done about as well as any: with no season, a coarse one, or a fine one."""
    values, slots = values[is_learned], seasons.slots[:-1][is_learned]
    best, apart = _following(values), from_neighbours(values, seasons.cycle)
    for groups in seasons.groupings:
        counts = np.bincount(groups[slots], minlength=SLOTS)
        fitted = np.count_nonzero(counts)
        if 2 <= fitted <= len(values) / 2:
            offsets = _median_by_slot(apart, groups[slots], counts)[groups]
            level, errors, _ = _following(values - offsets[slots])
            errors *= len(values) / (len(values) - fitted)  # the offsets were fitted to these very values
            if _total(errors) < _CLEARLY_BETTER * _total(best.errors):
                best = Forecast(level + float(offsets[seasons.slots[-1]]), errors, offsets)
    return best


def _following(values: Floats) -> Forecast:
    """The median of the newest values: of many, or of a few if that has done clearly better."""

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
