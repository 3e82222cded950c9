"""Deletes old history. Rows that are current, or that a steward's decision cites, are always kept."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, Table, bindparam, delete, exists, func, select, tuple_

from qss.store import tables as t
from qss.store.mesh import decisions as decision_store
from qss.store.mesh import unsettled
from qss.store.mesh.builds import HAS_ENDED, NO_BUILD
from qss.store.mesh.definitions import IS_IN_USE
from qss.store.thinning import NEWEST_SCORE_CHANGE, is_an_old_profile

BATCH = 10_000


def prune_some(db: Connection, before: datetime, now: datetime) -> int:
    """Delete one batch of each kind of old row, so that other writers get a turn. Returns how many rows went."""
    removed = 0
    for table, conditions in _history(db, before, now):
        some = select(*table.primary_key).where(*conditions).limit(BATCH).correlate(None)
        removed += db.execute(delete(table).where(tuple_(*table.primary_key).in_(some))).rowcount
    return removed


def _is_retired(results: Table) -> ColumnElement[bool]:
    """Such a result stays: read from Atlas again, it would count as a new one."""
    return exists().where(t.retirements.c.dataset == results.c.dataset, t.retirements.c.time >= results.c.received_at)


def _history(db: Connection, before: datetime, now: datetime) -> Iterator[tuple[Table, list[ColumnElement[bool]]]]:
    cited = {failing.result for decision in decision_store.every(db) for failing in decision.covers}
    failed = t.results.alias()
    old = [t.results.c.time < before, t.results.c.received_at < before]
    yield (
        t.results,
        [
            *old,
            ~t.results.c.needed,
            ~_is_retired(t.results),
            # The passes before such a failure say since when the data was bad.
            ~exists().where(failed.c.dataset == t.results.c.dataset, failed.c.unsettled),
            t.results.c.id.not_in(bindparam("cited", [*cited], literal_execute=True)),
        ],
    )

    yield t.thinned_results, [t.thinned_results.c.received_at < before, ~_is_retired(t.thinned_results)]

    # The score that a dataset had at `before` stays, since a report compares later ones with it.
    change, next_change = t.score_history.c, t.score_history.alias().c
    is_outdated = ~exists().where(t.scores.c.dataset == change.dataset) | exists().where(
        next_change.dataset == change.dataset, next_change.serial > change.serial, next_change.changed_at < before
    )
    yield t.score_history, [change.changed_at < before, is_outdated, change.serial != NEWEST_SCORE_CHANGE]

    # A group goes whole or not at all. The newest incident stays, so that its number is not given again.
    member = t.incidents.alias()
    stays = (
        member.c.cleared_at.is_(None)
        | (member.c.cleared_at >= before)
        | member.c.id.in_(select(t.decisions.c.incident))
        | (member.c.id == select(func.max(t.incidents.c.id)).correlate(None).scalar_subquery())
    )
    staying = select(func.coalesce(member.c.echo_of, member.c.id)).where(stays)
    yield (
        t.incidents,
        [t.incidents.c.cleared_at < before, func.coalesce(t.incidents.c.echo_of, t.incidents.c.id).not_in(staying)],
    )
    yield t.incident_events, [~exists().where(t.incidents.c.id == t.incident_events.c.incident)]
    yield t.former_echoes, [~exists().where(t.incidents.c.id == t.former_echoes.c.incident)]

    later = t.runs.alias()
    # A job's newest run may still be going, and its end need not repeat its inputs.
    yield t.runs, [t.runs.c.time < before, exists().where(later.c.job == t.runs.c.job, later.c.time > t.runs.c.time)]

    newer = t.builds.alias()
    first_failure = unsettled.first_failure_time(db) or before
    rebuilt = exists().where(
        newer.c.dataset == t.builds.c.dataset,
        newer.c.kind.not_in(NO_BUILD),
        newer.c.finished_at > t.builds.c.finished_at,
        newer.c.finished_at < min(before, first_failure),
    )
    yield t.builds, [rebuilt, (t.builds.c.kind != "failed") | HAS_ENDED]

    # The version that was current at `before` stays, since the next one is compared with it.
    versions, following = t.definitions.c, t.definitions.alias().c
    is_replaced = exists().where(
        following.dataset == versions.dataset,
        following.kind == versions.kind,
        following.first_at > versions.last_at,
        following.first_at < before,
    )
    yield t.definitions, [versions.last_at < before, is_replaced]
    yield t.outlines, [t.outlines.c.stored_at < before, ~IS_IN_USE]

    yield t.profiles, is_an_old_profile(before, now)
    yield t.holds, [t.holds.c.released_at < before]
    yield t.scoring_jobs, [t.scoring_jobs.c.finished_at < before]
    yield t.validations, [t.validations.c.deadline < before]
    yield t.unread_messages, [t.unread_messages.c.time < before]
