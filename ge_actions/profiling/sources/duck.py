"""DuckDB, which measures its own tables, and also files and DataFrames."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from ge_actions.errors import CannotProfile
from ge_actions.profiling.dialects import UNZONED_TIME, ZONED_TIME, DialectWithPatterns
from ge_actions.profiling.sources.databases import Database, Listed
from ge_actions.profiling.tables import Column, Row, Table

_EXACT_NUMBER = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL\(\d+, ?\d+\)")

_PROBLEMS = {
    "Could not set lock": "another process has it open for writing",
    "different configuration": "this process has it open already; pass that connection",
    "magic bytes": "it is cut off, or is not a Parquet file",
    "too small to be a Parquet": "it is cut off, or is not a Parquet file",
    "No files found": "it reads a file that is not there",
    "Maximum line size": "a row is longer than 2 MB",
}


class DuckDb(DialectWithPatterns):
    max_columns = 50  # with groups, its time grows with the square of the distinct counts; and it reads by column

    def matches(self, text: str, pattern: str) -> str:
        return f"regexp_matches({text}, {self.literal(pattern)})"

    def count_distinct_rows(self, columns: Sequence[Column]) -> str:
        return f"count(DISTINCT hash({', '.join(column.compared for column in columns)}))"

    def variance(self, number: str) -> str:
        return f"var_pop({number})"

    def date_part(self, text: str) -> str:
        in_utc = f"CAST(CAST({_in_utc(f'TRY_CAST({text} AS timestamptz)')} AS date) AS varchar)"
        shortened = f"regexp_replace({text}, {self.literal(UNZONED_TIME)}, '')"
        return f"coalesce(CASE WHEN {self.matches(text, ZONED_TIME)} THEN {in_utc} END, {shortened})"


SQL = DuckDb()


class DuckDatabase(Database):
    def __init__(self, connection: Any, name: str = Database.name) -> None:
        self._connection, self.name = connection, name

    def list_tables(self) -> list[Listed]:
        query = """
            SELECT table_catalog, table_schema, table_name,
                table_catalog IN (current_database(), 'temp') AND table_schema = current_schema()
            FROM information_schema.tables"""
        return [Listed(tuple(row[:3]), row[3]) for row in fetch(self._connection, self.name, query)]

    def open(self, parts: Sequence[str], name: str) -> Table:
        return table(self._connection, name, SQL.quote(*parts))


@contextmanager
def connect(file: Path | None = None) -> Iterator[Any]:
    """A database in memory, or a file that is only read. What does not fit in memory goes to a temporary folder."""
    with TemporaryDirectory(prefix="qss-") as scratch:
        try:
            path = str(file.resolve()) if file else ":memory:"
            connection = duckdb.connect(path, read_only=bool(file), config={"autoinstall_known_extensions": False})
        except duckdb.Error as error:
            raise CannotProfile(f"cannot open {file}: {_explain(error)}") from None
        with connection:
            connection.execute("SET enable_progress_bar = false")  # it writes to standard output
            connection.execute(f"SET temp_directory = {SQL.literal(scratch)}")
            yield connection


def fetch(connection: Any, name: str, query: str) -> Sequence[Row]:
    try:
        return list(connection.execute(query).fetchall())
    except duckdb.Error as error:
        problem = _explain(error)
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # what DuckDB makes of Ctrl-C
            raise KeyboardInterrupt from None
        raise
    raise CannotProfile(f"cannot read {name}: {problem}")  # outside the handler, so that the error is not kept


def _explain(error: Exception) -> str:
    """DuckDB's words where they are about names or memory. Its other errors may quote a value."""
    if isinstance(error, (duckdb.CatalogException, duckdb.BinderException, duckdb.OutOfMemoryException)):
        return str(error).splitlines()[0]
    known = (meaning for words, meaning in _PROBLEMS.items() if words in str(error))
    return next(known, f"DuckDB raised {type(error).__name__}, whose text may quote data and is not shown")


def table(connection: Any, name: str, sql: str) -> Table:
    run = partial(fetch, connection, name)
    return Table(name, sql, [_column(*row[:2]) for row in run(f"DESCRIBE SELECT * FROM {sql}")], SQL, run)


def frame_table(connection: Any, frame: Any) -> Table:
    """A DataFrame of pandas, with its index if that is named; or anything else that DuckDB can scan."""
    if type(frame).__module__.startswith("pandas") and hasattr(frame, "columns"):
        if frame.columns.empty:
            raise CannotProfile("the DataFrame has no columns")
        if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
            frame = frame.reset_index(named)
    connection.execute(f"SET pandas_analyze_sample = {2**62}")  # a sample would miss the one text among numbers
    try:
        connection.register("frame", frame)
    except duckdb.NotImplementedException as error:
        raise CannotProfile(f"cannot read the DataFrame: {str(error).splitlines()[0]}") from None
    except duckdb.Error:
        kind = type(frame).__name__
        raise CannotProfile(f"cannot read a {kind}; give a path, a URL, a DataFrame or a connection") from None
    return table(connection, "the DataFrame", "frame")


def _column(name: str, kind: str) -> Column:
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
    if re.fullmatch(r"UUID|VARCHAR( COLLATE .*)?|ENUM\(.*\)", kind, re.DOTALL):
        return Column(name, "text", f'(CAST({cell} AS varchar) COLLATE "binary")')
    if kind == "TIMESTAMP WITH TIME ZONE":
        return Column(name, "date/time", cell, timestamp=_in_utc(cell), stored=cell)
    if re.fullmatch(r"DATE|TIMESTAMP(_\w+)?", kind):
        return Column(name, "date/time", cell, timestamp=cell, stored=cell)
    return Column(name, "other", cell)


def _in_utc(zoned: str) -> str:
    return f"make_timestamp(epoch_us({zoned}))"  # whatever the session's zone, and much faster than AT TIME ZONE
