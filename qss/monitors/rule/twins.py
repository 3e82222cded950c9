"""Twins: two columns whose shares have always moved together.

A storm empties a flight's times of departure and arrival alike, as it has on a smaller scale before. A fault that
empties only one of them is plain even when it is smaller.
"""

from typing import NamedTuple

import numpy as np

from qss.model.profiles import Measure, Metric
from qss.monitors.history import Floats, Mark
from qss.monitors.rule.comparison import Comparison
from qss.monitors.rule.scales import SHARE

_CORRELATION = 0.95
_FEWEST_BATCHES = 21


class Twin(NamedTuple):
    predicts: float
    """The scaled value that the measure should have, by its twin's."""
    largest_error: float
    """The furthest that it has been from such a prediction."""


class _Moves(NamedTuple):
    rows: dict[Measure, int]
    moves: Floats
    """How far each batch is from the column's mean, with the new one last, in units of its norm."""
    means: Floats
    norms: Floats


class Twins:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._by_metric: dict[Metric, _Moves] = {}

    def of(self, measure: Measure) -> Twin | None:
        if measure.column is None or len(self._comparison.history.times) < _FEWEST_BATCHES:
            return None
        if measure.metric not in self._by_metric:
            self._by_metric[measure.metric] = self._moves(measure.metric)
        rows, moves, means, norms = self._by_metric[measure.metric]
        row = rows[measure]
        own = moves[row]
        correlations = (moves[:, :-1] @ own[:-1]) * ~np.isnan(moves[:, -1])
        correlations[row] = 0
        if correlations.max() < _CORRELATION:
            return None
        twin = moves[correlations.argmax()]
        apart = np.abs(own - twin)[:-1][(own * twin)[:-1] != 0].max()
        return Twin(float(means[row] + twin[-1] * norms[row]), float(apart * norms[row]))

    def _moves(self, metric: Metric) -> _Moves:
        history = self._comparison.history
        rows = {measure: row for measure, row in history.measures.items() if measure.metric == metric}
        moves = SHARE.forward(self._comparison.values[list(rows.values())])
        past = moves[:, :-1]
        unusable = np.isnan(past) | (history.marks[list(rows.values())] != Mark.NORMAL.value)
        past[unusable] = 0
        means = past.sum(axis=1) / np.maximum((~unusable).sum(axis=1), 1)
        moves -= means[:, None]
        past[unusable] = 0
        norms = np.maximum(np.linalg.norm(past, axis=1), 1e-6)
        return _Moves({measure: row for row, measure in enumerate(rows)}, moves / norms[:, None], means, norms)
