"""Follows one series from batch to batch: each is judged by those before it, and then learned from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from math import isclose
from typing import NamedTuple

from qss.model.profiles import Measure, Metric, Outlier, Profile, is_measured
from qss.monitors.arrivals import Arrivals, Due
from qss.monitors.history import History
from qss.monitors.judging import judge

_SCHEMA_CHANGE_STANDS = timedelta(hours=20)
"""Until a nightly job's next run."""
_A_MOMENT = timedelta(milliseconds=1)
_SAME_WITHIN = 0.1
"""A batch that is profiled again stays accepted while its value is this close to the one that the steward saw."""


class Acceptance(NamedTuple):
    """A steward's "this is normal". For `lateness` it is on the batch before the one that is late."""

    metric: Metric
    column: str | None
    value: float
    decision: int

    def covers(self, outlier: Outlier) -> bool:
        is_same = (self.metric, self.column) == outlier.measure and self.metric != "lateness"
        return is_same and isclose(self.value, outlier.value, rel_tol=_SAME_WITHIN)


class Batch(NamedTuple):
    """A profile, with what was found in it and what stewards have said of that."""

    profile: Profile
    outliers: Sequence[Outlier] = ()
    accepted: Sequence[Acceptance] = ()

    def accepts(self, outlier: Outlier) -> bool:
        return any(one.covers(outlier) for one in self.accepted)

    @property
    def standing(self) -> list[Outlier]:
        """The outliers that nobody has accepted. That it came late is over, now that it is here."""
        return [one for one in self.outliers if one.metric != "lateness" and not self.accepts(one)]

    @property
    def accepted_measures(self) -> list[Measure]:
        return [one.measure for one in self.outliers if self.accepts(one)]


class Finding(NamedTuple):
    """A batch that has outliers, without its numbers."""

    dataset: str
    series: str
    time: datetime
    outliers: list[Outlier]
    accepted: list[Acceptance]


class Monitor(NamedTuple):
    """How a series stands after its newest batch."""

    dataset: str
    series: str
    time: datetime
    received_at: datetime
    is_arrival: bool
    learning: bool
    outliers: Sequence[Outlier]
    """Those that nobody has accepted."""
    due: Due | None
    passed_at: datetime | None = None
    failed_at: datetime | None = None
    """While its batch has outliers: when it last had none, and when it first had some."""

    @property
    def seen_at(self) -> datetime:
        """When the table was as its newest profile says. A day's rows may have changed long after that day."""
        return self.received_at if is_measured(self.series) else self.time

    def after(self, before: "Monitor | None") -> "Monitor":
        """It, with the times of its outliers carried on from how the series stood before."""
        if before and before.failed_at:
            is_same_batch = (before.time, before.seen_at) == (self.time, self.seen_at)  # an acceptance can be revoked
            if is_same_batch or (before.outliers and self.outliers):
                return self._replace(passed_at=before.passed_at, failed_at=before.failed_at)
        if not self.outliers:
            return self
        passed_at = before.seen_at if before and before.seen_at < self.seen_at else self.time
        return self._replace(passed_at=passed_at, failed_at=self.seen_at)

    def ended_by(self, after: "Monitor") -> list["EndedOutlier"]:
        """Its outliers that a later profile lacks, at any sensitivity. An acceptance is no later profile."""
        if not (self.passed_at and self.failed_at) or after.seen_at <= self.seen_at:
            return []
        times = self.passed_at, self.failed_at, self.seen_at, after.seen_at
        still = {(one.measure, level) for one in after.outliers for level in one.bands}
        gone = (one for one in self.outliers if any((one.measure, level) not in still for level in one.bands))
        return [EndedOutlier(self.dataset, self.series, self.time, one, *times, after.received_at) for one in gone]

    def lateness_ended_by(self, batch: Batch) -> list["EndedOutlier"]:
        """If the next batch has come late. What was built around the usual time, and until then, read old data."""
        late = [one for one in batch.outliers if one.metric == "lateness"]
        if not (late and self.due):
            return []
        came_at, usual_at = batch.profile.time, datetime.fromtimestamp(self.due.usual_at, UTC)
        times = usual_at - (usual_at - self.time) / 4, usual_at, usual_at, came_at - _A_MOMENT
        return [EndedOutlier(self.dataset, self.series, usual_at, late[0], *times, batch.profile.received_at)]

    @property
    def anomalous_from(self) -> float | None:
        """From when it has an anomaly under some policy, unless another batch comes. In epoch seconds."""
        return 0 if self.outliers else self.due and self.due.late_at("high").timestamp()


