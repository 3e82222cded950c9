"""The scores of the last run, and each change to them."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, delete, insert, select, update

from qss.model.records import Score
from qss.store.database import chunks
from qss.store.tables import score_history, scores, state


def stored(db: Connection) -> dict[str, Score]:
    return {row[0]: Score(*row) for row in db.execute(select(*(scores.c[name] for name in Score._fields)))}


def save(db: Connection, changed: Sequence[Score], gone: Sequence[str], revision: int, now: datetime) -> None:
    for some in chunks([*gone, *(score.dataset for score in changed)]):
        db.execute(delete(scores).where(scores.c.dataset.in_(some)))
    for batch in chunks(changed, 10_000):
        rows = [score._asdict() | {"changed_at": now} for score in batch]
        db.execute(insert(scores), rows)
        db.execute(insert(score_history), rows)
    db.execute(update(state).values(scored_revision=revision))
