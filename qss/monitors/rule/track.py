"""One measure through the batches of its series, and which of its values are learned from."""

import math
from functools import cached_property

import numpy as np

from qss.model.profiles import Measure, Metric
from qss.monitors.history import Flags, Floats, Mark
from qss.monitors.rule.comparison import Comparison
from qss.monitors.rule.forecasting import Forecast, forecast, median, trend
from qss.monitors.rule.quiet import at_quiet_times, empty_share
from qss.monitors.rule.scales import scale_of
from qss.monitors.rule.seasons import DAY

LASTING_BATCHES, LASTING_SECONDS = 5, 2 * DAY
"""A shift is the new normal after this many unusual batches in a row, if they also took this long."""
_IMPROVING = 2
"""Having fewer defects is the new normal after this many."""
_DEFECTS = ("null_share", "duplicate_share", "placeholder_share")

BLANK: dict[Metric, float] = {"rows": 0, "null_share": 1}
"""The values that mean no data at all. Lasting does not make them normal."""


def in_runs(flags: Flags, length: float, weights: Floats | float = 1) -> Flags:
    """The flags that are set, and part of at least `length` in a row, each counted by its weight."""
    runs = (~flags).cumsum()
    long: Flags = flags & (np.bincount(runs, flags * weights)[runs] >= length)
    return long


class Track:
    """`values` are as sent. `scaled` ones are on the metric's scale, less the `effects` of trend and size."""

    def __init__(self, measure: Measure, comparison: Comparison) -> None:
        self.measure, self.comparison, self.seasons = measure, comparison, comparison.seasons
        self.scale = scale_of(measure.metric)
        row = comparison.history.measures[measure]
        self.values: Floats = comparison.history.values[row]
        self._forward = self.scale.forward(self.values)
        self.new_value = comparison.numbers[measure]
        self.is_known: Flags = ~np.isnan(self.values)
        self.is_blank: Flags = self.values == BLANK.get(measure.metric, math.nan)
        self.is_outlier: Flags = comparison.history.marks[row] == Mark.OUTLIER.value
        self.is_accepted: Flags = comparison.history.marks[row] == Mark.ACCEPTED.value
        self.is_lasting = self._lasting()
        self.is_learned: Flags = self.is_known & (~self.is_outlier | (self.is_lasting & ~self.is_blank))
        self.is_comparable: Flags = self.is_known
        """Outliers too, but only quiet batches if the new one is at a quiet time, and otherwise none of those."""
        self.empty_share, self._has_quiet_times = 0.0, False
        if measure.metric == "rows":
            self._keep_to_like_batches()

    def _keep_to_like_batches(self) -> None:
        """Quiet times are a series apart, and an empty batch says nothing of how many rows another will have."""
        has_blanks = self.is_blank.any()
        if has_blanks:
            self.empty_share = empty_share(self.values, self.is_learned, self.seasons)
        is_quiet = at_quiet_times(self.values, self.is_learned, self.seasons)
        if not self.empty_share and is_quiet.any() and not is_quiet[:-1][self.is_learned].all():
            self._has_quiet_times = True
            self.is_comparable = self.is_known & (is_quiet[:-1] == is_quiet[-1])
            self.is_learned &= self.is_comparable
        if has_blanks and (self.empty_share or (self.new_value and not is_quiet[-1])):
            with_rows = self.is_learned & ~self.is_blank
            self.is_learned = with_rows if with_rows.any() else self.is_learned

    def _lasting(self) -> Flags:
        """The outliers that have gone on long enough to be the new normal."""
        lasting = np.zeros(len(self.values), bool)
        if np.count_nonzero(self.is_outlier) >= _IMPROVING:
            counted = self.is_outlier | (self.is_known & ~self.is_blank)  # a weekend without rows ends no run
            unusual, times = self.is_outlier[counted], self.seasons.times[:-1][counted]
            gaps = np.append(0, np.diff(times) * unusual[:-1])
            lasting[counted] = in_runs(unusual, LASTING_BATCHES) & in_runs(unusual, LASTING_SECONDS, gaps)
            if self.measure.metric in _DEFECTS:
                is_fewer = self.is_outlier & (self.values < median(self.values[self.is_known & ~self.is_outlier]))
                lasting[counted] |= in_runs(is_fewer[counted], _IMPROVING)
        return lasting

    @cached_property
    def sizes(self) -> Floats:
        """The sample size in each batch, with the new one last."""
        return self.comparison.sample_sizes(self.measure)

    def usual(self, values: Floats) -> float:
        """The median over the learned batches, of an array that has the new batch too."""
        return median(values[:-1][self.is_learned])

    @cached_property
    def effects(self) -> Floats:
        """What a trend or a batch's size adds to each scaled value, with the new one last."""
        if self.measure.metric == "distinct_share":
            # A key's is 1 in a batch of any size, and a category's halves when the batch doubles.
            effects: Floats = (self.usual_distinct_share - 1) * np.log(self.sizes)
            return effects + np.log(self.comparison.unrepeated_share)
        learned = np.where(self.is_learned, self._forward, np.nan)
        slope = 0.0 if self.scale.is_share else trend(learned, self.seasons.cycle)
        return slope * np.arange(-len(self.values), 1, dtype=float)

    @cached_property
    def usual_distinct_share(self) -> float:
        shares = self.comparison.of("distinct_share", self.measure.column, absent=1)
        return min(self.usual(shares / self.comparison.unrepeated_share), 1)

    @cached_property
    def scaled(self) -> Floats:
        return self._forward - self.effects[:-1]

    def unscaled(self, scaled: float) -> float:
        """The value that the new batch would have."""
        return self.scale.back(scaled + float(self.effects[-1]))

    @cached_property
    def forecast(self) -> Forecast:
        return forecast(self.scaled, self.is_learned, self.seasons)

    @property
    def is_seasonal(self) -> bool:
        return self._has_quiet_times or self.forecast.offsets is not None

    @cached_property
    def in_season(self) -> Floats:
        """Each scaled value, as it would have been on the new batch's weekday or hour."""
        if self.forecast.offsets is None:
            return self.scaled
        offsets = self.forecast.offsets[self.seasons.slots]
        moved: Floats = self.scaled - offsets[:-1] + offsets[-1]
        return moved