class EndedOutlier(NamedTuple):
    """An outlier that stood until a normal batch came. The times are those of `Monitor.seen_at`."""

    dataset: str
    series: str
    time: datetime
    outlier: Outlier
    passed_at: datetime
    failed_at: datetime
    last_at: datetime
    mended_at: datetime
    received_at: datetime


@dataclass
class Learner:
    """What a series has taught so far."""

    history: History = field(default_factory=History)
    arrivals: Arrivals = field(default_factory=Arrivals)
    due: Due | None = None
    standing: Sequence[Outlier] = ()
    """The last batch's outliers that nobody has accepted."""

    def recall(self, earlier: Sequence[Batch]) -> None:
        """Learn again from batches that have been judged, oldest first."""
        for batch in earlier:
            self.learn(batch)
        if earlier:
            self.due, self.standing = self._due_after(earlier[-1]), earlier[-1].standing

    def follow(self, batch: Batch) -> tuple[Batch, Monitor]:
        """Judge the next batch, and learn from it."""
        profile = batch.profile
        outliers, learning = judge(self.history, profile)
        outliers += [one for one in self.standing if _says_nothing_of(profile, one.measure)]
        outliers += self._recent_schema_changes(profile)
        came_late = self.due and self.due.outlier(profile.time)
        batch = batch._replace(outliers=[*outliers, *filter(None, [came_late])])
        self.learn(batch)
        self.due, self.standing = self._due_after(batch), batch.standing
        newest = profile.dataset, profile.series, profile.time, profile.received_at, profile.is_arrival
        return batch, Monitor(*newest, learning, self.standing, self.due)

    def _recent_schema_changes(self, profile: Profile) -> Iterator[Outlier]:
        """Those that this batch leaves as they are. Several tools may report one write, moments apart."""
        known = self.history.schema
        for one in self.standing if profile.schema is not None else ():
            if one.metric == "schema" and known.is_unchanged(one.column, profile):
                found_at = one.found_at or known.time or 0
                if profile.time.timestamp() - found_at < _SCHEMA_CHANGE_STANDS.total_seconds():
                    yield one._replace(found_at=found_at)

    def learn(self, batch: Batch) -> None:
        """Add a batch that has been judged to the history."""
        its_own = [one for one in batch.outliers if one.metric != "lateness" and not one.found_at]
        self.history.add(batch.profile, its_own, batch.accepted_measures)
        if batch.profile.is_arrival:
            self.arrivals.add(batch.profile)

    def _due_after(self, batch: Batch) -> Due | None:
        is_excused = any(one.metric == "lateness" for one in batch.accepted)
        return self.arrivals.due() if batch.profile.is_arrival and not is_excused else None


def _says_nothing_of(profile: Profile, measure: Measure) -> bool:
    """Whether a batch was not measured in this respect, so that it cannot end an outlier."""
    metric, column = measure
    if metric == "schema":
        return profile.schema is None
    if metric == "duration" or profile.table.get("rows") == 0:  # neither leaves bad rows in this batch
        return False
    if column is None:
        return metric not in profile.table
    return not profile.columns.get(column) and (profile.schema is None or column in profile.schema)


def stepped(before: Monitor | None, judged: Sequence[Monitor]) -> tuple[Monitor, list[EndedOutlier]]:
    """How a series stands after these batches, and the outliers that ended on the way.

    Of the batches that were seen at one moment, only the newest was ever the table's state.
    """
    states = {one.seen_at: one for one in judged if before is None or one.time >= before.time}
    ended: list[EndedOutlier] = []
    for state in states.values():
        ended += before.ended_by(state) if before else ()
        before = state.after(before)
    assert before
    return before, ended
