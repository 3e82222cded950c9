"""Which versions of a dataset came between a symptom's last absence and its first sight."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from qss.checks.windows import VOUCHED_SHARE
from qss.lineage.builds import ALWAYS_RUNNING, JITTER, NEVER, usual_gap
from qss.model.records import Build

_WEEK = timedelta(weeks=1)
_LEAST_PATIENCE = timedelta(hours=1)
"""How long after it was read a dataset with no known builds is, at least, taken to be the same."""


class Reads(NamedTuple):
    """Two moments at which a dataset was read."""

    good_at: datetime
    """What was read then gave no symptom."""
    bad_at: datetime


class Versions(NamedTuple):
    """The times by which to sort what was seen of a dataset."""

    since: datetime
    """What was first seen after this is news."""
    read_from: datetime
    read_until: datetime
    """What was seen between these two is of the version that gave the symptom."""
    inputs: Reads
    """When its own inputs were read for the good version, and for the bad."""
    built_at: datetime | None = None
    """When the version that gave the symptom was built, if that is known."""
    is_unchanged: bool = False
    """Whether it was not built between the two reads."""
    is_missing: bool = False
    """Whether it usually would have been."""

    @property
    def profiled_from(self) -> datetime:
        """As `read_from`, for profiles. With no builds to go by, one that follows a good run is of that run's data."""
        good_at, bad_at = self.inputs
        return self.read_from if self.built_at else good_at + (bad_at - good_at) / 2


def versions(reads: Reads, builds: Sequence[Build]) -> Versions:
    """By a table's builds, oldest first. A view, or a table whose builds are not reported, goes by the clock."""
    good_at, bad_at = reads
    before = [one for one in builds if one.finished_at <= good_at]
    between = [one for one in builds if good_at < one.finished_at <= bad_at]
    if not (between or before[1:]) or builds[-1].kind in ALWAYS_RUNNING:
        gap = bad_at - good_at
        return Versions(good_at, good_at + gap * VOUCHED_SHARE, bad_at + max(gap / 2, _LEAST_PATIENCE), reads)
    read = (between or before)[-1]
    replaced_at = min((one.finished_at for one in builds if one.finished_at > bad_at), default=NEVER)
    if not between:
        is_due = _was_due(reads, before)
        return Versions(good_at, read.started_at, replaced_at, reads, read.finished_at, True, is_due)
    inputs = Reads(before[-1].finished_at if before else good_at, read.finished_at)
    return Versions(between[0].started_at, read.started_at, replaced_at, inputs, read.finished_at)


def _was_due(reads: Reads, builds: Sequence[Build]) -> bool:
    """Whether it is built as often as it is read, and was so on that day of the last week."""
    if usual_gap(builds) > (reads.bad_at - reads.good_at) * JITTER:
        return False
    start, end = reads.good_at - _WEEK, reads.bad_at - _WEEK
    return builds[0].finished_at > start or any(start < one.finished_at <= end for one in builds)
