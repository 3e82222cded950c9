"""The lease on scoring, what the last run left, and the runs that have been asked for."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, insert, or_, select, update

from qss.documents.reports import ScoringJob, ScoringReport
from qss.store.tables import scoring, scoring_jobs


class LastRun(NamedTuple):
    finished_at: datetime | None
    seconds: float | None
    statuses: dict[str, int] | None
    writes_seen: int | None
    quiet_until: datetime | None
    """The time until which another run would find nothing new, unless somebody writes."""
    pruned_at: datetime | None


def lease(db: Connection, holder: str, now: datetime, until: datetime) -> bool:
    free = or_(scoring.c.holder.is_(None), scoring.c.leased_until < now)
    return db.execute(update(scoring).where(free).values(holder=holder, leased_until=until)).rowcount > 0


def renew(db: Connection, holder: str, until: datetime) -> bool:
    """Extend the scoring lease, or return False if it was lost. Nobody can take it until this transaction ends."""
    return db.execute(update(scoring).where(scoring.c.holder == holder).values(leased_until=until)).rowcount > 0


def release(db: Connection, holder: str) -> None:
    db.execute(update(scoring).where(scoring.c.holder == holder).values(holder=None))


def keep_runs_out(db: Connection) -> None:
    """Lock the scoring row, so that no scoring run can commit until this transaction ends."""
    db.execute(select(scoring.c.id).with_for_update())


def last_run(db: Connection) -> LastRun:
    return LastRun(*db.execute(select(*(scoring.c[name] for name in LastRun._fields))).one())


def note(db: Connection, **of_last_run: Any) -> None:
    db.execute(update(scoring).values(**of_last_run))


def note_cutoff(db: Connection, column: Literal["pruned_before", "thinned_before"], time: datetime) -> None:
    """It only moves forward, since a longer setting brings nothing back."""
    cutoff = scoring.c[column]
    db.execute(update(scoring).where(cutoff.is_(None) | (cutoff < time)).values({column: time}))


def add_job(db: Connection, id_: str, pull: bool, now: datetime) -> None:
    db.execute(insert(scoring_jobs).values(id=id_, pull=pull, requested_at=now))


def job(db: Connection, id_: str) -> ScoringJob | None:
    row = db.execute(select(scoring_jobs.c.report).where(scoring_jobs.c.id == id_)).first()
    return None if row is None else ScoringJob(id=id_, state="done" if row.report else "queued", report=row.report)


def open_jobs(db: Connection) -> dict[str, bool]:
    """The ids of the unfinished scoring jobs, each with whether it asks for a pull."""
    waiting = select(scoring_jobs.c.id, scoring_jobs.c.pull).where(scoring_jobs.c.finished_at.is_(None))
    return {row.id: row.pull for row in db.execute(waiting.limit(500))}


def finish_jobs(db: Connection, ids: Sequence[str], report: ScoringReport, now: datetime) -> None:
    unfinished = update(scoring_jobs).where(scoring_jobs.c.id.in_(ids), scoring_jobs.c.finished_at.is_(None))
    db.execute(unfinished.values(finished_at=now, report=report.model_dump(mode="json")))
