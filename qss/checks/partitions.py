"""Which results of a dataset with many partitions can be left unread.

Of the partitions that have passed the same checks, only the newest bears on an assessment. It shadows the others.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from ge_actions.identity import digest
from qss.model.records import Check, Result, Retirement


def outcome_key(result: Result) -> str | None:
    """A key shared by the results that say the same of different partitions. None if a result always has to be read."""
    if result.partition is None or result.empty_batch or result.fails or any(map(_has_own_time, result.checks)):
        return None
    # All that decides whether a check is current, and which of the policy's rules select it.
    # Keys are stored, so a change here needs a migration that lifts every shadow.
    checks = [(one.name, one.columns, one.status, one.type, one.severity, result.proves(one)) for one in result.checks]
    return digest([result.suite, result.data_source, checks], 16)


def by_outcome(needed: Sequence[Result]) -> dict[str, list[Result]]:
    """Of one name's needed results, those that are alone in their partition, by `outcome_key` and oldest first."""
    in_partition = Counter((result.suite, result.partition) for result in needed)
    alike = defaultdict(list)
    for result in sorted(needed, key=lambda result: result.time):
        if in_partition[result.suite, result.partition] == 1 and (key := outcome_key(result)):
            alike[key].append(result)
    return alike


def shadows_hold(unshadowed: Sequence[Result], retirements: Iterable[Retirement]) -> bool:
    """Whether a dataset's shadowed results can stay unread. Shadows are cast within one name, so they do not hold if a
    suite's partitions come under several. Nor do they if a result that casts one has been retired."""
    partitioned = [result for result in unshadowed if result.partition is not None]
    name_of = {result.suite: result.dataset for result in partitioned}
    return all(name_of[result.suite] == result.dataset for result in partitioned) and not any(
        retirement.covers(result) for retirement in retirements for result in partitioned
    )


def window_start(like: Result, needed: Sequence[Result], window: timedelta) -> datetime:
    """The time before which a partition of this suite and data source is evidence no more."""
    of_suite = [result for result in needed if result.suite == like.suite]
    # A result that names no data source counts for each of them.
    sources = {like.data_source} if like.data_source else {result.data_source for result in of_suite}
    ends = [
        max((one.time for one in of_suite if source is None or one.data_source in (None, source)), default=like.time)
        for source in sources
    ]
    return min(ends, default=like.time) - window


def _has_own_time(check: Check) -> bool:
    return check.ran_at is not None
