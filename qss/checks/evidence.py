"""Picks, from a dataset's results, those that give each check its current status."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from qss.lineage.builds import EVER
from qss.model.records import FAILING, Check, Result, Retirement

_time_of = attrgetter("time")

Identity = tuple[object, ...]
"""What identifies a check: its name and columns, plus its arguments if a verdict applies only to those."""


class Header(NamedTuple):
    """What places a result among its dataset's others. It is much cheaper to read than the checks."""

    id: str
    dataset: str
    suite: str
    time: datetime
    partition: str | None
    data_source: str | None


@dataclass
class Evidence:
    reports: list[tuple[Check, Result]] = field(default_factory=list)
    """The current checks with their results. A check appears once for each partition and batch that reports it."""
    needed: list[Result] = field(default_factory=list)
    """The results that must be kept. The others can never affect a check again, whatever arrives later."""

    def extend(self, other: "Evidence") -> None:
        self.reports += other.reports
        self.needed += other.needed


def current_evidence(results: Sequence[Result], retirements: Sequence[Retirement], window: timedelta) -> Evidence:
    if len(results) == 1 and not retirements:  # most datasets, so it sets the speed of a scoring run
        return Evidence([(check, results[0]) for check in results[0].checks], list(results))

    suites = defaultdict(list)
    for result in results:
        if not any(retirement.covers(result) for retirement in retirements):
            suites[result.suite].append(result)

    evidence = Evidence()
    for of_suite in suites.values():
        for source in sorted({result.data_source or "" for result in of_suite}):
            evidence.extend(_of_data_source(of_suite, source or None, window))
    return evidence


def replaces_all(new: Result, stored: Iterable[Header]) -> bool:
    """Whether a result is the only evidence left, whatever checks these have. No other result may share its run."""
    of_the_same = new.suite, new.partition, new.data_source
    return (
        all((old.suite, old.partition, old.data_source) == of_the_same and old.time < new.time for old in stored)
        and not new.partial
        and all(_is_verdict(new, check) for check in new.checks)
    )


def _of_data_source(results: list[Result], source: str | None, window: timedelta) -> Evidence:
    """The evidence for one data source. Results that name no data source count too, as they may be from any."""
    evidence = Evidence()
    _read_partitions([one for one in results if source is None or one.data_source in (None, source)], window, evidence)
    evidence.reports = [(check, result) for check, result in evidence.reports if result.data_source == source]
    return evidence


def _read_partitions(results: list[Result], window: timedelta, evidence: Evidence) -> None:
    partitions = defaultdict(list)
    for result in results:
        partitions[result.partition].append(result)
    # The window ends at a result, not at the present, so a suite that stops running keeps its score.
    newest = {name: max(result.time for result in some) for name, some in partitions.items()}
    of_all = max(newest.values())
    of_partitions = max((time for name, time in newest.items() if name is not None), default=None)
    for name, some in partitions.items():
        end = of_partitions if name is None else of_all
        evidence.extend(_of_partition(some, end - window if end else EVER))


def _of_partition(results: list[Result], oldest: datetime) -> Evidence:
    """The evidence for one partition. A run's results all count as being as new as its last one, but reusing a run id
    hides no failure in between."""
    by_run = _rounds(results)
    evidence = _read_back(tied for time, tied in by_run if time >= oldest)
    if any(result.time < time for time, tied in by_run for result in tied):
        by_time = groupby(sorted(results, key=_time_of, reverse=True), _time_of)
        strictly = _read_back([*tied] for time, tied in by_time if time >= oldest)
        evidence.reports += [
            one for one in strictly.reports if one[0].status in FAILING and one not in evidence.reports
        ]
        evidence.needed += [result for result in strictly.needed if result not in evidence.needed]
    return evidence


def _rounds(results: list[Result]) -> list[tuple[datetime, list[Result]]]:
    """Group results into rounds, newest first. A round is the results of one time, or the batches of one run."""
    run_ends: dict[str | None, datetime] = {}
    last_tries: dict[tuple[str | None, str | None], datetime] = {}
    results = sorted(results, key=lambda result: (result.time, result.id))
    for result in results:
        if result.run:
            run_ends[result.run] = result.time
            if result.batch and not result.partial and all(map(partial(_is_verdict, result), result.checks)):
                last_tries[result.run, result.batch] = result.time

    rounds = defaultdict(list)
    for result in reversed(results):
        if result.partial or result.time >= last_tries.get((result.run, result.batch), result.time):
            rounds[run_ends.get(result.run, result.time)].append(result)
    return sorted(rounds.items(), reverse=True)


def _is_verdict(result: Result, check: Check) -> bool:
    return check.status in FAILING or result.proves(check)


def _read_back(rounds: Iterator[list[Result]]) -> Evidence:
    """Go back in time until every check that is still listed has its newest verdict."""
    evidence = Evidence()
    settled: set[Identity] = set()
    listed: set[Identity] | None = None  # by every full result so far; None before the first
    unproven: dict[Identity, tuple[Check, Result]] = {}
    for age, tied in enumerate(rounds):
        found: set[Identity] = set()
        mattered = age == 0  # the newest ends the partition window, whatever it says
        for check, result in _last_tries(tied):
            identity = check[:2]
            exact = (*identity, check.arguments)
            if identity in settled or exact in settled or (listed is not None and identity not in listed):
                continue
            newer = unproven.get(identity)
            if _is_verdict(result, check):
                # A pass on no rows ends no failure, but it is the newest word on a check that was passing.
                stands_in = newer and newer[0].status == check.status == "passed"
                evidence.reports.append(newer if newer and stands_in else (check, result))
                # In part of a suite, one of two twins goes by the name that the other has in the whole.
                found.add(exact if result.partial and check.arguments else identity)
            elif newer is None or (newer[0].status, check.status) == ("skipped", "passed"):
                unproven[identity], mattered = (check, result), True
        settled |= found
        for result in tied:
            if not result.partial:
                still_open: set[Identity] = {check[:2] for check in result.checks if not _is_verdict(result, check)}
                still_open -= settled
                mattered |= listed is None or not listed - settled <= still_open
                listed = still_open if listed is None else listed & still_open
        if found or mattered:
            evidence.needed += tied
        if listed is not None and listed <= settled:
            break
    evidence.reports += [report for identity, report in unproven.items() if identity not in settled]
    return evidence


def _last_tries(tied: list[Result]) -> Iterator[tuple[Check, Result]]:
    """Yield a round's checks, except those that the same run later retried on the same batch."""
    tried_at: dict[object, datetime] = {}
    for result in tied:
        for check in result.checks:
            key = result.run, result.batch, check[:2], check.arguments
            if tried_at.get(key, result.time) == result.time:
                yield check, result
                if result.run and result.batch and _is_verdict(result, check):
                    tried_at[key] = result.time
