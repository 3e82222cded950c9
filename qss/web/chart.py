"""A dataset's scores over time, as the lines of a chart. Coordinates are percentages of its width and height."""

from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from qss.documents.answers import Quality, ScoreChange


class Line(NamedTuple):
    x1: float
    y1: float
    x2: float
    y2: float


class Chart(NamedTuple):
    start: datetime
    trust: list[Line]
    cqs: list[Line]
    changes: list[tuple[float, ScoreChange]]


def chart(newest_first: list[ScoreChange], quality: Quality, now: datetime) -> Chart | None:
    if not newest_first:
        return None
    start = newest_first[-1].time
    span = max((now - start).total_seconds(), 1)
    # Short of the edge, so that a change of a moment ago has a line of its own.
    changes = [(min(97 * (one.time - start).total_seconds() / span, 97), one) for one in reversed(newest_first)]
    # It ends on the live scores, which a scoring run may not have stored yet.
    points: list[tuple[float, ScoreChange | Quality]] = [*changes, (97, quality), (100, quality)]
    return Chart(
        start,
        _steps([(x, one.trust_score) for x, one in points]),
        _steps([(x, one.cqs) for x, one in points]),
        changes,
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
