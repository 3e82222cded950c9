"""The scores of the last run, and each change to them."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, delete, insert, select, update

from qss.model.records import Score
from qss.store.database import chunks
from qss.store.tables import score_history, scores, state


def stored(db: Connection) -> dict[str, Score]:
    return {row[0]: Score(*row) for row in db.execute(select(*(scores.c[name] for name in Score._fields)))}


def save(db: Connection, changed: Sequence[Score], outdated: Sequence[str], revision: int, now: datetime) -> None:
    """`outdated` names the stored rows that go, whether or not a changed score takes their place."""
    for names in chunks(outdated):
        db.execute(delete(scores).where(scores.c.dataset.in_(names)))
    for some in chunks(changed, 5_000):
        db.execute(insert(scores), [score._asdict() | {"changed_at": now} for score in some])
        just_written = select(scores).where(scores.c.dataset.in_([score.dataset for score in some]))
        db.execute(insert(score_history).from_select(scores.c.keys(), just_written))
    db.execute(update(state).values(scored_revision=revision))
