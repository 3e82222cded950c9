"""A new batch beside the history of its series."""

import math
from datetime import datetime
from functools import cached_property

import numpy as np

from qss.model.profiles import Measure, Metric
from qss.monitors.history import Floats, History
from qss.monitors.rule.seasons import Seasons

_CHANCE = 1e-3
"""How often sampling noise alone may raise an alarm on a batch, over all of its measures."""
_SIGMAS_FOR_20_COLUMNS = 4.8


class Comparison:
    """`values` has a row for each measure of the history, and a column for each batch with the new one last."""

    def __init__(self, history: History, numbers: dict[Measure, float], time: datetime) -> None:
        self.history, self.numbers = history, numbers
        new = np.array([self.numbers.get(measure, math.nan) for measure in history.measures])
        self.values: Floats = np.concatenate([history.values, new[:, None]], axis=1)
        self._time = time.timestamp()

    @cached_property
    def seasons(self) -> Seasons:
        return Seasons(np.concatenate([self.history.times, [self._time]]))

    def of(self, metric: Metric, column: str | None = None, *, absent: float) -> Floats:
        """One measure in every batch, with the new one last."""
        row = self.history.measures.get(Measure(metric, column))
        if row is None:
            return np.full(self.values.shape[1], absent, float)
        return np.where(np.isnan(self.values[row]), absent, self.values[row])

    @cached_property
    def sigmas(self) -> float:
        """How many standard deviations of noise to allow. More measures have more chances to stray."""
        return math.sqrt(2 * math.log(len(self.numbers) / _CHANCE))

    @property
    def caution(self) -> float:
        """The same as a factor, for tables that are wider than most."""
        return max(self.sigmas / _SIGMAS_FOR_20_COLUMNS, 1)

    @cached_property
    def unrepeated_share(self) -> Floats:
        return np.maximum(1 - self.of("duplicate_share", absent=0), 1e-18)

    @cached_property
    def _distinct_rows(self) -> Floats:
        return self.of("rows", absent=1e9) * self.unrepeated_share

    def sample_sizes(self, measure: Measure) -> Floats:
        """How many values the measure was taken from, with the new batch last. A repeated row counts once."""
        metric, column = measure
        sizes = self._distinct_rows
        if column is not None and metric != "null_share":
            sizes = sizes * (1 - self.of("null_share", column, absent=0))
        if metric in ("level", "spread"):
            sizes = sizes * (1 - self.of("zero_share", column, absent=0))
        return np.maximum(sizes, 1)
