"""Helpers that write many rows at a time, on SQLite or PostgreSQL."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from importlib import import_module
from operator import itemgetter
from typing import Any, TypeVar

from pydantic_core import to_json
from sqlalchemy import JSON, Connection, Insert, LargeBinary, Table, Text, bindparam, cast, column, func, select

from qss.store.prepared import Prepared, driver_cursor

Item = TypeVar("Item")

MANY_ROWS = 50
"""From this many rows, PostgreSQL takes them faster in one JSON document than in a statement each."""


def upsert(db: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    """Insert rows. Where one has the key of a stored or an earlier row, its values replace those."""
    if len(rows) >= MANY_ROWS and db.dialect.name == "postgresql" and not _has_bytes(table):
        _upsert_as_json(db, table, rows)
    elif rows:
        _upsert_of_one(table, tuple(rows[0]), db.dialect.name).run_each(db, rows)


def _has_bytes(table: Table) -> bool:
    return any(isinstance(one.type, LargeBinary) for one in table.columns)


@cache
def upserting(table: Table, columns: tuple[str, ...], dialect: str) -> Insert:
    insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    values = {name: insert.excluded[name] for name in columns if not table.c[name].primary_key}
    return insert.on_conflict_do_update(index_elements=table.primary_key, set_=values)  # type: ignore[no-any-return]


@cache
def _upsert_of_one(table: Table, columns: tuple[str, ...], dialect: str) -> Prepared:
    return Prepared(upserting(table, columns, dialect).values({name: bindparam(name) for name in columns}))


def _upsert_as_json(db: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    names, key_of = tuple(rows[0]), itemgetter(*table.primary_key.columns.keys())
    # JSON values travel as text. PostgreSQL would parse them otherwise, and refuse an escaped NUL.
    types = {name: table.c[name].type for name in names}
    as_text = {name: kind.none_as_null for name, kind in types.items() if isinstance(kind, JSON)}
    fields = [column(name, Text if name in as_text else types[name]) for name in names]
    records = func.json_to_recordset(cast(bindparam("rows", type_=Text), JSON)).table_valued(*fields)
    arriving = records.render_derived(with_types=True).c
    values = select(*(cast(arriving[name], JSON) if name in as_text else arriving[name] for name in names))
    statement = upserting(table, names, db.dialect.name).from_select(names, values)

    def sent(row: dict[str, Any]) -> dict[str, Any]:
        texts = (name for name, is_nullable in as_text.items() if row[name] is not None or not is_nullable)
        return row | {name: to_json(row[name]).decode() for name in texts}

    for some in chunks([*{key_of(row): row for row in rows}.values()], 5_000):  # a statement may touch a row but once
        db.execute(statement, {"rows": to_json(list(map(sent, some))).decode()})


def append(db: Connection, table: Table, columns: Sequence[str], rows: Iterable[tuple[Any, ...]]) -> None:
    """Insert rows quickly, through the driver. Values must be raw: JSON as text, and times `as_stored`."""
    target = f"{table.name} ({', '.join(map(db.dialect.identifier_preparer.quote, columns))})"
    cursor = driver_cursor(db)
    if db.dialect.name == "sqlite":
        cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join('?' * len(columns))})", rows)
    else:
        with cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def as_stored(db: Connection, time: datetime) -> str:
    text = time.astimezone(UTC).isoformat(" ", "microseconds")
    return text.removesuffix("+00:00") if db.dialect.name == "sqlite" else text


def chunks(items: Sequence[Item], size: int = 500) -> Iterator[Sequence[Item]]:
    """Slices small enough for the parameters of one query."""
    return (items[start : start + size] for start in range(0, len(items), size))
