"""Connections and transactions. The store is created and migrated on first use."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json
from sqlalchemy import (
    URL,
    Connection,
    create_engine,
    event,
    exc,
    inspect,
    make_url,
    select,
    text,
    update,
)

from qss.model.errors import InvalidInput, Unavailable
from qss.store.prepared import Prepared, driver_cursor
from qss.store.tables import changes, state

SCHEMA_VERSION = "0014"
"""The newest migration. Knowing it spares each command the import of Alembic."""

LOCK_WAIT_SECONDS = 60
SIDE_WRITERS = 3
"""How many writers that begin without the write lock a process has at a time. They may wait for a scoring run, and
must not take all of a pooler's connections meanwhile: that run needs a second one to finish."""


class Revisions(NamedTuple):
    revision: int
    """Counts the changes to anything that scores depend on."""
    structure_revision: int
    """The last revision that changed names, lineage, policy or retirements."""
    structure_key: str
    """A key that is new with each structure revision. Unlike a number, it never recurs after a restore."""
    writes: int
    """How often the write lock has been taken. While this is unchanged, so is the store."""
    key: int | None
    """The revision's, in the log of changes."""


_KEY = select(changes.c.key).where(changes.c.revision == state.c.revision).scalar_subquery()
_REVISIONS = Prepared(select(*(state.c[name] for name in Revisions._fields[:-1]), _KEY))
_LOCK = Prepared(update(state).values(writes=state.c.writes + 1))
# A process that freezes inside a transaction must not keep its locks for ever.
_PATIENCE = (
    "SELECT set_config('lock_timeout', %s, true), set_config('idle_in_transaction_session_timeout', '10min', true)"
)
_MIGRATION_LOCK = text("SELECT pg_advisory_xact_lock(7440051)")


class Store:
    def __init__(self, url: str) -> None:
        try:
            self._url = make_url(url)
            self._sqlite = self._url.get_backend_name() == "sqlite"
            self._engine = create_engine(
                self._url if self._sqlite else _for_postgres(self._url),
                hide_parameters=True,
                pool_pre_ping=not self._sqlite,
                pool_size=16,
                pool_use_lifo=True,  # the last one used has the statements and pages cached
                max_overflow=-1,  # a writer also reads, so with a cap the waiting writers could starve it
                json_serializer=lambda value: to_json(value).decode(),
                json_deserializer=from_json,
            )
        except (exc.ArgumentError, ValueError, TypeError):
            raise InvalidInput("QSS_DATABASE_URL is neither sqlite:///FILE nor postgresql://HOST/DATABASE") from None
        except ImportError as error:
            raise InvalidInput(f"QSS_DATABASE_URL needs the driver {error.name}; install the extra `scale`") from None
        event.listen(self._engine, "connect", _configure_sqlite if self._sqlite else _configure_postgres)
        self._driver = self._engine.dialect.loaded_dbapi
        self._migrated = False
        self._migration_lock = threading.Lock()
        self._write_lock = threading.Lock()
        self._side_writers = threading.Semaphore(SIDE_WRITERS)

    @property
    def location(self) -> str:
        """The store's path or URL, without secrets, so that it is safe to print."""
        if self._sqlite and self._url.database:
            return str(Path(self._url.database).resolve())
        return self._url.set(query={}).render_as_string()

    def read(self, consistent: bool = True) -> AbstractContextManager[Connection]:
        """Open a read transaction whose queries all see the same commits. A single query can skip `consistent`."""
        self.migrate()
        return self._transaction(writing=False, consistent=consistent)

    @contextmanager
    def write(self, patience: float = LOCK_WAIT_SECONDS, locking: bool = True) -> Iterator[Connection]:
        """Open a write transaction that commits when the block ends, waiting up to `patience` seconds for a turn.
        Without `locking`, on PostgreSQL, others go on writing until the block calls `lock`."""
        self.migrate()
        queue = self._write_lock if locking or self._sqlite else self._side_writers
        with self._turn(queue, patience), self._transaction(writing=True, patience=patience) as db:
            if locking:
                lock(db)
            yield db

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
                    if not self._sqlite:
                        db.execute(_MIGRATION_LOCK)
                    is_new = _schema_version(db) is None
                    upgrade(db)
                    if is_new:  # an upgrade must not begin to hold pipelines, or to lose history, by itself
                        db.execute(update(state).values(auto_block=True, thins=True))
            self._migrated = True

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _turn(self, queue: "threading.Lock | threading.Semaphore", patience: float) -> Iterator[None]:
        """Queue this process's writers. SQLite would starve some, and on PostgreSQL each would hold a connection."""
        if not queue.acquire(timeout=patience):
            raise Unavailable(f"cannot use the store {self.location}: another writer is taking too long")
        try:
            yield
        finally:
            queue.release()

    @contextmanager
    def _transaction(
        self, writing: bool, consistent: bool = True, patience: float = LOCK_WAIT_SECONDS
    ) -> Iterator[Connection]:
        try:
            with self._engine.connect() as db:
                if self._sqlite:
                    _begin_on_sqlite(db, writing, consistent, patience)
                elif writing:
                    driver_cursor(db).execute(_PATIENCE, [f"{patience * 1000:.0f}ms"])
                else:
                    db.execution_options(isolation_level="REPEATABLE READ" if consistent else "AUTOCOMMIT")
                yield db
                db.commit()
        except (exc.IntegrityError, self._driver.IntegrityError):
            raise  # our own mistake, which no retry mends
        except (exc.DBAPIError, self._driver.Error) as error:  # COPY and prepared statements go past SQLAlchemy
            cause = getattr(error, "orig", error)
            said, code = str(cause).strip().partition("\n")[0], getattr(cause, "sqlstate", None) or ""
            if code.startswith(("22", "54")):
                raise InvalidInput(f"PostgreSQL cannot store this, most likely for a long name: {said}") from None
            raise Unavailable(f"cannot use the store {self.location}: {said}") from error


