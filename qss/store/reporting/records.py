"""The holds, results and scores of a period."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, Text, case, cast, exists, func, or_, select

from qss.documents.period import DomainTrust
from qss.model.records import FAILING, Result
from qss.reporting.caveats import Horizon
from qss.reporting.holds import HoldCause, Reconfiguration, RecordedHold
from qss.store.mesh.result_rows import IS_NEEDED, SELECT, as_result, load
from qss.store.tables import audit, holds, results, score_history, scores, scoring


def holds_since(db: Connection, start: datetime) -> Iterator[RecordedHold]:
    """Those that are open, or ended in the period."""
    query = select(holds).where(holds.c.released_at.is_(None) | (holds.c.released_at >= start))
    for row in db.execute(query.order_by(holds.c.id)):
        causes = [HoldCause(one["cause"], one["code"], (*one["checks"],)) for one in row.reasons if one["cause"]]
        job = row.question.get("inputs_of")
        datasets = (job,) if job else tuple(row.question.get("dataset", ()))
        yield RecordedHold(row.consumer, datasets, bool(job), row.enforced, row.placed_at, row.released_at, causes)


def reconfigurations_since(db: Connection, start: datetime) -> list[Reconfiguration]:
    retired = case((audit.c.action == "retire", audit.c.subject))
    query = select(audit.c.time, retired).where(audit.c.action.in_(["retire", "policy.apply"]), audit.c.time >= start)
    return [Reconfiguration(*row) for row in db.execute(query)]


def failures_since(db: Connection, start: datetime) -> Counter[str]:
    """By name, how many results may have a failed check."""
    return Counter(db.scalars(select(results.c.dataset).where(results.c.time >= start, _mentions(*FAILING))))


def names_not_passing(db: Connection) -> list[str]:
    """The names whose current results may have a check that did not pass."""
    return [*db.scalars(select(results.c.dataset).where(IS_NEEDED, _mentions(*FAILING, "skipped")).distinct())]


def results_since(db: Connection, names: Sequence[str], start: datetime) -> list[Result]:
    return load(db, results.c.dataset.in_(names), results.c.time >= start)


def last_results(db: Connection, names: Sequence[str], received_by: datetime, limit: int) -> Iterator[Result]:
    """Newest first. Each is parsed only when it is reached."""
    query = SELECT.where(results.c.dataset.in_(names), results.c.received_at <= received_by)
    return map(as_result, db.execute(query.order_by(results.c.time.desc(), results.c.serial.desc()).limit(limit)).all())


def trust_since(db: Connection, start: datetime) -> list[DomainTrust]:
    """By their present domain, the datasets that had an own score at that time and have one now."""
    then, change = score_history.alias(), score_history.c
    last_before = (
        select(change.serial)
        .where(change.dataset == scores.c.dataset, change.changed_at <= start)
        .order_by(change.changed_at.desc(), change.serial.desc())
        .limit(1)
        .correlate(scores)
        .scalar_subquery()
    )
    earlier, now = then.c.trust_score, scores.c.trust_score
    query = (
        select(scores.c.domain, func.count(), func.avg(earlier), func.avg(now), func.count().filter(now < earlier))
        .join_from(scores, then, then.c.serial == last_before)
        .where(*(figure.is_not(None) for figure in (scores.c.cqs, then.c.cqs, earlier, now)))
        .group_by(scores.c.domain)
    )
    return [
        DomainTrust(domain=domain, compared=compared, earlier=round(before, 2), now=round(after, 2), fell=fell)
        for domain, compared, before, after, fell in db.execute(query)
    ]


def horizon(db: Connection) -> Horizon:
    first_score = select(score_history.c.changed_at).order_by(score_history.c.serial).limit(1).scalar_subquery()
    last_run = scoring.c.finished_at, scoring.c.pruned_before, scoring.c.thinned_before
    return Horizon(*db.execute(select(first_score, *last_run, exists(select(holds.c.id)))).one())


def _mentions(*statuses: str) -> ColumnElement[bool]:
    """A search of the checks' text, which spares parsing the many results in which all passed."""
    return ~results.c.spotless & or_(*(cast(results.c.checks, Text).like(f'%"{status}"%') for status in statuses))
