"""The record of holds: one row from a question's first `hold` to its next `allow`."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, bindparam, func, insert, select, update

from qss.documents.answers import HoldView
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


def open_holds(db: Connection, keys: Sequence[str]) -> dict[str, HoldView]:
    rows = (dict(zip(holds.c.keys(), row, strict=True)) for row in _KEYED.rows(db, keys=keys))
    return {row["key"]: HoldView.model_validate(row) for row in rows}


def open_questions(db: Connection) -> list[tuple[str, dict[str, Any]]]:
    """The key and question of each open hold."""
    return _QUESTIONS.rows(db)


def changed_since(db: Connection, write: int, but_for: int) -> dict[str, dict[str, Any]]:
    """The questions, by key, whose holds were placed, restated or released by any later write but one."""
    return dict(_CHANGED.rows(db, since=write, but_for=but_for))


def note_write(db: Connection, ids: Sequence[int], write: int) -> None:
    for some in chunks(ids):
        db.execute(update(holds).where(holds.c.id.in_(some)).values(last_write=write))


def open_causes(db: Connection, code: str | None = None) -> set[str]:
    """The datasets that an enforced hold names as a cause: in any reason, or in one with this code."""
    reasons = (
        reason for some in db.scalars(select(holds.c.reasons).where(_IS_OPEN, holds.c.enforced)) for reason in some
    )
    return {reason["cause"] for reason in reasons if reason.get("cause") and code in (None, reason["code"])}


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


def page(db: Connection, released: bool, offset: int, limit: int) -> tuple[list[HoldView], int]:
    which = [] if released else [holds.c.released_at.is_(None)]
    rows = db.execute(select(holds).where(*which).order_by(holds.c.id.desc()).offset(offset).limit(limit))
    items = [_view(row) for row in rows]
    return items, db.scalar(select(func.count()).select_from(holds).where(*which)) or 0


def restate(db: Connection, hold_id: int, hold: HoldView) -> None:
    """Update the question and the reasons of a hold that is still open."""
    values = hold.model_dump(mode="json", include={"question", "reasons"})
    db.execute(update(holds).where(holds.c.id == hold_id).values(**values))


def _view(row: Any) -> HoldView:
    return HoldView.model_validate(row._asdict())
