"""Messages that wait to leave, and the state of each destination."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, func, insert, or_, select, update

from qss.documents.reports import DestinationView, MessageView
from qss.model.outbox import Message
from qss.store.bulk import chunks
from qss.store.tables import destinations, outbox

Payload = dict[str, Any]

_MESSAGE = select(*(outbox.c[field.name] for field in fields(Message)))
_AS_READ = (outbox.c.id == bindparam("read_id"), outbox.c.version == bindparam("read_version"))
_NAMED = update(destinations).where(destinations.c.name == bindparam("destination"))
_IS_RESUMED = or_(destinations.c.paused_until.is_(None), destinations.c.paused_until <= bindparam("now"))
_IS_FREE = or_(
    destinations.c.holder.is_(None),
    destinations.c.holder == bindparam("sender"),
    destinations.c.leased_until < bindparam("now"),
)
_LEASE = _NAMED.where(_IS_FREE, _IS_RESUMED).values(holder=bindparam("sender"), leased_until=bindparam("until"))
_RESUME = _NAMED.values(failures=0, error=None, paused_until=None)
_COUNT_DELIVERED = _RESUME.values(delivered=destinations.c.delivered + bindparam("more"))
_REMOVE = delete(outbox).where(*_AS_READ)
_earlier = outbox.alias("earlier")
_IS_BEHIND = exists().where(
    _earlier.c.destination == bindparam("destination"),
    _earlier.c.key == outbox.c.key,
    _earlier.c.id < outbox.c.id,
    ~_earlier.c.dead,
)
_DUE = (
    _MESSAGE.where(outbox.c.destination == bindparam("destination"), outbox.c.dead == False)  # noqa: E712 (uses the index)
    .where(outbox.c.due_at <= bindparam("now"), ~_IS_BEHIND)
    .order_by(outbox.c.id)
    .limit(bindparam("most"))
)


def add(db: Connection, messages: Sequence[Message], now: datetime) -> None:
    if not messages:
        return
    fresh = {"version": 0, "attempts": 0, "written_at": now, "due_at": now, "dead": False}
    rows = [
        {"destination": m.destination, "kind": m.kind, "key": m.key, "payload": m.payload} | fresh for m in messages
    ]
    db.execute(insert(outbox), rows)
    for name, number in Counter(message.destination for message in messages).items():
        if not _update_destination(db, name, written=destinations.c.written + number):
            db.execute(insert(destinations).values(name=name, written=number, delivered=0, failures=0))


def add_or_replace(
    db: Connection,
    destination: str,
    messages: Sequence[Message],
    merge: Callable[[Payload, Payload], Payload],
    now: datetime,
) -> None:
    """Add messages, each replacing an unsent or dead one with its key. `merge` gets the old and new payloads."""
    waiting = {
        row.key: Message(*row)
        for keys in chunks([message.key for message in messages])
        for row in db.execute(_MESSAGE.where(outbox.c.destination == destination, outbox.c.key.in_(keys)))
    }
    add(db, [message for message in messages if message.key not in waiting], now)
    replacements = [
        _as_read(old) | {"payload": merge(old.payload, message.payload), "version": old.version + 1}
        for message in messages
        if (old := waiting.get(message.key))
    ]
    if replacements:
        db.execute(update(outbox).where(*_AS_READ).values(attempts=0, dead=False, due_at=now), replacements)


def pending_keys(db: Connection, destination: str) -> set[str]:
    return set(db.scalars(select(outbox.c.key).where(outbox.c.destination == destination, ~outbox.c.dead)))


def ready_destinations(db: Connection, now: datetime) -> list[str]:
    has_work = exists().where(outbox.c.destination == destinations.c.name, ~outbox.c.dead, outbox.c.due_at <= now)
    return list(db.scalars(select(destinations.c.name).where(has_work, _IS_RESUMED), {"now": now}))


def lease(db: Connection, name: str, holder: str, now: datetime, until: datetime) -> bool:
    """Try to become a destination's only sender, and return whether it worked. That keeps its messages in order."""
    return db.execute(_LEASE, {"destination": name, "sender": holder, "now": now, "until": until}).rowcount > 0


