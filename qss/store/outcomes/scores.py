"""The scores of the last run, and each change to them."""

from collections.abc import Sequence
from datetime import datetime
from itertools import starmap
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, select, update

from qss.model.records import Score
from qss.store.bulk import append, as_stored, chunks, upserting
from qss.store.tables import score_history, scores, scoring

_COLUMNS = (*Score._fields, "changed_at")
_ALL = select(*(scores.c[name] for name in Score._fields))
_NAMED = _ALL.where(scores.c.dataset.in_(bindparam("names", expanding=True)))
_POSITION = select(select(func.max(score_history.c.serial)).scalar_subquery(), scoring.c.removals)


class Position(NamedTuple):
    """How far the changes to the scores have come."""

    serial: int
    removals: int


def stored(db: Connection, names: Sequence[str] | None = None) -> dict[str, Score]:
    if names is None:
        rows = db.execute(_ALL).all()
    else:
        rows = [row for some in chunks(names) for row in db.execute(_NAMED, {"names": some})]
    return {score.dataset: score for score in starmap(Score, rows)}


def position(db: Connection) -> Position:
    serial, removals = db.execute(_POSITION).one()
    return Position(serial or 0, removals)


def changed_since(db: Connection, earlier: Position, most: int) -> set[str] | None:
    """The datasets whose score has changed, or None if that cannot be told, or there are more changes than `most`."""
    if (current := position(db)).removals != earlier.removals or not 0 <= current.serial - earlier.serial <= most:
        return None
    return set(db.scalars(select(score_history.c.dataset).where(score_history.c.serial > earlier.serial)))


def save(db: Connection, changed: Sequence[Score], gone: Sequence[str], now: datetime) -> None:
    for names in chunks(gone):
        db.execute(delete(scores).where(scores.c.dataset.in_(names)))
    if gone:
        db.execute(update(scoring).values(removals=scoring.c.removals + 1))
    if changed:
        last, time = position(db).serial, as_stored(db, now)
        append(db, score_history, _COLUMNS, ((*score, time) for score in changed))
        just_added = select(*(score_history.c[name] for name in _COLUMNS)).where(score_history.c.serial > last)
        db.execute(upserting(scores, _COLUMNS, db.dialect.name).from_select(_COLUMNS, just_added))
