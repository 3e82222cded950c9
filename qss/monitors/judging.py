"""Finds the values of a batch that its history does not explain."""

from typing import NamedTuple

import numpy as np

from qss.model.profiles import Band, Outlier, Profile, Sensitivity
from qss.monitors.history import History, Mark, numbers_of

WARM_UP = 7
_WIDTHS: dict[Sensitivity, float] = {"low": 1.5, "medium": 1.0, "high": 0.7}


class Judgement(NamedTuple):
    outliers: list[Outlier]
    """Those at `high` sensitivity, the most telling first."""
    learning: bool
    """Whether there is too little history to call this batch's numbers normal."""


def judge(history: History, profile: Profile) -> Judgement:
    outliers = history.schema.changes_in(profile)
    numbers = numbers_of(profile)
    learning = len(history.times) < WARM_UP if numbers else history.schema.time is None
    for measure, value in numbers.items():
        if (row := history.measures.get(measure)) is None or measure.metric in ("distinct_share", "spread"):
            continue
        past = history.values[row][(history.marks[row] != Mark.OUTLIER) & ~np.isnan(history.values[row])]
        if len(past) < WARM_UP:
            continue
        least, most = float(past.min()), float(past.max())
        bands = {}
        for level, width in _WIDTHS.items():
            if measure.metric.endswith("_share"):
                band = Band(max(least - 0.05 * width, 0), min(most + 0.05 * width, 1))
            elif measure.metric == "duration":
                band = Band(max(min(least / 4**width, least - 300), 0), max(most * 4**width, most + 300))
            else:
                band = Band(least / 1.4**width, most * 1.4**width)
            if not band.low <= value <= band.high:
                bands[level] = band
        if bands:
            outliers.append(Outlier(*measure, value, bands, "other days"))
    return Judgement(outliers, learning)
