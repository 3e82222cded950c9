"""Reads old history for thinning, and removes what is chosen. Enough stays to know it if it is sent again."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import starmap
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Text, cast, delete, exists, func, or_, select, tuple_, update

from qss.model.profiles import BY
from qss.model.records import Status
from qss.model.sources.runs import Run
from qss.store import tables as t
from qss.store.bulk import chunks, upsert
from qss.store.sources import runs

NEWEST_SCORE_CHANGE = select(func.max(t.score_history.c.serial)).correlate(None).scalar_subquery()
"""This row is never deleted. SQLite would give its serial again, and scoring runs follow the history by serial."""
PROFILES_KEPT = timedelta(days=400)
"""A series that is judged again has only its stored profiles to learn from, and month ends take a year."""


class OldResult(NamedTuple):
    serial: int
    dataset: str
    suite: str
    partition: str | None
    time: datetime
    run: str | None
    needed: bool


class OldScore(NamedTuple):
    serial: int
    dataset: str
    changed_at: datetime
    status: Status
    trust_score: float | None


def schedule(db: Connection) -> tuple[bool, datetime | None]:
    """Whether this store is thinned by default, and when thinning last began."""
    by_default, last = db.execute(select(t.state.c.thins, select(t.scoring.c.thinned_at).scalar_subquery())).one()
    return by_default, last


def claim(db: Connection, now: datetime, unless_since: datetime) -> bool:
    """Note that thinning begins. Returns False if another process has just done so."""
    due = or_(t.scoring.c.thinned_at.is_(None), t.scoring.c.thinned_at <= unless_since)
    return db.execute(update(t.scoring).where(due).values(thinned_at=now)).rowcount > 0


def old_results(db: Connection, names: Sequence[str], before: datetime) -> list[OldResult]:
    query = select(*(t.results.c[name] for name in OldResult._fields)).where(
        t.results.c.dataset.in_(names), t.results.c.time < before
    )
    return list(starmap(OldResult, db.execute(query.order_by(t.results.c.time, t.results.c.serial))))


def remove_results(db: Connection, serials: Sequence[int], before: datetime) -> int:
    """Replace results by their ids, unless they are evidence again, arrived only lately, or a rename copied them."""
    kept, removed = [t.results.c[column.name] for column in t.thinned_results.c], 0
    # A rename carries over whatever its new name lacks, and a thinned result could never be stored there again.
    copy = t.results.alias()
    is_copied = exists().where(copy.c.id == t.results.c.id, copy.c.dataset != t.results.c.dataset)
    for some in chunks(serials):
        which = t.results.c.serial.in_(some), ~t.results.c.needed, t.results.c.received_at < before, ~is_copied
        gone = db.execute(delete(t.results).where(*which).returning(*kept)).all()
        upsert(db, t.thinned_results, [row._asdict() for row in gone])
        removed += len(gone)
    return removed


def scored_names(db: Connection) -> list[str]:
    return list(db.scalars(select(t.scores.c.dataset)))


def old_scores(db: Connection, names: Sequence[str], before: datetime) -> list[OldScore]:
    history = t.score_history.c
    query = select(*(history[name] for name in OldScore._fields))
    query = query.where(history.dataset.in_(names), history.changed_at < before)
    return list(starmap(OldScore, db.execute(query.order_by(history.dataset, history.changed_at, history.serial))))


def remove_scores(db: Connection, serials: Sequence[int]) -> int:
    older = delete(t.score_history).where(t.score_history.c.serial < NEWEST_SCORE_CHANGE)
    return sum(db.execute(older.where(t.score_history.c.serial.in_(some))).rowcount for some in chunks(serials))


def is_an_old_profile(before: datetime, now: datetime) -> list[ColumnElement[bool]]:
    """A table's days stay, since each run of `--by` sends them all again. So does the newest batch of any series."""
    is_newest = exists().where(*(t.monitors.c[key.name] == key for key in t.profiles.primary_key))
    old = t.profiles.c.time < min(before, now - PROFILES_KEPT), t.profiles.c.received_at < before
    return [*old, ~t.profiles.c.series.startswith(BY), t.profiles.c.accepted.is_(None), ~is_newest]


def remove_profiles(db: Connection, names: Sequence[str], before: datetime, now: datetime) -> int:
    which = t.profiles.c.dataset.in_(names), t.profiles.c.outliers.is_(None), *is_an_old_profile(before, now)
    return db.execute(delete(t.profiles).where(*which)).rowcount


def monitored_names(db: Connection) -> list[str]:
    return list(db.scalars(select(t.monitors.c.dataset).distinct()))


def old_runs(db: Connection, before: datetime, after: tuple[str, str], limit: int) -> list[tuple[str, str]]:
    """The job and id of the next old runs that are not thinned yet."""
    key = t.runs.c.job, t.runs.c.id
    is_whole = cast(t.runs.c.run, Text).not_like('%"thinned":true%')
    query = select(*key).where(tuple_(*key) > after, t.runs.c.time < before, is_whole).order_by(*key).limit(limit)
    return [(job, id_) for job, id_ in db.execute(query)]


def thin_runs(db: Connection, job: str, ids: Sequence[str]) -> int:
    """Thin those of these runs that have ended, and on which no edge rests."""
    cited = {write.run for writes in runs.writes_of(db, job, None).values() for write in writes}
    over = [run for run in runs.of_job(db, job, ids).values() if _is_over(run) and run.id not in cited]
    # Not an update: SQLite would leave each row on its page, and free none.
    db.execute(delete(t.runs).where(t.runs.c.job == job, t.runs.c.id.in_([run.id for run in over])))
    runs.save(db, map(Run.without_lineage, over))
    return len(over)


def _is_over(run: Run) -> bool:
    """Unlike `Run.has_ended`, it is false while a retry is going, whose end need not repeat its inputs."""
    return run.partial or run.tries()[-1].ended_at is not None
