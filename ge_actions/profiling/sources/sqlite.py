"""SQLite, whose columns take values of any type. Python lends it logarithms, patterns and Unicode's letter case."""

from __future__ import annotations

import math
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import timezone
from functools import cache, partial
from pathlib import Path
from typing import Any

from dateutil.parser import isoparse

from ge_actions.errors import CannotProfile
from ge_actions.profiling.dialects import UNZONED_TIME, ZONED_TIME, DialectWithPatterns
from ge_actions.profiling.sources.databases import Database, Listed
from ge_actions.profiling.tables import Column, Family, Row, Table

_FAMILIES: dict[str, Family] = {
    "BOOL": "boolean",
    "DATE|TIMESTAMP": "date/time",
    "BLOB|JSON|TIME|POINT|INTERVAL": "other",
    "CHAR|CLOB|TEXT|STRING|UUID": "text",
    "INT|REAL|FLOA|DOUB|NUM|DEC": "number",
}
"""By what the declared type contains. The first that fits counts."""
_SAMPLE = 1_000
_QUOTES_NO_DATA = ("no such ", "database ", "file is not", "unable to open", "disk ", "attempt to write")


class Sqlite(DialectWithPatterns):
    max_columns = 200  # a query may have 2,000 aggregates

    def matches(self, text: str, pattern: str) -> str:
        return f"qss_matches({text}, {self.literal(pattern)})"

    def count_distinct_rows(self, columns: Sequence[Column]) -> str:
        return f"count(DISTINCT {self._joined(columns)})"

    def _joined(self, columns: Sequence[Column]) -> str:
        """By halves, since an expression may be only 1,000 deep."""
        if half := len(columns) // 2:
            return f"({self._joined(columns[:half])} || ',' || {self._joined(columns[half:])})"
        return f"quote({columns[0].compared})"

    def ln(self, number: str) -> str:
        return f"qss_ln({number})"

    def has_upper(self, text: str) -> str:
        return f"{text} <> qss_lower({text})"

    def has_lower(self, text: str) -> str:
        return f"{text} <> qss_upper({text})"

    def has_digit(self, text: str) -> str:
        return f"{text} GLOB '*[0-9]*'"

    def date_part(self, text: str) -> str:
        return f"qss_date_part({text})"


SQL = Sqlite()
_compiled = cache(re.compile)


def _date_part(text: str | None) -> str | None:
    if text and _compiled(ZONED_TIME).match(text):
        return isoparse(text).astimezone(timezone.utc).date().isoformat()
    return text and _compiled(UNZONED_TIME).sub("", text)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "qss_ln": math.log,
    "qss_lower": lambda text: text and text.lower(),
    "qss_upper": lambda text: text and text.upper(),
    "qss_matches": lambda text, pattern: text is not None and _compiled(pattern).search(text) is not None,
    "qss_date_part": _date_part,
}


class SqliteDatabase(Database):
    def __init__(self, connection: Any, name: str = Database.name) -> None:
        self._connection, self.name = connection, name
        for function, body in _FUNCTIONS.items():
            connection.create_function(function, -1, body)

    def list_tables(self) -> list[Listed]:
        schemas = [schema for _, schema, _ in self._fetch(self.name, "PRAGMA database_list")]
        query = "SELECT name FROM {}.sqlite_master WHERE type IN ('table', 'view')"
        return [
            Listed((schema, name), schema == "main")
            for schema in schemas
            for (name,) in self._fetch(self.name, query.format(SQL.quote(schema)))
        ]

    def open(self, parts: Sequence[str], name: str) -> Table:
        fetch, sql = partial(self._fetch, name), SQL.quote(*parts)
        described = fetch(f"PRAGMA {SQL.quote(parts[0])}.table_xinfo({SQL.quote(parts[1])})")
        columns = [
            _column(column, _declared(kind) or self._sampled(name, sql, column))
            for _, column, kind, *_, hidden in described
            if hidden != 1  # a virtual table's own; 2 and 3 are generated columns
        ]
        return Table(name, sql, columns, SQL, fetch)

    def _sampled(self, name: str, sql: str, column: str) -> Family:
        """The family of a column that declares none, as a view's expressions do, by most of its first values."""
        cell = f"t.{SQL.quote(column)}"
        rows = self._fetch(name, f"SELECT typeof({cell}) FROM {sql} t WHERE {cell} IS NOT NULL LIMIT {_SAMPLE}")
        families = [_declared(kind) or "other" for (kind,) in rows]
        return max(sorted(set(families)), key=families.count, default="other")

    def _fetch(self, name: str, query: str) -> Sequence[Row]:
        try:
            with closing(self._connection.cursor()) as cursor:
                cursor.row_factory = None
                return list(cursor.execute(query))
        except sqlite3.Error as error:
            hidden = f"SQLite raised {type(error).__name__}, whose text may quote data and is not shown"
            problem = str(error) if str(error).startswith(_QUOTES_NO_DATA) else hidden
            if str(error).startswith("user-defined function"):  # sqlite3 keeps nothing of the exception
                problem = "the query was interrupted, or met text that is not UTF-8"
        raise CannotProfile(f"cannot read {name}: {problem}")


@contextmanager
def connect(file: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as connection:
        connection.execute("BEGIN")  # the queries of a wide table then see the same rows
        yield connection


def _declared(kind: str) -> Family | None:
    return next((family for words, family in _FAMILIES.items() if re.search(words, kind, re.IGNORECASE)), None)


def _column(name: str, family: Family) -> Column:
    cell = f"t.{SQL.quote(name)}"
    text = f"(CAST({cell} AS text) COLLATE BINARY)"
    if family == "number":
        value = f"(CASE WHEN typeof({cell}) IN ('integer', 'real') THEN {cell} END)"
    elif family == "boolean":
        truths = (
            "WHEN '1' THEN 1 WHEN 'true' THEN 1 WHEN 't' THEN 1 WHEN '0' THEN 0 WHEN 'false' THEN 0 WHEN 'f' THEN 0"
        )
        value = f"(CASE lower({cell}) {truths} END)"
    elif family == "date/time":
        return Column(name, family, f"nullif({text}, '')")
    else:
        return Column(name, family, text if family == "text" else cell)
    is_stray = f"{value} IS NULL AND {cell} IS NOT NULL AND (typeof({cell}) = 'blob' OR NOT {SQL.is_placeholder(text)})"
    return Column(name, family, value, number=f"CAST({value} AS real)", is_stray=is_stray)
