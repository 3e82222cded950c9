"""A dataset's results, retirements and score changes, as one timeline."""

from collections.abc import Callable, Sequence

from sqlalchemy import Connection, func, literal, select, union_all

from qss.documents.answers import HistoryEntry, ResultView, RetirementView, ScoreChange
from qss.model.records import Result
from qss.store.mesh import results as result_store
from qss.store.tables import results, retirements, score_history

Describe = Callable[[Result], ResultView]

_KINDS = {
    "result": (results, results.c.time),
    "retirement": (retirements, retirements.c.time),
    "score": (score_history, score_history.c.changed_at),
}


def timeline(
    db: Connection, names: Sequence[str], kind: str | None, offset: int, limit: int, describe: Describe
) -> tuple[list[HistoryEntry], int]:
    parts = []
    for name, (table, time) in _KINDS.items():
        if kind in (None, name):
            part = select(literal(name).label("kind"), time.label("time"), func.max(table.c.serial).label("serial"))
            # One retirement is stored under each of the dataset's names.
            same = (time, table.c.suite, table.c.partition) if table is retirements else (time, table.c.serial)
            parts.append(part.where(table.c.dataset.in_(names)).group_by(*same))
    events = union_all(*parts).subquery()
    newest_first = select(events).order_by(events.c.time.desc(), events.c.kind.desc(), events.c.serial.desc())
    page = [
        _entry(db, row.kind, row.serial, describe) for row in db.execute(newest_first.offset(offset).limit(limit)).all()
    ]
    return page, db.scalar(select(func.count()).select_from(events)) or 0


def _entry(db: Connection, kind: str, serial: int, describe: Describe) -> HistoryEntry:
    if kind == "result":
        return describe(result_store.by_serial(db, serial))
    table, time = _KINDS[kind]
    row = db.execute(select(table, time.label("at")).where(table.c.serial == serial)).one()
    view = ScoreChange if kind == "score" else RetirementView
    return view.model_validate({**row._asdict(), "time": row.at})