def release(db: Connection, name: str, holder: str) -> None:
    db.execute(
        update(destinations).where(destinations.c.name == name, destinations.c.holder == holder).values(holder=None)
    )


def due(db: Connection, destination: str, now: datetime, limit: int) -> list[Message]:
    """The messages that are due, oldest first. A message waits while an earlier one with its key is retried."""
    return [Message(*row) for row in db.execute(_DUE, {"destination": destination, "now": now, "most": limit})]


def mark_delivered(db: Connection, destination: str, messages: Sequence[Message]) -> None:
    """Delete delivered messages, and end any pause. One that was replaced while it was being sent stays."""
    gone = sum(db.execute(_REMOVE, _as_read(message)).rowcount for message in messages)
    db.execute(_COUNT_DELIVERED, {"destination": destination, "more": gone})


def mark_failed(db: Connection, message: Message, error: str, retry_at: datetime | None) -> None:
    outcome: dict[str, Any] = {"due_at": retry_at} if retry_at else {"dead": True}
    outcome |= {"attempts": message.attempts + 1, "error": error, "payload": message.payload}
    db.execute(update(outbox).where(*_AS_READ).values(**outcome), _as_read(message))


def give_up(db: Connection, destination: str, error: str, due_before: datetime) -> int:
    overdue = (outbox.c.destination == destination, ~outbox.c.dead, outbox.c.due_at < due_before)
    return db.execute(update(outbox).where(*overdue).values(dead=True, error=error)).rowcount


def failures_in_a_row(db: Connection, name: str) -> int:
    return db.scalar(select(destinations.c.failures).where(destinations.c.name == name)) or 0


def pause(db: Connection, name: str, error: str, until: datetime) -> None:
    _update_destination(db, name, failures=destinations.c.failures + 1, error=error, paused_until=until)


def resume(db: Connection, name: str) -> None:
    db.execute(_RESUME, {"destination": name})


def retry(db: Connection, ids: Sequence[int], destination: str | None, now: datetime) -> int:
    which: list[ColumnElement[bool]] = [outbox.c.id.in_(ids)] if ids else []
    which += [outbox.c.destination == destination] if destination else []
    for name in db.scalars(select(outbox.c.destination).where(*which).distinct()).all():
        resume(db, name)
    return db.execute(update(outbox).where(*which).values(dead=False, attempts=0, due_at=now)).rowcount


def totals(db: Connection) -> list[DestinationView]:
    counts = select(outbox.c.destination, outbox.c.dead, func.count()).group_by(outbox.c.destination, outbox.c.dead)
    waiting = {(name, dead): number for name, dead, number in db.execute(counts)}
    return [
        DestinationView.model_validate(
            row._asdict() | {"pending": waiting.get((row.name, False), 0), "dead": waiting.get((row.name, True), 0)}
        )
        for row in db.execute(select(destinations).order_by(destinations.c.name))
    ]


def page(db: Connection, only_dead: bool, offset: int, limit: int) -> tuple[list[MessageView], int]:
    which = [outbox.c.dead] if only_dead else []
    rows = db.execute(select(outbox).where(*which).order_by(outbox.c.id).offset(offset).limit(limit))
    items = [
        MessageView.model_validate(
            row._asdict() | {"about": row.payload.get("name") or row.payload.get("title", row.key)}
        )
        for row in rows
    ]
    return items, db.scalar(select(func.count()).select_from(outbox).where(*which)) or 0


def _as_read(message: Message) -> dict[str, Any]:
    return {"read_id": message.id, "read_version": message.version}


def _update_destination(db: Connection, name: str, **values: Any) -> bool:
    return db.execute(update(destinations).where(destinations.c.name == name).values(**values)).rowcount > 0
