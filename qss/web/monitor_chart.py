"""A monitor's batches as the marks of a chart. Coordinates are percentages of its width and height."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from qss.documents.monitors import MeasuredBatch

_LOGARITHMIC_FROM = 20
"""Where the greatest number is this many times the least, an even scale would flatten the bands to a line."""
_MARGIN = 10


class Mark(NamedTuple):
    batch: MeasuredBatch
    x: float
    y: float
    band: tuple[float, float] | None
    """Its top and its height."""


class MonitorChart(NamedTuple):
    marks: list[Mark]
    step: float
    """The width that each batch has."""
    levels: list[tuple[float, float]]
    """The least and the greatest number, each after its `y`."""
    is_logarithmic: bool


def monitor_chart(batches: Sequence[MeasuredBatch]) -> MonitorChart:
    numbers = [number for one in batches for number in (one.value, one.low, one.high) if number is not None]
    least, most, step = min(numbers), max(numbers), 100 / len(batches)
    is_logarithmic = least > 0 and most > _LOGARITHMIC_FROM * least

    def y(number: float) -> float:
        at, bottom, top = (math.log(one) if is_logarithmic else one for one in (number, least, most))
        return 50 if top == bottom else round(_MARGIN + (100 - 2 * _MARGIN) * (top - at) / (top - bottom), 2)

    def band(one: MeasuredBatch) -> tuple[float, float] | None:
        if one.low is None:
            return None
        top = 0 if one.high is None else y(one.high)
        return top, max(round(y(one.low) - top, 2), 0.5)  # a band of one value is still to be seen

    marks = [Mark(one, round((at + 0.5) * step, 2), y(one.value), band(one)) for at, one in enumerate(batches)]
    return MonitorChart(marks, step, [(y(number), number) for number in sorted({least, most})], is_logarithmic)
