"""How far from its forecast a measure's own past lets it go."""

from typing import NamedTuple

import numpy as np

from qss.monitors.history import Flags
from qss.monitors.rule.forecasting import from_neighbours
from qss.monitors.rule.track import Track

LIKE_SIZE = 3
"""A batch that is this many times smaller than another is too noisy to be compared with it."""

_USUAL_ERRORS = 0.8
"""The quantile of the past errors that is called usual."""
_SHORT_HISTORY, _SHORT_HISTORY_OF_ROWS = 10, 8
"""With this many batches the reach is twice as long as with very many. That of rows narrows sooner."""
_MORE_ROWS = 1.5
"""Busy days are common, and rows that were loaded twice show in `duplicate_share` too."""
_FEWEST_BATCHES = 7
_BEYOND_SEEN = (1.3, 3.0)
_HEAVY_TAIL = 0.7


class Reach(NamedTuple):
    """Distances on the measure's scale."""

    below: float
    above: float
    seen: float = 0
    """The furthest that it has been, on either side."""


def reach_of(track: Track) -> Reach:
    """Several times the usual error, and well beyond the largest bursts on that side."""
    errors, telling = track.forecast.errors, _telling(track)
    sizes = np.sort(np.abs(errors[telling]))
    usual = float(sizes[int(_USUAL_ERRORS * (len(sizes) - 1))])
    least = usual * track.scale.errors * track.comparison.caution
    if track.measure.metric == "rows":  # its bursts are holidays, which say nothing of other days
        least *= 1 + (_SHORT_HISTORY_OF_ROWS / len(sizes)) ** 2
        return Reach(least, least * _MORE_ROWS)
    least *= 1 + _SHORT_HISTORY / len(sizes)
    came_back = np.abs(from_neighbours(track.in_season[track.is_learned], _FEWEST_BATCHES)) >= np.abs(errors) / 2
    bursts = np.sort((errors * came_back)[telling]).tolist()
    # One burst alone may be a fault that was missed, so it counts for at most twice the next.
    below, above = max(min(-bursts[0], -2 * bursts[1]), 0), max(min(bursts[-1], 2 * bursts[-2]), 0)
    return Reach(max(least, _beyond(below, usual)), max(least, _beyond(above, usual)), max(below, above))


def _beyond(seen: float, usual: float) -> float:
    """The more that bursts stand out from the usual error, as rain does, the larger the next may be."""
    least, most = _BEYOND_SEEN
    return seen * min(max(_HEAVY_TAIL * seen / max(usual, 1e-9), least), most)


def _telling(track: Track) -> Flags:
    """The learned batches whose errors are like the new one's: not much smaller, and not just after an accepted one."""
    if track.measure.metric == "rows":
        telling = (track.scaled - track.in_season)[track.is_learned] >= -np.log(LIKE_SIZE)
    else:
        telling = track.sizes[:-1][track.is_learned] >= min(track.sizes[-1], track.usual(track.sizes)) / LIKE_SIZE
    if track.is_accepted.any():
        telling &= np.convolve(track.is_accepted[track.is_learned], np.ones(4))[: len(telling)] == 0
    return telling if np.count_nonzero(telling) >= _FEWEST_BATCHES else np.ones(len(telling), bool)