def lock(db: Connection) -> None:
    """Take the write lock until the commit. Lock the scoring row before this, and any other shared row after it."""
    _LOCK.rows(db)


def revisions(db: Connection) -> Revisions:
    return Revisions(*_REVISIONS.rows(db)[0])


def server_url(db: Connection) -> str | None:
    """Where a server that has no public address listens, or last did."""
    return db.scalar(select(state.c.server_url))  # type: ignore[no-any-return]


def note_server_url(db: Connection, url: str) -> None:
    db.execute(update(state).values(server_url=url))


def _schema_version(db: Connection) -> str | None:
    if not inspect(db).has_table("alembic_version"):
        return None
    return db.scalar(text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]


def _for_postgres(url: URL) -> URL:
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise ValueError
    # Without these, a server that has vanished keeps a caller waiting for many minutes.
    timeouts = {"connect_timeout": "10", "keepalives_idle": "30", "tcp_user_timeout": "60000"}
    return url.set(drivername="postgresql+psycopg", query=timeouts | dict(url.query))


def _configure_postgres(connection: Any, _: Any) -> None:
    """Stop psycopg from preparing statements behind a pooler, where the next transaction may get another session.
    A pooler makes up the process id that it gives at login, since it must route cancel requests itself."""
    (process,) = connection.execute("SELECT pg_backend_pid()", prepare=False).fetchone()
    if process != connection.info.backend_pid:
        connection.prepare_threshold = None
    connection.rollback()


def _begin_on_sqlite(db: Connection, writing: bool, consistent: bool, patience: float) -> None:
    cursor = driver_cursor(db)
    if db.info.get("patience") != patience:
        cursor.execute(f"PRAGMA busy_timeout = {patience * 1000:.0f}").fetchall()
        db.info["patience"] = patience
    if writing or consistent:
        # IMMEDIATE waits its turn; a reader that turns writer would fail at once instead.
        cursor.execute("BEGIN IMMEDIATE" if writing else "BEGIN")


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
