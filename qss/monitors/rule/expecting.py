"""The band in which one measure of a new batch is expected."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from qss.model.profiles import Band
from qss.monitors.rule.companions import Companions
from qss.monitors.rule.counters import is_counter, levels_by_date
from qss.monitors.rule.months import MonthlySeason, is_first_or_last_day, monthly_seasons
from qss.monitors.rule.noise import by_chance, steady_share
from qss.monitors.rule.precedents import accepted, precedents
from qss.monitors.rule.reach import Reach, reach_of
from qss.monitors.rule.scales import holds, hull
from qss.monitors.rule.track import Track

_MOSTLY_NULL = 0.75


class Expectation:
    """A band has a centre, which is a scaled value, and a width, which is 1 at `medium` sensitivity."""

    def __init__(self, track: Track, companions: Companions) -> None:
        self._track, metric = track, track.measure.metric
        self._by_date = levels_by_date(track) if metric in ("level", "spread") else None
        may_be_due = metric == "rows" and is_first_or_last_day(track.seasons)
        self._due = next((season for season in self._monthly if season.is_due), None) if may_be_due else None

        if track.scale.is_share and (share := steady_share(track)) is not None:
            self._centre, self._reach = float(track.scale.forward(np.array(share))), Reach(0, 0)
            self.note = track.seasons.name(is_seasonal=False)
            return
        self._centre = self._due.centres[0] if self._due else track.forecast.value
        self.note = self._due.name if self._due else track.seasons.name(track.forecast.offsets is not None)
        self._reach = Reach(math.inf, math.inf) if metric == "level" and is_counter(track) else reach_of(track)
        if track.scale.is_share:
            self._reach = companions.adjusted(self._reach, track.measure)

    def missed_band(self, width: float) -> Band | None:
        """The forecast's band, if the new value is neither in it nor in that of any precedent."""
        track = self._track
        if self._by_date and track.measure.metric == "spread":  # it jumps when one batch holds the 31st and the 1st
            return None
        if self._by_date:
            band = hull(*(track.scale.around(level, width) for level in self._by_date))
        else:
            band = self._band(self._centre, width)
        if holds(band, track.new_value):
            return None
        return None if any(holds(self._band(centre, width), track.new_value) for centre in self._others()) else band

    @cached_property
    def _monthly(self) -> list[MonthlySeason]:
        return list(monthly_seasons(self._track))

    def _others(self) -> Iterator[float]:
        yield from accepted(self._track)
        if not self._due and not self._by_date:
            yield from precedents(self._track)
        for season in self._monthly:
            yield from season.centres

    def _band(self, centre: float, width: float) -> Band:
        """All values that are too near to matter, or within the measure's reach, or possible by chance."""
        track, scale = self._track, self._track.scale
        expected, (below, above) = track.unscaled(centre), self._reach.times(width)
        chance = by_chance(track, expected, width)
        reached = Band(track.unscaled(centre - below), track.unscaled(centre + above))
        low, high = hull(scale.around(expected, width), reached, chance)

        if scale.widest < math.inf:
            factor = scale.widest ** min(width, 1.25)
            low, high = max(low, expected / factor), min(high, expected * factor)
        if track.measure.metric == "distinct_share":
            low, high = max(low, self._fewest_distinct()), min(high, max(1, track.new_value))
        elif track.measure.metric == "null_share" and high == 1 and chance.high < 1 and not self._was_mostly_null():
            high = max(1 - 1 / float(track.sizes[-1]), chance.high)
        elif track.measure.metric == "rows":
            low, high = math.floor(low) if low >= 1 else float(chance.low > 0), math.ceil(high)
        return Band(low, high)

    def _was_mostly_null(self) -> bool:
        return int(np.count_nonzero(self._track.values[self._track.is_learned] > _MOSTLY_NULL)) >= 2

    def _fewest_distinct(self) -> float:
        """A column that has always had several values is not stuck on one, however their number has varied."""
        track = self._track
        counts = track.sizes / track.comparison.unrepeated_share
        fewest = (track.values * counts[:-1])[track.is_learned].min()
        is_large = track.sizes[-1] >= max(track.sizes[:-1][track.is_learned].min(), 20)
        return 1.5 / float(counts[-1]) if fewest > 2.5 and is_large else 0
