"""The times during which a dataset holds bad data, given those during which its inputs do."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from qss.model.records import Build

EVER, NEVER = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
INSTANT = timedelta(microseconds=1)
JITTER = 1.25
"""Two schedules whose gaps differ by less than this factor are taken for the same."""
_RECENT = 10

ALWAYS_RUNNING = ("live", "stream")
REPLACES_ROWS = ("copy", "overwrite", "unknown", "live")


class Period(NamedTuple):
    """From `start`, and up to but without `end`."""

    start: datetime
    end: datetime
    vouched_until: datetime = EVER
    """Where nobody knows when the data went bad, the pass before vouches for the builds that began until then."""
    vouched_run: str = ""
    """And for those of its own run."""

    def is_read_by(self, build: Build) -> bool:
        overlaps = self.start <= build.finished_at and build.started_at < self.end
        return overlaps and build.started_at >= self.vouched_until and build.run != self.vouched_run

    def within(self, start: datetime, end: datetime) -> "Period":
        return self._replace(start=max(start, self.start), end=min(end, self.end))


def is_table(builds: Sequence[Build]) -> bool:
    """It keeps what it was built from. A view does not, and one with no known build is taken for a view."""
    return bool(builds) and builds[-1].kind != "live"


def usual_gap(builds: Sequence[Build]) -> timedelta:
    """The median time between the newest few builds, or none if there are not two."""
    gaps = sorted(later.finished_at - earlier.finished_at for earlier, later in pairwise(builds[-_RECENT:]))
    return gaps[len(gaps) // 2] if gaps else timedelta()


def built_from(read: list[Period], builds: Sequence[Build], rows_stay: bool) -> list[Period]:
    """When a dataset holds bad rows: from each build that read some, until another has replaced them."""
    return joined(_each_built_from(read, builds, rows_stay)) if builds else read


def _each_built_from(read: list[Period], builds: Sequence[Build], rows_stay: bool) -> Iterator[Period]:
    followed_at = NEVER
    replaced_at: dict[str | None, datetime] = {None: NEVER}  # by partition; None is the whole dataset
    for at, build in reversed(list(enumerate(builds))):
        if build.kind == "live" or (build.kind == "stream" and not rows_stay):
            yield from (one.within(build.finished_at if at else EVER, followed_at) for one in read)
        elif build.kind == "stream":
            for one in (one.within(build.started_at, NEVER) for one in read if build.started_at < one.end):
                yield one._replace(end=_replaced_after(one.end, builds[at + 1 :]))
        elif starts := [one.start for one in read if one.is_read_by(build)]:
            shown_at = max(build.started_at, min(starts)) if build.kind == "streamed" else build.finished_at
            ends = (replaced_at.get(partition, replaced_at[None]) for partition in build.partitions or ())
            yield Period(shown_at, max(ends, default=replaced_at[None]))
        followed_at = build.finished_at
        if not rows_stay or (build.kind in REPLACES_ROWS and not build.partitions):
            replaced_at = {None: followed_at}
        elif build.kind in REPLACES_ROWS:
            replaced_at |= dict.fromkeys(build.partitions or (), followed_at)


def _replaced_after(time: datetime, builds: Sequence[Build]) -> datetime:
    in_full = (build for build in builds if build.kind in REPLACES_ROWS and not build.partitions)
    return next((build.finished_at for build in in_full if build.started_at >= time), NEVER)


def joined(periods: Iterable[Period]) -> list[Period]:
    """Without overlaps, among those that are vouched for alike."""
    found: list[Period] = []
    for one in sorted((one for one in periods if one.start < one.end), key=lambda one: (one[2:], one)):
        if found and one[2:] == found[-1][2:] and one.start <= found[-1].end:
            found[-1] = found[-1]._replace(end=max(one.end, found[-1].end))
        else:
            found.append(one)
    return found
