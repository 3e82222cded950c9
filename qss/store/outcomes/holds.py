"""The record of holds: one row from a question's first `hold` to its next `allow`."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, func, insert, select, update

from qss.documents.answers import HoldView
from qss.store.tables import holds


def open_hold(db: Connection, key: str) -> HoldView | None:
    row = db.execute(select(holds).where(holds.c.key == key, holds.c.released_at.is_(None))).first()
    return None if row is None else _view(row)


def all_open(db: Connection) -> dict[str, HoldView]:
    return {row.key: _view(row) for row in db.execute(select(holds).where(holds.c.released_at.is_(None)))}


def count_open(db: Connection) -> int:
    return db.scalar(select(func.count()).where(holds.c.released_at.is_(None), holds.c.enforced)) or 0


def place(db: Connection, key: str, hold: HoldView) -> int:
    values = hold.model_dump(mode="json", include={"consumer", "datasets", "question", "reasons", "enforced"})
    return int(
        db.scalars(insert(holds).values(key=key, placed_at=hold.placed_at, **values).returning(holds.c.id)).one()
    )


def release(db: Connection, hold_id: int, now: datetime) -> None:
    db.execute(update(holds).where(holds.c.id == hold_id).values(released_at=now))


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
