"""Tables that only grow. A lost day is a tiny part of their rows, so the rows that were added are judged too."""

import numpy as np

from qss.model.profiles import Band, Measure
from qss.monitors.history import Flags, Floats, Mark
from qss.monitors.rule.comparison import Comparison
from qss.monitors.rule.forecasting import median

_FEWEST_STEPS = 6
_FEWEST_ROWS = 10
"""Where fewer are added, none may be by chance."""
_REGULAR = 4
"""Steps are regular if their mean is this many standard deviations. A trend under noise has no such steps."""


def missed_growth(comparison: Comparison) -> Band | None:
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
