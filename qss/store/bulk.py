"""Helpers that write many rows at a time, on SQLite or PostgreSQL."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

from sqlalchemy import Connection, Insert, Table, bindparam

from qss.store.prepared import Prepared, driver_cursor

Item = TypeVar("Item")


def upsert(db: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    """Insert rows. Where one has the key of a stored row, its values replace those."""
    if rows:
        _upsert_of_one(table, tuple(rows[0]), db.dialect.name).run_each(db, rows)


@cache
def upserting(table: Table, columns: tuple[str, ...], dialect: str) -> Insert:
    insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    values = {name: insert.excluded[name] for name in columns if not table.c[name].primary_key}
    return insert.on_conflict_do_update(index_elements=table.primary_key, set_=values)  # type: ignore[no-any-return]


@cache
def _upsert_of_one(table: Table, columns: tuple[str, ...], dialect: str) -> Prepared:
    return Prepared(upserting(table, columns, dialect).values({name: bindparam(name) for name in columns}))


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
