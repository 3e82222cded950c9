"""The scaled values, besides the forecast, that are normal because the measure has had them."""

from collections.abc import Iterator

import numpy as np

from qss.monitors.rule.forecasting import median
from qss.monitors.rule.track import LASTING_BATCHES, Track, in_runs

_WEEKS = 3


def precedents(track: Track) -> Iterator[float]:
    """The newest batches, the same time of the last days and weeks, and the level before a recent shift."""
    yield median(track.in_season[track.is_learned][-3:])
    yield from _same_time_of_week(track)
    if track.seasons.is_within_day and (like := track.is_learned & track.seasons.same_slot).any():
        yield median(track.scaled[like][-3:])
    yield from _before_a_shift(track)


def _same_time_of_week(track: Track) -> Iterator[float]:
    """The last few weeks. A shift on one weekday alone is learned once it has come in each of them."""
    like = track.seasons.same_time_of_week & track.is_known
    weekly = in_runs((track.is_outlier & ~track.is_lasting)[like], _WEEKS)
    if len(values := track.scaled[like][track.is_learned[like] | weekly]):
        yield median(values[-_WEEKS:])


def accepted(track: Track) -> Iterator[float]:
    """What a steward accepted. Having no data is accepted only while it goes on: a holiday excuses no later outage."""
    yield from np.unique(track.in_season[track.is_accepted & ~track.is_blank]).tolist()
    newest_with_data = np.flatnonzero(track.is_known & ~track.is_blank).max(initial=-1)
    since = slice(newest_with_data + 1, None)
    yield from track.scaled[since][track.is_accepted[since]][:1].tolist()


def _before_a_shift(track: Track) -> Iterator[float]:
    """The old level, for as long again as the new one took to be learned. It may have been a fault, now mended."""
    lasting = track.is_lasting[track.is_learned]
    starts = np.flatnonzero(lasting[1:] & ~lasting[:-1]) + 1
    if len(starts) and len(lasting) - starts[-1] <= 2 * max(int(lasting[starts[-1] :].sum()), LASTING_BATCHES):
        yield median(track.in_season[track.is_learned][: starts[-1]][-LASTING_BATCHES:])
