"""From when to when a dataset's data was bad."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import chain
from typing import NamedTuple, Self

from qss.checks.judging import CurrentCheck
from qss.lineage.builds import ALWAYS_RUNNING, EVER, NEVER, Period, built_from
from qss.model.decisions import Decision
from qss.model.records import FAILING, Build, Result

_UNPUBLISHED = ("pre_stage", "post_stage")
VOUCHED_SHARE = 0.1
"""Of the time from a pass to the next failure. A pipeline that builds right after its check read what was checked."""
_CLOCK_NOISE = timedelta(seconds=3)
"""The clocks of a check and a build can differ by this much, so a shorter share vouches for nothing."""


class Pass(NamedTuple):
    time: datetime
    run: str | None = None


class FailureWindow(NamedTuple):
    """One check's unbroken run of failures, by the checks' own times."""

    last: CurrentCheck
    passed: Pass | None
    """When this check last passed. Data written later may be bad."""
    failed_at: datetime
    only_errored: bool
    """It never got as far as finding a bad row."""
    mended_at: datetime | None = None
    vouched_share: float = VOUCHED_SHARE
    accepted_until: datetime = EVER
    """What was built from it until then counts as sound, by a steward's decision."""

    def after(self, decisions: Iterable[Decision]) -> Self:
        """The window as overrides and closes leave it. An override with an expiry also covers later results."""
        last, ends = self.last, [EVER]
        for one in decisions:
            is_named = any((named.check, named.result) == (last.identity, last.result) for named in one.covers)
            if is_named or (
                one.time <= last.time and one.stands(last.time) and one.excuses(last.identity, last.result)
            ):
                ends.append(one.expires_at or NEVER)
        return self._replace(accepted_until=max(ends))

    @property
    def passed_at(self) -> datetime:
        return self.passed.time if self.passed else EVER

    @property
    def is_late_data(self) -> bool:
        return self.last.check.dimension == "timeliness"

    @property
    def needs_full_rebuild(self) -> bool:
        """Whether only a full rebuild cleans this failure. Any build cures late data, and what blocks nothing."""
        return self.last.blocks and not self.is_late_data

    def periods(self, builds: Sequence[Build]) -> list[Period]:
        """When the dataset held the bad data, given its own builds."""
        if self.mended_at and self.only_errored and not self._built_during(builds):
            return []  # the pass was on the very data that could not be checked
        if self.last.check.concerns == "inputs":
            return built_from([self._period([]).within(self.accepted_until, NEVER)], builds, self.needs_full_rebuild)
        is_built = bool(builds) and builds[-1].kind not in ALWAYS_RUNNING
        built_at = [one.finished_at for one in builds if is_built and one.kind not in ALWAYS_RUNNING]
        return [self._period(built_at).within(self.accepted_until, NEVER)]

    def _period(self, built_at: list[datetime]) -> Period:
        """The period that these build times give. A table goes bad, and good again, when it is built."""
        end = NEVER
        if self.mended_at:
            end = max((time for time in built_at if self.last.time < time <= self.mended_at), default=self.mended_at)
        if self.passed is None:
            return Period(EVER, end)
        if unchecked := [time for time in built_at if self.passed.time < time <= self.failed_at]:
            return Period(min(unchecked), end)
        vouched = (self.failed_at - self.passed.time) * self.vouched_share
        vouched_until = self.passed.time + vouched if vouched > _CLOCK_NOISE else EVER
        return Period(self.passed.time, end, vouched_until, self.passed.run or "")

    def _built_during(self, builds: Sequence[Build]) -> bool:
        return any(self.failed_at < build.finished_at <= (self.mended_at or NEVER) for build in builds)


def windows_in(
    history: Iterable[tuple[Result, list[CurrentCheck]]], current: Iterable[CurrentCheck]
) -> list[FailureWindow]:
    """The windows in a dataset's judged results, oldest first: those that have ended, and those of `current`."""
    timeline = _Timeline()
    for result, checks in history:
        timeline.add(result, checks)
    standing = set(map(_key, current))
    going_on = [window for key, (window, _) in timeline.running.items() if key in standing]
    return [*timeline.ended, *going_on]


class _Timeline:
    def __init__(self) -> None:
        self.running: dict[tuple[object, ...], tuple[FailureWindow, Result]] = {}
        self.ended: list[FailureWindow] = []
        self._passes: dict[object, dict[str | None, Pass]] = defaultdict(dict)
        """By check, and by check and partition; then by data source."""

    def add(self, result: Result, checks: list[CurrentCheck]) -> None:
        failures = [one for one in checks if one.check.status in FAILING and one.counts]
        listed = {one.identity: one for one in checks}
        for key, (window, failed) in list(self.running.items()):
            again = listed.get(window.last.identity)
            if _is_later_try(result, failed) and (_ends(window, again, result) if again else not result.partial):
                del self.running[key]
                if again:
                    self.ended.append(window._replace(mended_at=again.time))
                else:
                    self._drop(window, result, checks, failures)
        for one in failures:
            window = self.running[_key(one)][0] if _key(one) in self.running else self._begin(one, result)
            only_errored = window.only_errored and one.check.status == "errored"
            self.running[_key(one)] = window._replace(last=one, only_errored=only_errored), result
        proven = [one for one in checks if result.proves(one.check)]
        for one in proven:
            for of in (one.identity, _key(one)[:2]):
                self._passes[of][result.data_source] = Pass(one.time, result.run)

    def _begin(self, failure: CurrentCheck, result: Result) -> FailureWindow:
        of_partition, of_any = (self._last_pass(of, result) for of in (_key(failure)[:2], failure.identity))
        passed = Pass(failure.time) if result.stage in _UNPUBLISHED else of_partition or of_any
        return FailureWindow(failure, passed, failure.time, only_errored=True)

    def _drop(
        self, window: FailureWindow, result: Result, checks: list[CurrentCheck], failures: list[CurrentCheck]
    ) -> None:
        """A suite no longer lists a failing check: it has a new name, another has replaced it, or it is retired."""
        old = window.last.check
        new = [one for one in failures if _key(one) not in self.running and not self._passes[one.identity]]
        on_its_columns = (one for one in new if one.check.columns == old.columns)
        of_its_type = (one for one in new if old.type and one.check.type == old.type)
        if heir := next(chain(on_its_columns, of_its_type), None):
            self.running[_key(heir)] = window, result
        elif any(one.check.status != "skipped" for one in checks):
            self.ended.append(window._replace(mended_at=result.time))

    def _last_pass(self, of: object, failure: Result) -> Pass | None:
        same = (one for source, one in self._passes[of].items() if _may_be_same(source, failure.data_source))
        return max(same, key=lambda one: one.time, default=None)


def _key(current: CurrentCheck) -> tuple[object, ...]:
    return current.identity, current.partition, current.data_source


def _ends(window: FailureWindow, again: CurrentCheck, result: Result) -> bool:
    """Whether a check's next outcome ends its window: a real pass, or a blocking failure turned warning."""
    return result.proves(again.check) or (window.last.blocks and again.failing and not again.blocks)


def _is_later_try(result: Result, failed: Result) -> bool:
    another_batch = result.run and result.run == failed.run and result.batch != failed.batch
    same_data = (result.suite, result.partition) == (failed.suite, failed.partition) and not another_batch
    return same_data and _may_be_same(result.data_source, failed.data_source) and result.time > failed.time


def _may_be_same(one: str | None, other: str | None) -> bool:
    return one == other or None in (one, other)
