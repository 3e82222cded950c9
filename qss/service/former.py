"""Remember what a job stops reading, for as long as something that it built from that may turn out to be bad."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection

from qss.model.records import FormerFeed, Job
from qss.scoring.former import lost_feeds
from qss.store import builds, former, results
from qss.store.database import next_revision

LONGEST_UNNOTICED = timedelta(days=31)
"""How long before a check failed its data may have gone bad."""


def lost_by(db: Connection, changes: Sequence[tuple[Job, Job | None]], now: datetime) -> Iterator[FormerFeed]:
    """Call it before the new versions' builds are stored. A table changes with its next build, and a view at once."""
    if not changes or builds.newest_revision(db) is None:
        return
    newest = builds.newest(db, [*{name for old, _ in changes for name in old.outputs}])
    for old, new in changes:
        for name in old.outputs:
            is_table = name in newest and newest[name].kind != "live"
            until = newest[name].finished_at if is_table else (new and new.changed_at) or now
            yield from lost_feeds(old, new, name, until)


def remember(db: Connection, feeds: Iterable[FormerFeed]) -> None:
    if latest := {feed[:-1]: feed for feed in sorted(feeds, key=lambda feed: feed.until)}:
        former.add(db, [*latest.values()])
        next_revision(db, structure=True)


def forget_old(db: Connection, now: datetime) -> None:
    former.forget(db, before=min(now, results.first_unsettled(db) or now) - LONGEST_UNNOTICED)
