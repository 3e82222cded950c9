"""Missing data that no forecast shows: a table or column that stays empty, and a table that has stopped growing.

In a table that only grows, a lost day is a tiny part of the rows. So the rows that were added are judged too.
"""

from collections.abc import Iterator

import numpy as np

from qss.model.profiles import Band, Measure, Metric
from qss.monitors.history import Flags, Floats, Mark
from qss.monitors.rule.comparison import Comparison
from qss.monitors.rule.forecasting import median
from qss.monitors.rule.track import BLANK

_WITH_DATA: dict[Metric, Band] = {"rows": Band(1, 2**63), "null_share": Band(0, 0.99)}
"""For an outage so long that no batch with data is remembered."""
_FEWEST_STEPS = 6
_FEWEST_ROWS = 10
"""Where fewer are added, none may be by chance."""
_REGULAR = 4
"""Steps are regular if their mean is this many standard deviations. A trend under noise has no such steps."""


def outages(comparison: Comparison, rows: dict[Measure, int]) -> Iterator[tuple[Measure, Band, str]]:
    """Outliers at every sensitivity, each with its band and note. `rows` finds each measure in the history."""
    for measure, row in rows.items():
        if comparison.numbers[measure] == BLANK.get(measure.metric) and _is_still_blank(comparison, row):
            values = comparison.history.values[row]
            had = values[(values != comparison.numbers[measure]) & ~np.isnan(values)].tolist()
            yield measure, Band(min(had), max(had)) if had else _WITH_DATA[measure.metric], "batches with data"
    if Measure("rows") in rows and (band := _missed_growth(comparison)):
        yield Measure("rows"), band, "batches that keep up its growth"


def _is_still_blank(comparison: Comparison, row: int) -> bool:
    """Whether an empty table or column was unusual at this time before, and has had no data and no acceptance since."""
    values, marks = comparison.values[row], comparison.history.marks[row]
    with_data = np.flatnonzero((values != values[-1]) & ~np.isnan(values))
    since = slice(with_data.max(initial=-1) + 1, None)
    was_unusual = ((marks == Mark.OUTLIER.value) & comparison.seasons.same_slot)[since].any()
    return bool(was_unusual and Mark.ACCEPTED.value not in marks[since])


def _missed_growth(comparison: Comparison) -> Band | None:
    """The rows that a growing table should have by now, if it has shrunk or has all but stopped growing."""
    row = comparison.history.measures[Measure("rows")]
    rows, marks = comparison.values[row], comparison.history.marks[row]
    steps = rows[1:-1] - rows[:-2]
    is_normal = marks != Mark.OUTLIER.value
    is_learned = is_normal[1:] & is_normal[:-1] & ~np.isnan(steps)
    learned = steps[is_learned]
    if len(learned) < _FEWEST_STEPS or learned.min() < 0 or np.count_nonzero(learned) < len(learned) / 3:
        return None

    usual, last = median(learned[learned > 0]), float(np.fmin(rows[-2], rows[:-1][is_normal][-1]))
    added, least = rows[-1] - last, 0.0
    if usual >= _FEWEST_ROWS and _is_growth_due(comparison, steps, is_learned, marks == Mark.ACCEPTED.value):
        newest = learned[learned > 0][-21:]
        least = float(newest.min()) / 4 if newest.mean() >= _REGULAR * newest.std() else 1
    has_shrunk = added < -max(usual, _FEWEST_ROWS)
    has_stopped = least > 0 and (added == 0 or (added < least and least > 1))
    return Band(last + least, last + 2 * float(learned.max())) if has_shrunk or has_stopped else None


def _is_growth_due(comparison: Comparison, steps: Floats, is_learned: Flags, is_accepted: Flags) -> bool:
    seasons = comparison.seasons
    if seasons.gaps[-1] < 0.75 * seasons.usual_gap:
        return False
    stood_still = is_learned & (steps == 0)
    if (is_accepted[1:] & (steps == 0))[np.flatnonzero(steps > 0)[-1] :].any():
        return False
    slots, slot = seasons.slots[1:-1], seasons.slots[-1]
    if not (is_learned & (slots == slot)).any():
        return not stood_still.any()
    is_fitful = np.count_nonzero(np.isin(slots[stood_still], slots[is_learned & (steps > 0)])) >= 2
    return not is_fitful and not (stood_still & (slots == slot)).any()
