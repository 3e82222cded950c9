"""Columns whose shares have moved together.

A storm empties a flight's times of departure and arrival alike, as it has on a smaller scale before. A fault that
empties only one of them is plain even when it is smaller.
"""

import math
from typing import NamedTuple

import numpy as np

from qss.model.profiles import Measure, Metric
from qss.monitors.history import Floats, Mark
from qss.monitors.rule.comparison import Comparison
from qss.monitors.rule.reach import Reach
from qss.monitors.rule.scales import SHARE

_CORRELATED = 0.8
_FEWEST_BATCHES = 21
_TOGETHER = 2.0
_ALONE = 0.2


class _Moves(NamedTuple):
    rows: dict[Measure, int]
    moves: Floats
    """How far each batch is from the column's mean, with the new one last, in units of its norm."""
    norms: Floats


class Companions:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._by_metric: dict[Metric, _Moves] = {}

    def adjusted(self, reach: Reach, measure: Measure) -> Reach:
        """A longer reach if the measure's companions have moved as it has, and a shorter one if they have not."""
        if measure.column is None or len(self._comparison.history.times) < _FEWEST_BATCHES:
            return reach
        if measure.metric not in self._by_metric:
            self._by_metric[measure.metric] = self._moves(measure.metric)
        rows, moves, norms = self._by_metric[measure.metric]
        own = rows[measure]
        correlations = moves[:, :-1] @ moves[own, :-1]
        correlations[own] = 0
        companions = (correlations >= _CORRELATED) & ~np.isnan(moves[:, -1])
        if not companions.any():
            return reach
        predicted = float(np.median(moves[companions, -1] * correlations[companions]))
        if predicted * moves[own, -1] >= moves[own, -1] ** 2 / 2:
            return reach.times(_TOGETHER)
        unexplained = math.sqrt(max(1 - correlations.max() ** 2, 0))
        below, above = reach.times(max(unexplained, _ALONE))
        moved = predicted * float(norms[own])
        return Reach(below + max(-moved, 0), above + max(moved, 0))

    def _moves(self, metric: Metric) -> _Moves:
        history = self._comparison.history
        rows = {measure: row for measure, row in history.measures.items() if measure.metric == metric}
        moves = SHARE.forward(self._comparison.values[list(rows.values())])
        past = moves[:, :-1]
        unusable = np.isnan(past) | (history.marks[list(rows.values())] != Mark.NORMAL.value)
        past[unusable] = 0
        moves -= (past.sum(axis=1) / np.maximum((~unusable).sum(axis=1), 1))[:, None]
        past[unusable] = 0
        norms = np.maximum(np.linalg.norm(past, axis=1), 1e-6)
        return _Moves({measure: row for row, measure in enumerate(rows)}, moves / norms[:, None], norms)
