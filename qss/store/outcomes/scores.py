"""The scores of the last run, and each change to them."""

from collections.abc import Sequence
from datetime import datetime
from itertools import starmap

from sqlalchemy import Connection, delete, func, select

from qss.model.records import Score
from qss.store.bulk import append, as_stored, chunks, upserting
from qss.store.tables import score_history, scores

_COLUMNS = (*Score._fields, "changed_at")


def stored(db: Connection) -> dict[str, Score]:
    rows = db.execute(select(*(scores.c[name] for name in Score._fields))).all()
    return {score.dataset: score for score in starmap(Score, rows)}


def save(db: Connection, changed: Sequence[Score], gone: Sequence[str], now: datetime) -> None:
    for names in chunks(gone):
        db.execute(delete(scores).where(scores.c.dataset.in_(names)))
    if changed:
        last, time = db.scalar(select(func.max(score_history.c.serial))) or 0, as_stored(db, now)
        append(db, score_history, _COLUMNS, ((*score, time) for score in changed))
        just_added = select(*(score_history.c[name] for name in _COLUMNS)).where(score_history.c.serial > last)
        db.execute(upserting(scores, _COLUMNS, db.dialect.name).from_select(_COLUMNS, just_added))
