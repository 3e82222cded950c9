"""Copies what is stored under some tables' names to their new names."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Table,
    Text,
    bindparam,
    case,
    delete,
    exists,
    false,
    insert,
    literal,
    select,
    true,
    update,
)

from qss.model.records import Check
from qss.store import tables as t
from qss.store.bulk import chunks
from qss.store.mesh.result_rows import SELECT, as_arrays, as_result

Moves = Sequence[tuple[str, str]]
"""Pairs of an old name and a new one. A new name may have several old ones."""

_OLD, _NEW, _READ = (bindparam(f"{which}_name", type_=Text) for which in ("old", "new", "read"))
_ASIDE = "(moving) "
_OF_THE_MODEL = (t.first_passes, t.profiles, t.monitors, t.ended_anomalies, t.definitions, t.outlines)
_SAME_ROW = {t.results: ("id",), t.ended_anomalies: ("series", "time")}


class Mover:
    """All moves happen at once, so names can swap. The rows stay under the old name too, unless that is `taken`."""

    def __init__(self, db: Connection, moves: Moves, taken: Collection[str], revision: int) -> None:
        self._db, self._moves, self._taken, self._revision = db, moves, taken, revision

    def builds(self, keeping_rows: Collection[str]) -> None:
        """A table keeps its own builds, whichever model has it. Those that are `keeping_rows` were there before, so no
        build of another table has replaced their rows."""
        replaces = (t.builds.c.kind == "copy") | (t.builds.c.kind == "unknown")
        stays_bad = _NEW.in_([*keeping_rows]) & replaces if keeping_rows else false()
        self._move(t.builds, true(), kind=case((stays_bad, "increment"), else_=t.builds.c.kind))

    def profiles_and_definitions(self) -> None:
        for table in _OF_THE_MODEL:
            self._move(table, false())

    def results(self, suite: str) -> None:
        """Those that are not retired. Under a name that is taken, only other suites' stay."""
        retired, results = t.retirements.c, t.results.c
        is_retired = exists().where(
            retired.dataset == _OLD,
            retired.time >= results.received_at,
            retired.suite.is_(None) | (retired.suite == results.suite),
            retired.partition.is_(None) | (retired.partition == results.partition),
        )
        self._move(t.results, results.suite != suite, ~is_retired)

    def scores(self) -> None:
        """Their history is moved and not copied, since its serial numbers tell scoring runs what has changed."""
        self._rename(t.score_history, [(old, _ASIDE + new) for old, new in self._moves])
        self._rename(t.score_history, [(_ASIDE + new, new) for _, new in self._moves])
        self._copy(t.scores, [(old, new, old) for old, new in self._moves], true(), {})

    def _move(
        self, table: Table, stays: ColumnElement[bool], wanted: ColumnElement[bool] | None = None, **values: Any
    ) -> None:
        aside = {name: _ASIDE + name for name in self._taken}
        self._rename(table, [*aside.items()])
        self._copy(table, [(name, name, aside[name]) for name in aside], stays, {})
        moves = [(old, new, aside.get(old, old)) for old, new in self._moves]
        self._copy(table, moves, true() if wanted is None else wanted, values)
        for some in chunks([*aside.values()]):
            self._db.execute(delete(table).where(_name(table).in_(some)))

    def _rename(self, table: Table, pairs: Moves) -> None:
        if rows := [{"old_name": old, "new_name": new} for old, new in pairs]:
            self._db.execute(update(table).where(_name(table) == _OLD).values({_name(table): _NEW}), rows)

    def _copy(
        self,
        table: Table,
        names: Sequence[tuple[str, str, str]],
        wanted: ColumnElement[bool],
        values: Mapping[str, Any],
    ) -> None:
        """`names` are the old one, the new one, and that under which the rows are now. No row is overwritten."""
        name, there = _name(table), table.alias()
        key = _SAME_ROW.get(table) or [one.name for one in table.primary_key if one is not name]
        is_there = exists().where(there.c[name.name] == _NEW, *(there.c[one] == table.c[one] for one in key))
        values = {name.name: _NEW, "revision": literal(self._revision), **values}
        columns = {one.name: values.get(one.name, one) for one in table.c if one.name != "serial"}
        rows = select(*columns.values()).where(name == _READ, wanted, ~is_there)
        if "serial" in table.c:
            rows = rows.order_by(table.c.serial + 0)  # by the bare column, a database may read the whole table
        if names:
            parameters = [dict(zip(("old_name", "new_name", "read_name"), one, strict=True)) for one in names]
            self._db.execute(insert(table).from_select([*columns], rows), parameters)


def rewrite_checks(db: Connection, names: Sequence[str], suite: str, rewritten: Callable[[Check], Check]) -> None:
    stored = SELECT.add_columns(t.results.c.serial).where(t.results.c.dataset.in_(names), t.results.c.suite == suite)
    rows = [
        {"its_serial": row[-1], "checks": as_arrays([*map(rewritten, as_result(row[:-1]).checks)])}
        for row in db.execute(stored)
    ]
    if rows:
        db.execute(update(t.results).where(t.results.c.serial == bindparam("its_serial")), rows)


def receive_again(db: Connection, name: str, but_for: Collection[str], time: datetime) -> None:
    """Make the results under a name, but for these ids, count as having come no earlier than this time."""
    is_other = t.results.c.id.not_in(bindparam("ids", [*but_for], literal_execute=True))
    which = t.results.c.dataset == name, is_other, t.results.c.received_at < time
    db.execute(update(t.results).where(*which).values(received_at=time))


def result_ids(db: Connection, name: str) -> set[str]:
    return set(db.scalars(select(t.results.c.id).where(t.results.c.dataset == name)))


def _name(table: Table) -> Column[Any]:
    return table.c.name if table is t.first_passes else table.c.dataset
