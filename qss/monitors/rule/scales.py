"""The scale on which each metric is compared, and how much of a change matters."""

import math
from typing import NamedTuple

import numpy as np

from qss.model.profiles import Band, Metric
from qss.monitors.history import Floats


class Scale(NamedTuple):
    """A metric is compared by its logarithm, and a share by the logarithm of its odds."""

    matters: float
    """The smallest change that matters: a factor, or for a share a difference."""
    errors: float
    """How many times its usual error a value may be off."""
    padding: float
    """Added first, so that changes near zero do not look large."""
    is_share: bool = False
    widest: float = math.inf
    """A factor on this scale that is too much, however the metric has varied."""

    def forward(self, values: Floats) -> Floats:
        logs: Floats = np.log(values + self.padding)
        return logs - np.log(1 - values + self.padding) if self.is_share else logs

    def back(self, scaled: float) -> float:
        grown = math.exp(min(scaled, 700))
        if self.is_share:
            return min(max(grown / (1 + grown) * (1 + 2 * self.padding) - self.padding, 0), 1)
        return max(grown - self.padding, 0)

    def around(self, value: float, width: float) -> Band:
        """The values that differ too little from this one to matter."""
        if self.is_share:
            return Band(max(value - self.matters * width, 0), min(value + self.matters * width, 1))
        factor, padded = self.matters**width, value + self.padding
        return Band(max(padded / factor - self.padding, 0), padded * factor - self.padding)


SHARE = Scale(0.05, errors=4, padding=0.05, is_share=True)
_OTHERS: dict[Metric, Scale] = {
    "rows": Scale(1.55, errors=2.25, padding=1),
    "duplicate_share": SHARE._replace(widest=8),
    "duration": Scale(4, errors=5, padding=1),
    "level": Scale(1.3, errors=8, padding=1e-300, widest=30),
    "spread": Scale(2, errors=8, padding=0.1),
    "length": Scale(1.25, errors=6, padding=1),
    "distinct_share": Scale(2, errors=6, padding=1e-18),
}


def scale_of(metric: Metric) -> Scale:
    return _OTHERS.get(metric, SHARE)


def hull(*bands: Band) -> Band:
    return Band(min(band.low for band in bands), max(band.high for band in bands))


def holds(band: Band, value: float) -> bool:
    return band.low <= value <= band.high
