"""Rows that a table has lost or gained against its input.

A filter that drops a fifth of the rows hides in the ups and downs of the days. Beside the input it is plain.
"""

import math

import numpy as np

from qss.model.profiles import Band, Measure
from qss.monitors.history import INPUT_ROWS
from qss.monitors.rule.comparison import Comparison
from qss.monitors.rule.seasons import DAY
from qss.monitors.rule.track import Track

_FEWEST, _MOST = 7, 28
"""Batches to learn from."""
_FEWEST_DAYS = 6.5
"""They must take in every day of the week."""
_MONTH = 27.5, 31.5
_MATTERS = 1.1
_BEYOND_SEEN = 1.5
"""The band is wider than what has been seen by this many times its range, on each side."""
_FEW_ROWS = 3


def rows_for_its_input(comparison: Comparison, width: float) -> Band | None:
    """The rows that the new batch should have, given those of its largest input. None if it cannot be faulted."""
    if not comparison.numbers.get(INPUT_ROWS) or INPUT_ROWS not in comparison.history.measures:
        return None
    track, inputs = Track(Measure("rows"), comparison), comparison.of(*INPUT_ROWS, absent=0)
    ages = (comparison.seasons.times[-1] - comparison.seasons.times[:-1]) / DAY
    is_paired = (track.values > 0) & (inputs[:-1] > 0)
    learned = np.flatnonzero(is_paired & track.is_learned)
    if len(learned) < _FEWEST or ages[learned[0]] < _FEWEST_DAYS:
        return None
    with np.errstate(divide="ignore"):
        rows = np.log(track.values)
        scaled = rows + np.log(inputs[-1] / inputs[:-1])
    recent = learned[-_MOST:]
    # A table either follows its input, or keeps its size as an aggregate does. That holds only for inputs like these.
    if np.ptp(scaled[recent]) < np.ptp(rows[recent]):
        expected = scaled
    elif inputs[recent].min() / _MATTERS <= inputs[-1] <= inputs[recent].max() * _MATTERS:
        expected = rows
    else:
        return None
    apart = min(width * max(math.log(_MATTERS), _BEYOND_SEEN * float(np.ptp(expected[recent]))), 50)
    # Weekends and month ends are further back than the recent batches. The first month end was an outlier.
    is_a_month_ago = (ages > _MONTH[0]) & (ages < _MONTH[1])
    precedents = expected[is_paired & (track.is_learned | is_a_month_ago)]
    if track.new_value and (abs(precedents - math.log(track.new_value)) <= apart).any():
        return None
    low, high = math.exp(expected[recent].min() - apart), math.exp(expected[recent].max() + apart)
    return Band(max(math.floor(low - _FEW_ROWS), 0), math.ceil(high + _FEW_ROWS))
