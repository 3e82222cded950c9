"""The values that plainly are a fault, however much a measure has varied, unless the batch is tiny."""

import math

import numpy as np

from qss.model.profiles import Band
from qss.monitors.rule.track import Track

_MOSTLY_NULL = 0.75
_NEARLY_HALF = 0.45
_FEWEST_ROWS = 10
_FEWEST_VALUES = 20


def without_plain_faults(band: Band, expected: float, chance: Band, track: Track) -> Band:
    """The band, less an empty batch, one that was loaded twice, and a column that is all null or stuck on one value."""
    (low, high), metric, size = band, track.measure.metric, float(track.sizes[-1])
    if metric == "rows":
        low, high = math.floor(low) if low >= 1 else float(chance.low > 0), math.ceil(high)
    elif metric == "duplicate_share":
        if size >= _FEWEST_ROWS and expected < _NEARLY_HALF and not _has_been_above(_NEARLY_HALF, track):
            high = min(high, 0.49)
    elif metric == "null_share":
        if high == 1 and chance.high < 1 and not _has_been_above(_MOSTLY_NULL, track):
            high = max(1 - 1 / size, chance.high)
    elif metric == "distinct_share":
        counts = track.sizes / track.comparison.unrepeated_share
        had_several = (track.values * counts[:-1])[track.is_learned].min() > 2.5
        if had_several and size >= max(track.sizes[:-1][track.is_learned].min(), _FEWEST_VALUES):
            low = max(low, 1.5 / float(counts[-1]))
        low, high = min(low, high, 1), min(high, 1)
    return Band(low, high)


def _has_been_above(share: float, track: Track) -> bool:
    return int(np.count_nonzero(track.values[track.is_learned] > share)) >= 2
