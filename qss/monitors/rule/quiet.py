"""Batches with no rows, or next to none: at set times such as weekends, or now and then."""

import numpy as np

from qss.monitors.history import Flags, Floats
from qss.monitors.rule.seasons import SLOTS, Seasons

_QUIET = 0.05
"""Of the rows at the busiest time."""
_OFTEN = 0.1
_UNLIKELY = 1e-4


def at_quiet_times(rows: Floats, is_learned: Flags, seasons: Seasons) -> Flags:
    """The batches, with the new one last, on weekdays or at hours that mostly have next to no rows."""
    slots = seasons.slots[:-1][is_learned]
    counts = np.bincount(slots, minlength=SLOTS)
    means = np.bincount(slots, rows[is_learned], minlength=SLOTS) / np.maximum(counts, 1)
    small = np.bincount(slots, rows[is_learned] < _QUIET * means.max(), minlength=SLOTS)
    is_quiet: Flags = (small >= 2) & (small > counts / 2)
    return is_quiet[seasons.slots]


def empty_share(rows: Floats, is_learned: Flags, seasons: Seasons) -> float:
    """How often a batch was empty at a time that is not quiet, up to the last with rows. 0 if that was seldom."""
    slots, has_rows = seasons.slots[:-1], rows > 0
    counted = is_learned | has_rows  # rows at a time that seemed quiet were unusual, but show that it is not
    batches, with_rows = (np.bincount(slots[among], minlength=SLOTS) for among in (counted, has_rows))
    counted &= (with_rows > batches * with_rows.sum() / batches.sum() / 2)[slots]
    counted[len(rows) - _empty_in_a_row(rows) :] = False
    empty, total = int(np.count_nonzero(counted & ~has_rows)), int(np.count_nonzero(counted))
    return empty / total if empty >= max(2, _OFTEN * total) else 0.0


def may_be_empty(rows: Floats, share: float) -> bool:
    """Whether one more empty batch can be chance, where this share of them are empty."""
    return share ** (_empty_in_a_row(rows) + 1) > _UNLIKELY


def _empty_in_a_row(rows: Floats) -> int:
    return len(rows) - 1 - int(np.flatnonzero(rows > 0).max(initial=-1))
