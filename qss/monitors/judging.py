"""Finds the values of a batch that its history does not explain. `rule/__init__.py` gives the rule in short."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, get_args

import numpy as np

from qss.model.profiles import Band, Measure, Metric, Outlier, Profile, Sensitivity
from qss.monitors.history import INPUT_ROWS, Flags, History, Mark, numbers_of
from qss.monitors.rule.comparison import Comparison
from qss.monitors.rule.expecting import Expectation
from qss.monitors.rule.inputs import rows_for_its_input
from qss.monitors.rule.outages import outages
from qss.monitors.rule.scales import holds, scale_of
from qss.monitors.rule.track import Track
from qss.monitors.rule.twins import Twins

WARM_UP = 7
"""How many normal values a measure needs before it is judged."""

WIDTHS: Mapping[Sensitivity, float] = {"high": 0.6, "medium": 1.0, "low": 1.5}
"""Of the bands, narrowest first."""

_ROWS = Measure("rows")
_AFTER_AN_EDIT = 0.35
"""The share of their width that bands keep in the first batch after a column's SQL has changed."""
_BARELY = 0.2
"""The width within which a measure has barely varied."""
_SIDE_EFFECTS = ("upper_share", "lower_share", "digit_share", "distinct_share", "spread", "length")
"""These also move with most faults that another metric names better."""
_ORDER = ["schema", *(metric for metric in get_args(Metric) if metric not in _SIDE_EFFECTS), *_SIDE_EFFECTS]


class Judgement(NamedTuple):
    outliers: list[Outlier]
    """Those at `high` sensitivity, the most telling first."""
    learning: bool
    """Whether there is too little history to call this batch's numbers normal."""


def judge(history: History, profile: Profile, widths: Mapping[Sensitivity, float] = WIDTHS) -> Judgement:
    """Compare a batch with the ones before it. The history is not changed."""
    outliers = history.schema.changes_in(profile)
    if not (numbers := numbers_of(profile)):
        return Judgement(outliers, learning=history.schema.time is None)
    if len(history.times) < WARM_UP:
        return Judgement(outliers, learning=True)

    comparison = Comparison(history, numbers, profile.time)
    is_normal = _normal_in(history)
    known = {measure: row for measure in numbers if (row := history.measures.get(measure)) is not None}
    known.pop(INPUT_ROWS, None)
    ready, learning = _warmed_up(comparison, known, is_normal)

    edited = {measure: ready.pop(measure) for measure in [*ready] if measure.column in profile.edited}
    outliers += _outliers(comparison, ready, is_normal, widths)
    if edited:
        narrower = {sensitivity: width * _AFTER_AN_EDIT for sensitivity, width in widths.items()}
        found = _outliers(comparison, edited, is_normal, narrower)
        outliers += (one._replace(note=f"{one.note} before its SQL changed") for one in found)

    unusual = {outlier.measure for outlier in outliers if "medium" in outlier.bands}
    for measure, band, note in outages(comparison, known):
        if measure not in unusual:
            unusual.add(measure)
            outliers = [outlier for outlier in outliers if outlier.measure != measure]
            outliers.append(Outlier(*measure, numbers[measure], dict.fromkeys(widths, band), note))
    if _ROWS in known and _ROWS not in unusual and (outlier := _against_its_input(comparison, widths)):
        outliers = [*(one for one in outliers if one.measure != _ROWS), outlier]
    outliers.sort(key=lambda outlier: (-len(outlier.bands), _ORDER.index(outlier.metric)))
    return Judgement(outliers, learning)


def is_learning(comparison: Comparison, measure: Measure) -> bool:
    """Whether `judge` has too little history to judge one measure of the new batch."""
    history = comparison.history
    if len(history.times) < WARM_UP or measure not in history.measures:
        return True
    ready, _ = _warmed_up(comparison, {measure: history.measures[measure]}, _normal_in(history))
    return not ready


