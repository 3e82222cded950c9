"""What the store does not know of a period, so that silence is not taken for a good week."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from qss.documents.period import Caveat, CoverageFigures
from qss.model.times import time_text
from qss.model.words import count
from qss.reporting.periods import Period

SCORED_WITHIN = timedelta(days=1)


class Horizon(NamedTuple):
    """How far the store's records go."""

    first_scored_at: datetime | None
    last_scored_at: datetime | None
    pruned_before: datetime | None
    thinned_before: datetime | None
    has_holds: bool
    """Whether it has any, of any time."""


def caveats(period: Period, horizon: Horizon, coverage: CoverageFigures | None, untracked: int) -> list[Caveat]:
    """`untracked` is the number of failing datasets that have no incident."""
    if coverage and not coverage.datasets:
        return [Caveat(code="no_datasets", message="There is no dataset to score, so nothing was checked.")]
    return [*_unchecked(coverage), *_unscored(period, horizon, untracked), *_unrecorded(period, horizon)]


def _unchecked(coverage: CoverageFigures | None) -> Iterator[Caveat]:
    if coverage and not coverage.checked:
        yield Caveat(
            code="not_checked", message="No score rests on a result of this period, so a quiet one means nothing."
        )
    elif coverage and (silent := coverage.scored - coverage.checked):
        message = f"No result came in this period for {silent:,} of the {coverage.scored:,} datasets with a score."
        yield Caveat(code="not_checked", message=message)


def _unscored(period: Period, horizon: Horizon, untracked: int) -> Iterator[Caveat]:
    if not horizon.last_scored_at:
        problem = "There has been no scoring run, and so no incident"
    elif untracked:
        problem = f"Incidents are missing for {count(untracked, 'dataset')} that failed since the last scoring run"
    elif period.end - horizon.last_scored_at > SCORED_WITHIN:
        problem = f"Incidents, holds and trust are as of the last scoring run, at {time_text(horizon.last_scored_at)}"
    else:
        return
    yield Caveat(code="not_scored", message=f"{problem}. Run `qss score`.")


def _unrecorded(period: Period, horizon: Horizon) -> Iterator[Caveat]:
    if (pruned := horizon.pruned_before) and pruned > period.start:
        message = f"Incidents, holds and results that ended before {time_text(pruned)} have been deleted."
        yield Caveat(code="pruned", message=f"{message} The figures leave them out.")
    elif (first := horizon.first_scored_at) and first > period.start:
        message = f"Scoring began at {time_text(first)}, so the figures cover only part of the period."
        yield Caveat(code="young_store", message=message)
    if (thinned := horizon.thinned_before) and thinned > period.start:
        message = f"History before {time_text(thinned)} is thinned, so earlier trust may be up to a week older."
        yield Caveat(code="thinned", message=message)
    if not horizon.has_holds:
        message = "No hold is on record at all. If no job asks the gate, none can be held, however bad the data."
        yield Caveat(code="no_holds", message=message)
