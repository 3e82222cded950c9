"""DuckDB, which measures its own tables, and also files and DataFrames."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import duckdb

from ge_actions.errors import CannotProfile
from ge_actions.profiling.dialects import UNZONED_TIME, ZONED_TIME, DialectWithPatterns
from ge_actions.profiling.tables import Column, Row, Table

_EXACT_NUMBER = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL\(\d+, ?\d+\)")


class DuckDb(DialectWithPatterns):
    def matches(self, text: str, pattern: str) -> str:
        return f"regexp_matches({text}, {self.literal(pattern)})"

    def count_if(self, condition: str) -> str:
        return f"count(CASE WHEN {condition} THEN 1 END)"  # each FILTER takes memory for all of the query's columns

    def count_distinct_rows(self, columns: Sequence[Column]) -> str:
        return f"count(DISTINCT hash({', '.join(column.value for column in columns)}))"

    def variance(self, number: str) -> str:
        return f"var_pop({number})"

    def date_part(self, text: str) -> str:
        in_utc = f"CAST(CAST({_in_utc(f'TRY_CAST({text} AS timestamptz)')} AS date) AS varchar)"
        shortened = f"regexp_replace({text}, {self.literal(UNZONED_TIME)}, '')"
        return f"coalesce(CASE WHEN {self.matches(text, ZONED_TIME)} THEN {in_utc} END, {shortened})"


SQL = DuckDb()


def connect(path: str | None = None, scratch: str | None = None) -> Any:
    """A database in memory, or a file that is only read. What does not fit in memory goes to the folder `scratch`."""
    connection = duckdb.connect(
        path or ":memory:", read_only=path is not None, config={"autoinstall_known_extensions": False}
    )
    connection.execute("SET enable_progress_bar = false")  # it writes to standard output
    if scratch:
        connection.execute(f"SET temp_directory = {SQL.literal(scratch)}")
    return connection


def fetch(connection: Any, name: str, query: str) -> Sequence[Row]:
    try:
        return list(connection.execute(query).fetchall())
    except duckdb.Error as error:
        problem = _explain(error)
    raise CannotProfile(f"cannot read {name}: {problem}")  # outside the handler, so that the error is not kept


def _explain(error: Exception) -> str:
    """DuckDB's words where they are about names or resources. Its other errors may quote a value."""
    if isinstance(error, (duckdb.CatalogException, duckdb.BinderException, duckdb.OutOfMemoryException)):
        return str(error).splitlines()[0]
    return f"DuckDB raised {type(error).__name__}, whose text may quote data and is not shown"


def table(connection: Any, name: str, sql: str) -> Table:
    run = partial(fetch, connection, name)
    return Table(name, sql, [column(*row[:2]) for row in run(f"DESCRIBE SELECT * FROM {sql}")], SQL, run)


def column(name: str, kind: str) -> Column:
    cell = f"t.{SQL.quote(name)}"
    if kind in ("FLOAT", "DOUBLE"):
        value = f"nullif({cell}, 'NaN')"
        return Column(name, "number", value, number=f"CAST({value} AS double)")
    if _EXACT_NUMBER.fullmatch(kind):
        return Column(name, "number", cell, number=f"CAST({cell} AS double)")
    if kind in ("BIGNUM", "VARINT"):
        value = f"TRY_CAST({cell} AS double)"
        return Column(name, "number", value, number=value)
    if kind == "BOOLEAN":
        return Column(name, "boolean", f"CAST({cell} AS tinyint)")
    if re.fullmatch(r"VARCHAR( COLLATE .*)?|ENUM\(.*\)", kind, re.DOTALL):
        return Column(name, "text", f'(CAST({cell} AS varchar) COLLATE "binary")')
    if kind == "TIMESTAMP WITH TIME ZONE":
        return Column(name, "date/time", cell, timestamp=_in_utc(cell), stored=cell)
    if re.fullmatch(r"DATE|TIMESTAMP(_\w+)?", kind):
        return Column(name, "date/time", cell, timestamp=cell, stored=cell)
    return Column(name, "other", cell)


def _in_utc(zoned: str) -> str:
    return f"make_timestamp(epoch_us({zoned}))"  # whatever the session's zone, and much faster than AT TIME ZONE
