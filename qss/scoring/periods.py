"""The times during which a dataset holds bad data, given those during which its inputs do."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from qss.model.records import Build

EVER, NEVER = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
INSTANT = timedelta(microseconds=1)

Period = tuple[datetime, datetime]
"""From, and up to but without."""


def is_table(builds: Sequence[Build]) -> bool:
    """It keeps what it was built from. A view does not, and one with no known build is taken for a view."""
    return bool(builds) and builds[-1].kind != "live"


def built_from(read: list[Period], builds: Sequence[Build], rows_stay: bool) -> list[Period]:
    """What a build read stays until another has replaced it."""
    if not builds:
        return read
    periods, followed_at, replaced_at = [], NEVER, NEVER
    for build in reversed(builds):
        if build.kind == "live":
            since = EVER if build is builds[0] else build.finished_at
            periods += [(max(start, since), min(end, followed_at)) for start, end in read]
        elif any(start <= build.finished_at and build.started_at < end for start, end in read):
            periods.append((build.finished_at, replaced_at))
        followed_at = build.finished_at
        if build.kind != "increment" or not rows_stay:
            replaced_at = followed_at
    return joined((start, end) for start, end in periods if start < end)


def joined(periods: Iterable[Period]) -> list[Period]:
    found: list[Period] = []
    for start, end in sorted(periods):
        if found and start <= found[-1][1]:
            found[-1] = found[-1][0], max(end, found[-1][1])
        else:
            found.append((start, end))
    return found
