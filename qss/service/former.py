"""Remember what a job stops reading, for as long as something that it built from that may turn out to be bad.

A table changes with its next build, and a view at once. So all this runs before the new builds are stored.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection

from qss.model.former import FormerFeed, lost_feeds
from qss.model.records import Job
from qss.model.runs import Flows, Run
from qss.scoring.periods import INSTANT
from qss.scoring.sightings import jobs_of
from qss.store import builds, former, results
from qss.store.database import next_revision

LONGEST_UNNOTICED = timedelta(days=31)
"""How long before a check failed its data may have gone bad."""


def lost_by_jobs(db: Connection, changes: Sequence[tuple[Job, Job | None]], now: datetime) -> Iterator[FormerFeed]:
    if not changes or builds.newest_revision(db) is None:
        return
    newest = builds.newest(db, [*{name for old, _ in changes for name in old.outputs}])
    for old, new in changes:
        for name in old.outputs:
            is_table = name in newest and newest[name].kind != "live"
            until = newest[name].finished_at if is_table else (new and new.changed_at) or now
            yield from lost_feeds(old, new, name, until)


def lost_by_runs(db: Connection, job: str, stood: list[Flows], arrived: list[Run]) -> Iterator[FormerFeed]:
    """Among a job's complete runs, in whatever order they came: a failed run has built nothing from what it read."""
    complete = [flows for flows in stood if flows.replaces]
    complete += [Flows(run.flows(), run.column_maps(), True, run.time) for run in arrived if run.replaces_at]
    if len(complete) < 2:
        return
    newest = max(complete, key=lambda flows: flows.time)
    if not (different := [flows for flows in complete if flows.time < newest.time and flows[:2] != newest[:2]]):
        return
    began = min((run.started_at or run.time for run in arrived if run.time == newest.time), default=newest.time)
    known = [*builds.newest(db, [*{name for flows in different for name in flows.inputs}]).values()]
    known += [build for run in arrived for build in run.builds()]
    tables = {one.dataset for one in known} - {one.dataset for one in known if one.kind == "live"}
    standing = jobs_of(job, [newest])
    for flows in different:
        for key, old in jobs_of(job, [flows]).items():
            (output,) = old.outputs
            yield from lost_feeds(old, standing.get(key), output, flows.time if output in tables else began - INSTANT)


def remember(db: Connection, feeds: Iterable[FormerFeed]) -> None:
    if latest := {feed[:-1]: feed for feed in sorted(feeds, key=lambda feed: feed.until)}:
        former.add(db, [*latest.values()])
        next_revision(db, structure=True)


def forget_old(db: Connection, now: datetime) -> None:
    former.forget(db, before=min(now, results.first_unsettled(db) or now) - LONGEST_UNNOTICED)