def expected_band(comparison: Comparison, measure: Measure, sensitivity: Sensitivity, is_edited: bool) -> Band | None:
    """The band that holds a value in which `judge` finds no outlier. None if it lets the value pass without one."""
    width = WIDTHS[sensitivity] * (_AFTER_AN_EDIT if is_edited else 1)
    return Expectation(Track(measure, comparison), Twins(comparison)).met_band(width)


def _normal_in(history: History) -> Flags:
    is_normal: Flags = (history.marks != Mark.OUTLIER.value) & ~np.isnan(history.values)
    return is_normal


def _outliers(
    comparison: Comparison, rows: dict[Measure, int], is_normal: Flags, widths: Mapping[Sensitivity, float]
) -> list[Outlier]:
    twins, moved = Twins(comparison), _moved(comparison, rows, is_normal, min(widths.values()))
    return [outlier for measure in moved if (outlier := _outlier(Track(measure, comparison), twins, widths))]


def _outlier(track: Track, twins: Twins, widths: Mapping[Sensitivity, float]) -> Outlier | None:
    """The measure's new value with each band that it misses, if it misses the narrowest."""
    expectation, bands = Expectation(track, twins), {}
    for sensitivity, width in widths.items():
        if not (band := expectation.missed_band(width)):
            break
        bands[sensitivity] = band
        if track.measure.metric == "duration" and track.new_value > band.high:
            break  # a slow build says nothing of its rows, so it counts only at `high`
    return Outlier(*track.measure, track.new_value, bands, expectation.note) if bands else None


def _against_its_input(comparison: Comparison, widths: Mapping[Sensitivity, float]) -> Outlier | None:
    bands = {sensitivity: rows_for_its_input(comparison, width) for sensitivity, width in widths.items()}
    rows = comparison.numbers[_ROWS]
    missed = {sensitivity: band for sensitivity, band in bands.items() if band and not holds(band, rows)}
    return Outlier(*_ROWS, rows, missed, "batches with such an input") if missed else None


def _warmed_up(comparison: Comparison, rows: dict[Measure, int], is_normal: Flags) -> tuple[dict[Measure, int], bool]:
    """The measures that can be judged, and whether they are too few to call the batch normal."""
    counts = is_normal.sum(axis=1).tolist()
    ready = {measure: row for measure, row in rows.items() if counts[row] >= WARM_UP}
    learning = len(ready) < len(comparison.numbers) / 2
    if not comparison.seasons.is_new_kind_of_day:
        return ready, learning

    def has_barely_varied(measure: Measure, row: int) -> bool:  # the others may have a rhythm that has not shown yet
        values = comparison.history.values[row][is_normal[row]]
        return holds(scale_of(measure.metric).around(float(values.min()), _BARELY), float(values.max()))

    was_unusual = comparison.history.marks[:, -1] == Mark.OUTLIER.value
    steady = {measure: row for measure, row in ready.items() if was_unusual[row] or has_barely_varied(measure, row)}
    return steady, learning or len(steady) < len(ready)


def _moved(comparison: Comparison, rows: dict[Measure, int], is_normal: Flags, width: float) -> Iterator[Measure]:
    """The measures that are worth a forecast. Most are near their last normal value, and that of a week before."""
    values, everyone = comparison.history.values, np.arange(len(is_normal))

    def newest(among: Flags) -> list[float]:
        found: list[float] = values[everyone, -1 - among[:, ::-1].argmax(axis=1)].tolist()
        return found

    like = is_normal & comparison.seasons.same_time_of_week
    last, last_week = newest(is_normal), newest(np.where(like.any(axis=1, keepdims=True), like, is_normal))
    for measure, row in rows.items():
        value, usual = comparison.numbers[measure], (last[row], last_week[row])
        if measure == _ROWS:  # a month end may be due
            normal = values[row][is_normal[row]]
            usual = (float(normal.min()), float(normal.max()))
        if any(other != value and not holds(scale_of(measure.metric).around(other, width), value) for other in usual):
            yield measure
