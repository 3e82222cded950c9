"""Rows that a table has lost or gained against its input.

A filter that drops a fifth of the rows hides in the ups and downs of the days. Beside the input it is plain.
"""

import math

import numpy as np

from qss.model.profiles import Band, Measure
from qss.monitors.history import INPUT_ROWS
from qss.monitors.rule.comparison import Comparison
from qss.monitors.rule.track import Track

_FEWEST, _MOST = 7, 28
"""Batches to learn from."""
_MATTERS = 1.1
_BEYOND_SEEN = 1.5
"""The band is wider than what has been seen by this many times its range, on each side."""
_FEW_ROWS = 3


def rows_for_its_input(comparison: Comparison, width: float) -> Band | None:
    """The rows that the new batch should have, given those of its largest input."""
    if not comparison.numbers.get(INPUT_ROWS) or INPUT_ROWS not in comparison.history.measures:
        return None
    track, inputs = Track(Measure("rows"), comparison), comparison.of(*INPUT_ROWS, absent=0)
    known = np.flatnonzero(track.is_learned & (track.values > 0) & (inputs[:-1] > 0))[-_MOST:]
    if len(known) < _FEWEST:
        return None
    rows, scaled = np.log(track.values[known]), np.log(track.values[known] * inputs[-1] / inputs[known])
    # A table either follows its input, or keeps its size as an aggregate does. That holds only for inputs like these.
    if np.ptp(scaled) < np.ptp(rows):
        expected = scaled
    elif inputs[known].min() / _MATTERS <= inputs[-1] <= inputs[known].max() * _MATTERS:
        expected = rows
    else:
        return None
    apart = min(width * max(math.log(_MATTERS), _BEYOND_SEEN * float(np.ptp(expected))), 50)
    low, high = math.exp(expected.min() - apart), math.exp(expected.max() + apart)
    return Band(max(math.floor(low - _FEW_ROWS), 0), math.ceil(high + _FEW_ROWS))
