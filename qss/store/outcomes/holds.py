"""The record of holds: one row from a question's first `hold` to its next `allow`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, Text, bindparam, case, cast, false, func, insert, or_, select, update

from qss.documents.answers import HoldView
from qss.documents.requests import HoldQuery
from qss.store.bulk import chunks
from qss.store.prepared import Prepared, among
from qss.store.tables import holds

_IS_OPEN = holds.c.released_at.is_(None)
_KEYED = Prepared(select(holds).where(among(holds.c.key, "keys"), _IS_OPEN))
_QUESTIONS = Prepared(select(holds.c.key, holds.c.question).where(_IS_OPEN).order_by(holds.c.id))
_CHANGED = Prepared(
    select(holds.c.key, holds.c.question).where(
        holds.c.last_write > bindparam("since"), holds.c.last_write != bindparam("but_for")
    )
)
_PLACE = insert(holds).returning(holds.c.id, sort_by_parameter_order=True)
_REASONS = Prepared(select(cast(holds.c.reasons, Text)).where(_IS_OPEN, holds.c.enforced))


@dataclass(slots=True)
class _Reason:
    """A reason's code and cause alone, which are parsed faster than the whole."""

    code: str
    cause: str | None = None


_PARSED = TypeAdapter(list[_Reason])


def open_holds(db: Connection, keys: Sequence[str]) -> dict[str, HoldView]:
    rows = (dict(zip(holds.c.keys(), row, strict=True)) for row in _KEYED.rows(db, keys=keys))
    return {row["key"]: HoldView.model_validate(row) for row in rows}


def open_questions(db: Connection) -> list[tuple[str, dict[str, Any]]]:
    """The key and question of each open hold."""
    return _QUESTIONS.rows(db)


def of_consumer(db: Connection, consumer: str | None, ended_since: datetime | None = None) -> dict[str, HoldView]:
    """The open holds of one consumer, or of all, by key. With `ended_since`, also those that have ended since."""
    which = [or_(_IS_OPEN, holds.c.released_at >= ended_since if ended_since else false())]
    which += [] if consumer is None else [holds.c.consumer == consumer]
    return {row.key: _view(row) for row in db.execute(select(holds).where(*which).order_by(holds.c.id))}


def changed_since(db: Connection, write: int, but_for: int) -> dict[str, dict[str, Any]]:
    """The questions, by key, whose holds were placed, restated or released by any later write but one."""
    return dict(_CHANGED.rows(db, since=write, but_for=but_for))


def note_write(db: Connection, ids: Sequence[int], write: int) -> None:
    for some in chunks(ids):
        db.execute(update(holds).where(holds.c.id.in_(some)).values(last_write=write))


def open_causes(db: Connection, code: str | None = None) -> set[str]:
    """The datasets that an enforced hold names as a cause."""
    return set().union(*causes_of_each(db, code))


def causes_of_each(db: Connection, code: str | None = None) -> list[set[str]]:
    """For each open and enforced hold, the datasets that it names as a cause: in any reason, or one with this code."""
    every = map(_PARSED.validate_json, _REASONS.scalars(db))
    return [{one.cause for one in reasons if one.cause and code in (None, one.code)} for reasons in every]


def count_open(db: Connection) -> int:
    return db.scalar(select(func.count()).where(holds.c.released_at.is_(None), holds.c.enforced)) or 0


def place(db: Connection, by_key: Mapping[str, HoldView]) -> None:
    """Store new holds, and give each its id."""
    stored = {"consumer", "datasets", "question", "reasons", "enforced"}
    for some in chunks([*by_key.items()]):
        rows = [
            {"key": key, "placed_at": one.placed_at, **one.model_dump(mode="json", include=stored)} for key, one in some
        ]
        for (_, hold), id_ in zip(some, db.scalars(_PLACE, rows), strict=True):
            hold.id = id_


def release(db: Connection, ids: Sequence[int], now: datetime) -> None:
    for some in chunks(ids):
        db.execute(update(holds).where(holds.c.id.in_(some)).values(released_at=now))


def page(db: Connection, query: HoldQuery, first: Sequence[str] = ()) -> tuple[list[HoldView], int]:
    """The newest first, but for those of the consumers in `first`."""
    which: list[ColumnElement[bool]] = [] if query.released else [_IS_OPEN]
    which += [] if query.consumer is None else [holds.c.consumer == query.consumer]
    # The store writes JSON with no spaces. Reading it as text is the same on both databases, and parses no row.
    which += [cast(holds.c.reasons, Text).contains(f'"incident":{query.incident},')] if query.incident else []
    ahead = [case((func.lower(holds.c.consumer).in_([one.lower() for one in first]), 0), else_=1)] if first else []
    ordered = select(holds).where(*which).order_by(*ahead, holds.c.id.desc())
    items = [_view(row) for row in db.execute(ordered.offset(query.offset).limit(query.limit))]
    return items, db.scalar(select(func.count()).select_from(holds).where(*which)) or 0


def restate(db: Connection, hold_id: int, hold: HoldView) -> None:
    """Update the question and the reasons of a hold that is still open."""
    values = hold.model_dump(mode="json", include={"question", "reasons"})
    db.execute(update(holds).where(holds.c.id == hold_id).values(**values))


def _view(row: Any) -> HoldView:
    return HoldView.model_validate(row._asdict())
