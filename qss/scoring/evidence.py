"""Which of a dataset's results speak for each check now."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from qss.model.records import Check, Result, Retirement

Identity = tuple[object, ...]
"""A check's name and columns; with its arguments too, for a verdict that speaks for just those."""


@dataclass
class Evidence:
    reports: list[tuple[Check, Result]] = field(default_factory=list)
    """A check appears once for each partition and batch that speaks for it."""
    needed: list[Result] = field(default_factory=list)
    """The results that matter. The others never will again, whatever arrives later."""

    def extend(self, other: "Evidence") -> None:
        self.reports += other.reports
        self.needed += other.needed


def current_evidence(results: Sequence[Result], retirements: Sequence[Retirement], window: timedelta) -> Evidence:
    if len(results) == 1 and not retirements:  # most datasets, so it sets the speed of a scoring run
        return Evidence([(check, results[0]) for check in results[0].checks], list(results))

    suites: dict[str, dict[str | None, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        if not any(retirement.covers(result) for retirement in retirements):
            suites[result.suite][result.partition].append(result)

    evidence = Evidence()
    for partitions in suites.values():
        # The window ends at a result, not at the present, so a suite that stops running keeps its score.
        newest = {name: max(result.time for result in results) for name, results in partitions.items()}
        of_all = max(newest.values())
        of_partitions = max((time for name, time in newest.items() if name is not None), default=None)
        for name, results in partitions.items():
            end = of_partitions if name is None else of_all
            oldest = end and end - window
            _read_back((tied for time, tied in _rounds(results) if oldest is None or time >= oldest), evidence)
    return evidence


def _rounds(results: list[Result]) -> list[tuple[datetime, list[Result]]]:
    """Results that speak with one voice, newest first: those of one time, and the batches of one run."""
    run_ends: dict[str | None, datetime] = {}
    last_tries: dict[tuple[str | None, str | None], datetime] = {}
    results = sorted(results, key=lambda result: (result.time, result.id))
    for result in results:
        if result.run:
            run_ends[result.run] = result.time
            if result.batch and not result.partial and all(check.status != "skipped" for check in result.checks):
                last_tries[result.run, result.batch] = result.time

    rounds = defaultdict(list)
    for result in reversed(results):
        if result.time >= last_tries.get((result.run, result.batch), result.time):
            rounds[run_ends.get(result.run, result.time)].append(result)
    return sorted(rounds.items(), reverse=True)


def _read_back(rounds: Iterator[list[Result]], evidence: Evidence) -> None:
    """Go back in time until every check that is still listed has its newest verdict."""
    settled: set[Identity] = set()
    listed: set[Identity] | None = None  # by every full result so far; None before the first
    skipped: dict[Identity, tuple[Check, Result]] = {}
    for age, tied in enumerate(rounds):
        found: set[Identity] = set()
        mattered = age == 0  # the newest ends the partition window, whatever it says
        for result in tied:
            for check in result.checks:
                identity = check[:2]
                exact = (*identity, check.arguments)
                if identity in settled or exact in settled or (listed is not None and identity not in listed):
                    continue
                if check.status != "skipped":
                    evidence.reports.append((check, result))
                    # In part of a suite, one of two twins goes by the name that the other has in the whole.
                    found.add(exact if result.partial and check.arguments else identity)
                elif identity not in skipped:
                    skipped[identity], mattered = (check, result), True
        settled |= found
        for result in tied:
            if not result.partial:
                still_open: set[Identity] = {check[:2] for check in result.checks if check.status == "skipped"}
                still_open -= settled
                mattered |= listed is None or not listed - settled <= still_open
                listed = still_open if listed is None else listed & still_open
        if found or mattered:
            evidence.needed += tied
        if listed is not None and listed <= settled:
            break
    evidence.reports += [report for identity, report in skipped.items() if identity not in settled]
