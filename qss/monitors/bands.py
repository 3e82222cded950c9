"""The band that each batch of a series was judged by. Only an outlier's is stored, so the others are found again."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from qss.model.profiles import Band, Measure, Sensitivity
from qss.monitors.history import numbers_of
from qss.monitors.judging import expected_band, is_learning
from qss.monitors.series import Batch, Learner


class Judged(NamedTuple):
    """One measure in one batch."""

    batch: Batch
    value: float
    band: Band | None
    learning: bool = False


def as_judged(
    earlier: Sequence[Batch], batches: Sequence[Batch], measure: Measure, sensitivity: Sensitivity
) -> Iterator[Judged]:
    """For each of `batches` that has the measure. Each band comes from the batches before it alone, as it did then."""
    learner = Learner()
    learner.recall(earlier)
    for batch in batches:
        if (value := numbers_of(batch.profile).get(measure)) is not None:
            missed = (one.bands.get(sensitivity) for one in batch.outliers if one.measure == measure)
            if band := next(filter(None, missed), None):
                yield Judged(batch, value, band)
            elif is_learning(learner.history, batch.profile, measure):
                yield Judged(batch, value, None, learning=True)
            else:
                yield Judged(batch, value, expected_band(learner.history, batch.profile, measure, sensitivity))
        learner.learn(batch)
