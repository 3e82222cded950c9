"""Tells what a source is, and opens it. Each kind's library is imported only if it is needed."""

from __future__ import annotations

import glob
import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ge_actions.errors import CannotProfile
from ge_actions.profiling.options import Options
from ge_actions.profiling.sources.databases import Database
from ge_actions.profiling.tables import Table

_URL = re.compile(r"\s*[\w+:]+://")
_MAY_HOLD_A_PASSWORD = re.compile(r":.*@|://|(password|pwd|token|secret)\s*=", re.IGNORECASE | re.DOTALL)
_PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")


@contextmanager
def open_table(source: Any, dataset: str, options: Options, progress: Callable[[str], None]) -> Iterator[Table]:
    with ExitStack() as stack:
        if database := open_database(source, stack):
            yield database.table_of(dataset) if options.table is None else database.table(options.table)
            return
        from ge_actions.profiling.sources import csv_columns, duck

        is_path = isinstance(source, (str, os.PathLike))
        files = _files(os.fspath(source)) if is_path else []
        if options.table is not None:
            raise CannotProfile(f"{source if is_path else 'a DataFrame'} is no database, so --table has no meaning")
        connection = stack.enter_context(duck.connect())
        if not is_path:
            yield duck.frame_table(connection, source)
        elif len(files) == 1 and not _is_parquet(files[0]):
            yield csv_columns.csv_table(connection, files[0], options, progress)
        else:
            yield duck.table(connection, os.fspath(source), _parquet_scan(files, Path(source)))


def open_database(source: Any, stack: ExitStack) -> Database | None:
    """The database that the source is, if it is one. What had to be opened for it is closed with the stack."""
    if isinstance(source, Database):
        return source
    if isinstance(source, str) and _URL.match(source):
        from ge_actions.profiling.sources.servers import parse_url

        source = parse_url(source)
    if isinstance(source, (str, os.PathLike)):
        return _database_file(Path(source), stack) if os.path.isfile(source) else None  # noqa: PTH113 (never raises)
    libraries = {kind.__module__.partition(".")[0].lstrip("_") for kind in type(source).__mro__}
    if "sqlalchemy" in libraries:
        return _through_sqlalchemy(source, stack)
    if isinstance(source, sqlite3.Connection):
        return _embedded("sqlite", source, Database.name)
    if "duckdb" in libraries and hasattr(source, "cursor"):
        return _embedded("duckdb", source, Database.name)
    return None


def _through_sqlalchemy(source: Any, stack: ExitStack) -> Database:
    from sqlalchemy.engine import URL, Connection, Engine

    from ge_actions.profiling.sources import servers

    if isinstance(source, URL) and source.get_backend_name() in ("sqlite", "duckdb"):
        if not source.database:
            raise CannotProfile(f"the URL names no file; write it as {source.get_backend_name()}:///PATH")
        file = Path(source.database.removeprefix("file:") if "uri" in source.query else source.database)
        if not (database := _database_file(file, stack)):
            raise CannotProfile(f"{file} is not a database of SQLite or DuckDB")
        return database
    if isinstance(source, URL):
        source = stack.enter_context(servers.engine_at(source))
    if isinstance(source, Engine):
        source = stack.enter_context(servers.connect(source))
    if not isinstance(source, Connection):
        raise CannotProfile(f"cannot read a {type(source).__name__}; of SQLAlchemy, give an engine or a connection")
    if source.dialect.name in ("sqlite", "duckdb"):
        return _embedded(source.dialect.name, source.connection.dbapi_connection, Database.name)
    return servers.database(source)


def _database_file(file: Path, stack: ExitStack) -> Database | None:
    start = _first_bytes(file)
    if start.startswith(b"SQLite format 3"):
        from ge_actions.profiling.sources import sqlite

        return _embedded("sqlite", stack.enter_context(sqlite.connect(file)), str(file))
    if start[8:12] == b"DUCK" and b"\0" in start:
        from ge_actions.profiling.sources import duck

        return _embedded("duckdb", stack.enter_context(duck.connect(file)), str(file))
    return None


def _embedded(kind: str, connection: Any, name: str) -> Database:
    if kind == "sqlite":
        from ge_actions.profiling.sources.sqlite import SqliteDatabase

        return SqliteDatabase(connection, name)
    from ge_actions.profiling.sources.duck import DuckDatabase

    return DuckDatabase(connection, name)


def _files(path: str) -> list[Path]:
    """The file; or the files of a folder or a pattern, less those that Spark and others keep beside the data."""
    if os.path.isfile(path):  # noqa: PTH113
        return [Path(path)]
    if path and os.path.isdir(path):  # noqa: PTH112
        folder = Path(path)
        if (folder / "_delta_log").exists() or any(folder.glob("metadata/*.metadata.json")):
            raise CannotProfile(f"{path} is a Delta or Iceberg table, whose files also hold rows that were deleted")
        found = [
            file
            for file in sorted(folder.rglob("*"))
            if file.is_file()
            and not any(part.startswith((".", "_")) and "=" not in part for part in file.relative_to(folder).parts)
            and _is_parquet(file)
        ]
        if not found:
            raise CannotProfile(f"the folder {path} holds no Parquet file; CSV files are profiled one at a time")
        return found
    found = [file for file in map(Path, sorted(glob.glob(path, recursive=True))) if file.is_file()]  # noqa: PTH207
    if not found:
        problem = "it is not a regular file" if os.path.exists(path) else "there is no such file"  # noqa: PTH110
        raise _unreadable(path, problem)
    return found


def _parquet_scan(files: list[Path], given: Path) -> str:
    from ge_actions.profiling.sources.duck import SQL

    if other := next((file for file in files if not _is_parquet(file)), None):
        raise CannotProfile(f"{other} is not a Parquet file; CSV files are profiled one at a time")
    paths = ", ".join(SQL.literal(glob.escape(str(file.absolute()))) for file in files)  # DuckDB expands them again
    # Folders such as day=2026-01-31 are columns of a table, and not of one file in it.
    layout = "hive_partitioning = false" if files == [given] else "union_by_name = true"
    return f"read_parquet([{paths}], {layout})"


def _is_parquet(file: Path) -> bool:
    return file.suffix.lower() in _PARQUET_SUFFIXES or _first_bytes(file).startswith(b"PAR1\x15")


def _first_bytes(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            return stream.read(16)
    except OSError as error:
        raise _unreadable(str(file), str(error.strerror)) from None


def _unreadable(path: str, problem: str) -> CannotProfile:
    if _MAY_HOLD_A_PASSWORD.search(path):
        return CannotProfile("the source is neither a file nor a URL such as postgresql://USER:PASSWORD@HOST/DATABASE")
    return CannotProfile(f"cannot read {path}: {problem}")
