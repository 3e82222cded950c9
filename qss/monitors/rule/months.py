"""Seasons of the month, counted from its start or its end, by date or by business day. All in UTC."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from qss.monitors.history import Flags
from qss.monitors.rule.forecasting import from_neighbours, median
from qss.monitors.rule.seasons import DAY, Seasons
from qss.monitors.rule.track import Track

_EDGE_DAYS = 3
_NEIGHBOURS = 11
_STANDS_OUT = 0.7
"""Of the smallest change that matters."""


class _LikeDays(NamedTuple):
    name: str
    members: Flags
    is_at_edge: bool
    is_certain: bool
    """The new batch is the month's very first or last, and on a business day, so both ways to count agree."""


class MonthlySeason(NamedTuple):
    name: str
    centres: list[float]
    """Scaled values that the new batch may have."""
    is_due: bool
    """It has come every month, so an ordinary value is now unusual."""


def is_first_or_last_day(seasons: Seasons) -> bool:
    day = np.datetime64(int(seasons.days[-1]), "D")
    return bool((day - 1).astype("datetime64[M]") != (day + 1).astype("datetime64[M]"))


def monthly_seasons(track: Track) -> Iterator[MonthlySeason]:
    """The like days of earlier months that stood out, outliers included, unless other days did too."""
    if track.seasons.usual_gap > 1.5 * DAY:
        return
    known, per_day = track.is_comparable, track.seasons.cycle if track.seasons.is_within_day else 1
    excess = from_neighbours(track.in_season[known], _NEIGHBOURS * per_day)
    ordinary = track.scale.around(track.unscaled(track.forecast.value), _STANDS_OUT)
    values = np.array([track.unscaled(track.forecast.value + apart) for apart in excess.tolist()])
    sides = [side for side in (values < ordinary.low, values > ordinary.high) if side.any()]
    if not sides:
        return
    groups, at_edge = _like_days(track.seasons)
    at_same_hour = (track.seasons.hours[:-1] == track.seasons.hours[-1])[known]
    for group in groups:
        members = group.members[known]
        for side in sides:
            found = side & members
            count = np.count_nonzero(found)
            is_large = np.abs(excess) >= np.abs(excess[found]).min(initial=np.inf) * _STANDS_OUT
            elsewhere = np.count_nonzero(side & is_large & at_same_hour & ~members & ~at_edge[known])
            enough = 1 if group.is_at_edge and not track.is_blank[known][found].any() else 2
            if count >= enough and side[members][-enough:].all() and elsewhere <= count:
                centres = [track.forecast.value + median(excess[found]), *track.scaled[known][found].tolist()]
                is_due = group.is_certain and 2 <= count == np.count_nonzero(members)
                yield MonthlySeason(group.name, centres, bool(is_due))


def _like_days(seasons: Seasons) -> tuple[list[_LikeDays], Flags]:
    """The earlier batches that are as far from a month's edge as the new one; and all that are near an edge."""
    days = seasons.days.astype("datetime64[D]")
    months = days.astype("datetime64[M]")
    starts, ends = months.astype("datetime64[D]"), (months + 1).astype("datetime64[D]")
    is_open = seasons.weekdays < 5
    earlier = (months < months[-1]) & (seasons.hours == seasons.hours[-1])
    groups, at_edge = [], np.zeros(len(days), bool)
    for name, first, last in (("month ends", days + 1, ends), ("month starts", starts, days)):
        by_date, by_business_day = (last - first).astype(int), np.busday_count(first, last)
        at_edge |= by_business_day < _EDGE_DAYS
        is_certain = bool(is_open[-1] and by_date[-1] == 0)
        for apart, counted in ((by_date, earlier), (by_business_day, earlier & is_open & is_open[-1])):
            members = (apart == apart[-1]) & counted
            groups.append(_LikeDays(name, members[:-1], bool(apart[-1] < _EDGE_DAYS), is_certain))
    return groups, at_edge[:-1]
