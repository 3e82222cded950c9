"""The band in which one measure of a new batch is expected."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

import numpy as np

from qss.model.profiles import Band
from qss.monitors.rule.counters import is_code, is_counter, levels_by_date
from qss.monitors.rule.months import MonthlySeason, is_first_or_last_day, monthly_seasons
from qss.monitors.rule.noise import by_chance, steady_share
from qss.monitors.rule.plain_faults import without_plain_faults
from qss.monitors.rule.precedents import accepted, precedents
from qss.monitors.rule.quiet import may_be_empty
from qss.monitors.rule.reach import LIKE_SIZE, Reach, reach_of
from qss.monitors.rule.scales import holds, hull
from qss.monitors.rule.track import Track
from qss.monitors.rule.twins import Twins

_PRECEDENT = 0.7
"""Precedents have narrower bands than the forecast, since each is one more chance to excuse a fault."""
_BEYOND_SEEN = 1.4
"""A scale's `widest` gives way to this many times the furthest that the measure has been."""


class Expectation:
    """A band has a centre, which is a scaled value, and a width, which is 1 at `medium` sensitivity."""

    def __init__(self, track: Track, twins: Twins) -> None:
        self._track, metric = track, track.measure.metric
        self._twin = twins.of(track.measure) if track.scale.is_share else None
        self._by_date = levels_by_date(track) if metric in ("level", "spread") else None
        may_be_due = metric == "rows" and is_first_or_last_day(track.seasons)
        self._due = next((season for season in self._monthly if season.is_due), None) if may_be_due else None

        if track.scale.is_share and (share := steady_share(track)) is not None:
            self._centre, self._reach = float(track.scale.forward(np.array(share))), Reach(0, 0)
            self.note = track.seasons.name(is_seasonal=False)
        else:
            self._centre = self._due.centres[0] if self._due else track.forecast.value
            self._reach = Reach(math.inf, math.inf) if metric == "level" and is_counter(track) else reach_of(track)
            self.note = self._due.name if self._due else track.seasons.name(track.is_seasonal)

    def missed_band(self, width: float) -> Band | None:
        """The forecast's band, if the new value is neither in it nor in that of any precedent."""
        band = self._forecast_band(width)
        return None if band is None or self._band_that_holds(band, width) else band

    def met_band(self, width: float) -> Band | None:
        """The band that the new value is in: the forecast's, or else a precedent's."""
        band = self._forecast_band(width)
        return band and self._band_that_holds(band, width)

    def _band_that_holds(self, of_forecast: Band, width: float) -> Band | None:
        bands = chain([of_forecast], self._other_bands(width))
        return next((band for band in bands if holds(band, self._track.new_value)), None)

    def _forecast_band(self, width: float) -> Band | None:
        """None for a value that is not judged by a forecast."""
        track = self._track
        if track.empty_share and track.new_value == 0 and may_be_empty(track.values, track.empty_share):
            return None
        if track.measure.metric == "level" and is_code(track):
            return None
        if not self._by_date:
            return self._band(self._centre, width)
        if track.measure.metric == "level":
            return hull(*(track.scale.around(level, width) for level in self._by_date))
        return None  # the spread of a day of the month jumps when one batch holds the 31st and the 1st

    def _other_bands(self, width: float) -> Iterator[Band]:
        yield from (self._band(centre, width) for centre in accepted(self._track))
        if self._by_date:
            return
        if not self._due:
            yield from (self._band(centre, width * _PRECEDENT) for centre in precedents(self._track))
        yield from (self._band(centre, width) for season in self._monthly for centre in season.centres)

    @cached_property
    def _monthly(self) -> list[MonthlySeason]:
        return list(monthly_seasons(self._track))

    def _band(self, centre: float, width: float) -> Band:
        """All values that are too near to matter, or within the measure's reach, or possible by chance."""
        track, expected = self._track, self._track.unscaled(centre)
        widest = max(math.log(track.scale.widest) * min(width, 1.25), _BEYOND_SEEN * self._reach.seen * width)
        below, above = self._reach.below * width, self._reach.above * width
        reached = Band(track.unscaled(centre - min(below, widest)), track.unscaled(centre + min(above, widest)))
        chance = by_chance(track, expected, width)
        low, high = hull(track.scale.around(expected, width), reached, chance)

        if self._twin and track.sizes[-1] >= track.usual(track.sizes) / LIKE_SIZE:
            most = max(self._twin.predicts, centre) + 2 * self._twin.largest_error * width
            high = min(high, track.scale.around(track.unscaled(most), width).high)
        return without_plain_faults(Band(low, high), expected, chance, track)
