"""A dataset's results, retirements and score changes, as one timeline."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import starmap
from typing import NamedTuple

from pydantic_core import to_json
from sqlalchemy import Connection, func, literal, select, true, union_all

from qss.documents.answers import HistoryEntry, ResultView, RetirementView, ScoreChange
from qss.model.records import Check, Result, Status
from qss.store.bulk import chunks
from qss.store.mesh import results as result_store
from qss.store.prepared import Prepared, among
from qss.store.tables import results, retirements, score_history

Describe = Callable[[Result], ResultView]

# With what tells two entries apart. One retirement, or a renamed table's result, is stored under several names.
_KINDS = {
    "result": (results, results.c.time, [results.c.id]),
    "retirement": (retirements, retirements.c.time, [retirements.c.suite, retirements.c.partition]),
    "score": (score_history, score_history.c.changed_at, [score_history.c.serial]),
}
_IS_ITS_OWN = among(results.c.dataset, "names")
_SPOTLESS = Prepared(select(results.c.time, results.c.suite).where(_IS_ITS_OWN, results.c.spotless))
_IN_ORDER = Prepared(
    select(results.c.id, results.c.serial, results.c.suite, results.c.data_source, results.c.partition)
    .where(_IS_ITS_OWN)
    .order_by(results.c.time, results.c.serial)
)


class PastTrust(NamedTuple):
    time: datetime
    score: float | None
    status: Status


def past_trust(db: Connection, names: Sequence[str]) -> list[PastTrust]:
    """Every stored score, oldest first."""
    change = score_history.c
    query = select(change.changed_at, change.trust_score, change.status).where(change.dataset.in_(names))
    return list(starmap(PastTrust, db.execute(query.order_by(change.changed_at, change.serial))))


def spotless_results(db: Connection, names: Sequence[str]) -> list[tuple[datetime, str]]:
    """The time and suite of each."""
    return _SPOTLESS.rows(db, names=names)


def alike_results(
    db: Connection, names: Sequence[str], by_row_counts: bool, spotless_too: bool
) -> Iterator[tuple[Result, list[datetime]]]:
    """Groups of results that would score the same: one of each, with the times of all. Most repeat an earlier one."""
    width = Check._fields.index("rows_failed" if by_row_counts else "gating") + 1
    query = select(results.c.serial, results.c.time, results.c.suite, results.c.checks)
    query = query.where(results.c.dataset.in_(names), true() if spotless_too else ~results.c.spotless)
    first: dict[bytes, int] = {}
    times = defaultdict(list)
    for serial, time, suite, checks in db.execute(query):
        outcome = to_json([suite, [check[:width] for check in checks]])
        times[first.setdefault(outcome, serial)].append(time)
    for some in chunks([*times]):
        yield from ((result, times[serial]) for serial, result in result_store.by_serials(db, some).items())


def predecessors(db: Connection, names: Sequence[str]) -> dict[str, int]:
    """By a result's id, the serial of the one before it of the same suite, data source and partition."""
    found: dict[str, int] = {}
    last: dict[tuple[str | None, ...], int] = {}
    seen = set()
    for id_, serial, suite, source, partition in _IN_ORDER.rows(db, names=names):
        if id_ not in seen:  # a renamed table's result is stored under two names
            seen.add(id_)
            if before := last.get((suite, source, partition)):
                found[id_] = before
            last[suite, source, partition] = serial
    return found


def timeline(
    db: Connection, names: Sequence[str], kind: str | None, offset: int, limit: int, describe: Describe
) -> tuple[list[HistoryEntry], int]:
    parts = []
    for name, (table, time, same) in _KINDS.items():
        if kind in (None, name):
            part = select(literal(name).label("kind"), time.label("time"), func.max(table.c.serial).label("serial"))
            parts.append(part.where(table.c.dataset.in_(names)).group_by(time, *same))
    events = union_all(*parts).subquery()
    newest_first = select(events).order_by(events.c.time.desc(), events.c.kind.desc(), events.c.serial.desc())
    page = [
        _entry(db, row.kind, row.serial, describe) for row in db.execute(newest_first.offset(offset).limit(limit)).all()
    ]
    return page, db.scalar(select(func.count()).select_from(events)) or 0


def _entry(db: Connection, kind: str, serial: int, describe: Describe) -> HistoryEntry:
    if kind == "result":
        return describe(result_store.by_serial(db, serial))
    table, time, _ = _KINDS[kind]
    row = db.execute(select(table, time.label("at")).where(table.c.serial == serial)).one()
    view = ScoreChange if kind == "score" else RetirementView
    return view.model_validate({**row._asdict(), "time": row.at})
