"""The band that each batch of a series was judged by. Only an outlier's is stored, so the others are found again."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from qss.model.profiles import Band, Measure, Sensitivity
from qss.monitors.history import History, numbers_of
from qss.monitors.judging import expected_band, is_learning
from qss.monitors.rule.comparison import Comparison
from qss.monitors.series import Batch, Learner


class Judged(NamedTuple):
    """One measure in one batch."""

    batch: Batch
    value: float
    band: Band | None
    learning: bool = False


def as_judged(
    history: History, batches: Sequence[Batch], measure: Measure, sensitivity: Sensitivity
) -> Iterator[Judged]:
    """For each of `batches` that has the measure. `history` is what was known before them, and learns each in turn."""
    learner = Learner(history)
    for batch in batches:
        numbers = numbers_of(batch.profile)
        if (value := numbers.get(measure)) is not None:
            comparison = Comparison(history, numbers, batch.profile.time)
            missed = (one.bands.get(sensitivity) for one in batch.outliers if one.measure == measure)
            if band := next(filter(None, missed), None):
                yield Judged(batch, value, band)
            elif is_learning(comparison, measure):
                yield Judged(batch, value, None, learning=True)
            else:
                is_edited = measure.column in batch.profile.edited
                yield Judged(batch, value, expected_band(comparison, measure, sensitivity, is_edited))
        learner.learn(batch)
