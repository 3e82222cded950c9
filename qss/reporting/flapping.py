"""The checks that keep changing between passing and failing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from qss.checks.judging import CurrentCheck
from qss.model.records import FAILING, Result

FEWEST_CHANGES = 3
"""One failure and its fix make two changes, so it takes a second failure."""


class Flapping(NamedTuple):
    check: CurrentCheck
    changes: int
    runs: int
    failing: bool


def flapping(results: Iterable[tuple[Result, Sequence[CurrentCheck]]]) -> Iterator[Flapping]:
    """Of one dataset's results, each with its checks as the policy judges them.

    Partitions and data sources are other data, so each has its own series, and a check is given with its worst.
    """
    series = defaultdict[object, dict[object, bool]](dict)
    checks: dict[object, CurrentCheck] = {}
    for result, judged in sorted(results, key=lambda one: one[0].time):
        run = result.run if result.run and result.batch else result.time  # a run's batches are one try
        for current in judged:
            if (fails := current.check.status in FAILING) or result.proves(current.check):
                key: object = current.identity, result.partition, result.data_source
                series[key][run], checks[key] = fails or series[key].get(run, False), current

    worst: dict[object, Flapping] = {}
    for key, runs in series.items():
        failed, check = [*runs.values()], checks[key]
        changes = sum(one != other for one, other in pairwise(failed))
        if changes >= (worst[check.identity].changes if check.identity in worst else FEWEST_CHANGES):
            worst[check.identity] = Flapping(check, changes, len(failed), failed[-1])
    return iter(worst.values())
