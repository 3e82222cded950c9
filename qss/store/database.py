"""Connections and transactions. The store is created and migrated on first use."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic_core import from_json
from sqlalchemy import Connection, Insert, Table, create_engine, event, exc, inspect, make_url, select, text, update

from qss.model.errors import InvalidInput, Unavailable
from qss.store.tables import state

SCHEMA_VERSION = "0004"
"""The newest migration. Knowing it spares each command the import of Alembic."""

LOCK_WAIT_SECONDS = 60

Item = TypeVar("Item")


class Revisions(NamedTuple):
    revision: int
    """Counts the changes to anything that scores depend on."""
    structure_revision: int
    """The last one that changed names, lineage, policy or retirements."""
    scored_revision: int


_REVISIONS = select(*(state.c[name] for name in Revisions._fields))
_NEXT_REVISION = update(state).values(revision=state.c.revision + 1).returning(state.c.revision)
_NEXT_STRUCTURE = _NEXT_REVISION.values(structure_revision=state.c.revision + 1)
_LOCK = select(state.c.id).with_for_update()


class Store:
    def __init__(self, url: str) -> None:
        try:
            self._url = make_url(url)
            self._sqlite = self._url.get_backend_name() == "sqlite"
            self._engine = create_engine(
                self._url,
                hide_parameters=True,
                pool_pre_ping=not self._sqlite,
                max_overflow=-1,  # a writer also reads, so with a cap the waiting writers could starve it
                json_deserializer=from_json,
            )
        except (exc.ArgumentError, ValueError, TypeError):
            raise InvalidInput("QSS_DATABASE_URL is not a database URL such as sqlite:///qss.db") from None
        except ImportError as error:
            raise InvalidInput(f"QSS_DATABASE_URL needs the driver {error.name}, which is not installed") from None
        if self._sqlite:
            event.listen(self._engine, "connect", _configure_sqlite)
        self._migrated = False
        self._migration_lock = threading.Lock()
        self._write_lock = threading.Lock()

    @property
    def location(self) -> str:
        """Safe to print."""
        if self._sqlite and self._url.database:
            return str(Path(self._url.database).resolve())
        return self._url.set(query={}).render_as_string()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A snapshot: all its queries see the same commits."""
        self.migrate()
        with self._transaction(writing=False) as db:
            yield db

    @contextmanager
    def write(self, patience: float = LOCK_WAIT_SECONDS) -> Iterator[Connection]:
        """Writers take turns, waiting up to `patience` seconds, and commit when the block ends."""
        self.migrate()
        # Threads queue here. SQLite makes a writer sleep and try again, so a steady stream of them starves some.
        if not self._write_lock.acquire(timeout=patience):
            raise Unavailable(f"cannot use the store {self.location}: another writer is taking too long")
        try:
            with self._transaction(writing=True, patience=patience) as db:
                if not self._sqlite:
                    db.execute(_LOCK)
                yield db
        finally:
            self._write_lock.release()

    def migrate(self) -> None:
        with self._migration_lock:
            if self._migrated:
                return
            with self._transaction(writing=False) as db:
                version = _schema_version(db)
            if version is not None and version > SCHEMA_VERSION:
                raise InvalidInput(f"the store {self.location} was written by a newer release of QSS; upgrade this one")
            if version != SCHEMA_VERSION:
                from qss.store.migrations import upgrade

                with self._transaction(writing=True) as db:
                    upgrade(db)
            self._migrated = True

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, writing: bool, patience: float = LOCK_WAIT_SECONDS) -> Iterator[Connection]:
        try:
            with self._engine.connect() as db:
                if self._sqlite:
                    if db.info.get("patience") != patience:
                        db.exec_driver_sql(f"PRAGMA busy_timeout = {patience * 1000:.0f}")
                        db.info["patience"] = patience
                    # IMMEDIATE waits its turn; a reader that turns writer would fail at once instead.
                    db.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
                elif not writing:
                    db.execution_options(isolation_level="REPEATABLE READ")
                yield db
                db.commit()
        except (exc.IntegrityError, exc.ProgrammingError):
            raise  # our own mistakes, which no retry mends
        except exc.DBAPIError as error:
            cause = str(error.orig).strip().splitlines()[0]
            raise Unavailable(f"cannot use the store {self.location}: {cause}") from error


def revisions(db: Connection) -> Revisions:
    return Revisions(*db.execute(_REVISIONS).one())


def next_revision(db: Connection, *, structure: bool) -> int:
    return int(db.execute(_NEXT_STRUCTURE if structure else _NEXT_REVISION).scalar_one())


def upsert(db: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    """Insert rows. Where one has the key of a stored row, its values replace those."""
    if rows:
        db.execute(_upsert(table, tuple(rows[0]), db.dialect.name), rows)


@cache
def _upsert(table: Table, columns: tuple[str, ...], dialect: str) -> Insert:
    insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    values = {name: insert.excluded[name] for name in columns if not table.c[name].primary_key}
    return insert.on_conflict_do_update(index_elements=table.primary_key, set_=values)  # type: ignore[no-any-return]


def chunks(items: Sequence[Item], size: int = 500) -> Iterator[Sequence[Item]]:
    """Slices small enough for the parameters of one query."""
    return (items[start : start + size] for start in range(0, len(items), size))


def _schema_version(db: Connection) -> str | None:
    if not inspect(db).has_table("alembic_version"):
        return None
    return db.scalar(text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]


def _configure_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None  # we begin transactions ourselves
    for attempts_left in reversed(range(100)):
        try:
            connection.execute("PRAGMA journal_mode = WAL")  # readers, the gate among them, never wait for a writer
        except sqlite3.OperationalError as error:
            # When two processes make a new file, this one statement does not wait for the lock.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not attempts_left:
                raise
            time.sleep(0.05)
        else:
            return
