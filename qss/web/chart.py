"""A dataset's scores over time, as the marks of a chart. Coordinates are percentages of its width and height."""

from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from qss.documents.trend import ResultScore, ScoreTrend, StoredTrust

_NOW = 97
"""Short of the edge, so that the live score has a line of its own."""


class Line(NamedTuple):
    x1: float
    y1: float
    x2: float
    y2: float


class Chart(NamedTuple):
    start: datetime
    middle: datetime
    results: list[tuple[float, ResultScore]]
    """Not joined by a line: a pass of one suite or partition does not end the failure of another."""
    changes: list[tuple[float, StoredTrust]]
    trust_lines: list[Line]


def chart(trend: ScoreTrend, live_trust: float | None, now: datetime) -> Chart | None:
    times = [one.time for one in trend.results] + [one.time for one in trend.trust]
    if not times:
        return None
    start = min(*times, now)

    def x_of(time: datetime) -> float:
        return _NOW if time >= now else _NOW * ((time - start) / (now - start))

    results = [(x_of(one.time), one) for one in trend.results]
    changes = [(x_of(one.time), one) for one in trend.trust]
    return Chart(
        start,
        start + (now - start) * 50 / _NOW,
        results,
        changes,
        # It ends on the live score, which a scoring run may not have stored yet.
        _steps([*((x, one.score) for x, one in changes), (_NOW, live_trust), (100, live_trust)]),
    )


def _steps(points: list[tuple[float, float | None]]) -> list[Line]:
    """A score stands until the next one. A null leaves a gap."""
    lines = []
    for (x, score), (next_x, next_score) in pairwise(points):
        if score is not None:
            lines.append(Line(x, 100 - score, next_x, 100 - score))
            if next_score is not None and next_score != score:
                lines.append(Line(next_x, 100 - score, next_x, 100 - next_score))
    return lines
