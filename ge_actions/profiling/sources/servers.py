"""Databases that are reached through SQLAlchemy. Neither a URL nor a driver's message is ever repeated."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import sqlalchemy
from sqlalchemy.engine import URL, Engine, make_url

from ge_actions.errors import CannotProfile
from ge_actions.profiling.sources.databases import Database
from ge_actions.profiling.sources.portable import PortableDatabase
from ge_actions.profiling.sources.postgres import PostgresDatabase
from ge_actions.profiling.tables import Row

_CONNECT_SECONDS = 20
_REFUSALS = {
    "authentication failed|access denied": "the user or the password is wrong",
    "no password supplied": "it wants a password",
    "role .* does not exist": "there is no such user",
    "database .* does not exist|unknown database": "it has no database of that name",
    "pg_hba": "its pg_hba.conf does not let this user in from here",
    "connection refused|no such file": "nothing listens there",
    "resolve host|translate host": "the host's name is not known",
    "timeout|timed out": "it did not answer in time",
    "invalid connection option": "the driver does not know one of the URL's options",
    "too many|starting up|shutting down": "it takes no connections just now",
    "ssl|certificate": "TLS failed",
}


def parse_url(text: str) -> URL:
    try:
        url = make_url(text.strip())
    except (sqlalchemy.exc.ArgumentError, ValueError):
        url = None
    # With an @ too many, a part of the password would be taken for the host.
    if url is None or re.search(r"[@\s;=&]", url.host or "") or re.search(r"\?\w+=", str(url.password)):
        raise CannotProfile(
            "the database's URL cannot be read; write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with %40 for an @ in the password"
        )
    return url


@contextmanager
def engine_at(url: URL) -> Iterator[Engine]:
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    if url.drivername.startswith("postgresql+psycopg") and "connect_timeout" not in url.query:
        url = url.update_query_dict({"connect_timeout": str(_CONNECT_SECONDS)})
    try:
        engine = sqlalchemy.create_engine(url)
    except sqlalchemy.exc.NoSuchModuleError:
        raise CannotProfile(f"{url.drivername}:// is not a database whose SQLAlchemy dialect is installed") from None
    except ImportError as error:
        package = "'psycopg[binary]'" if url.drivername == "postgresql+psycopg" else error.name
        raise CannotProfile(f"the driver for {url.drivername}:// is missing: pip install {package}") from None
    except (sqlalchemy.exc.ArgumentError, ValueError, TypeError):
        raise CannotProfile("the options in the database's URL cannot be read") from None
    try:
        yield engine
    finally:
        engine.dispose()


def connect(engine: Engine) -> Any:
    try:
        return engine.connect()
    except Exception as error:  # SQLAlchemy wraps only the errors that a driver declares
        known = (meaning for words, meaning in _REFUSALS.items() if re.search(words, str(error), re.IGNORECASE))
        problem = next(known, f"the driver raised {type(error).__name__}")
    raise CannotProfile(f"cannot connect to {name_of(engine)}: {problem}")


def name_of(engine: Engine) -> str:
    return f"the database at {engine.url.host}" if engine.url.host else Database.name


def database(connection: Any) -> Database:
    fetch, name = partial(_fetch, connection), name_of(connection.engine)
    if connection.dialect.name == "postgresql":
        return PostgresDatabase(fetch, name)
    return PortableDatabase(connection, fetch, name)


def _fetch(connection: Any, name: str, query: str) -> Sequence[Row]:
    """In a transaction of its own that cannot write; or in the caller's, so that it sees what that has written."""
    run = partial(connection.exec_driver_sql, execution_options={"no_parameters": True})
    try:
        if connection.in_transaction() and connection.dialect.name != "postgresql":
            return list(run(query))
        transaction = connection.begin_nested() if connection.in_transaction() else connection.begin()
        try:
            if connection.dialect.name == "postgresql":
                run("SET TRANSACTION READ ONLY")
                run("SET LOCAL jit = off")  # compiling thousands of aggregates takes minutes
            return list(run(query))
        finally:
            transaction.rollback()
    except sqlalchemy.exc.SQLAlchemyError as error:
        kind = type(getattr(error, "orig", error)).__name__
    raise CannotProfile(f"cannot read {name}: the database raised {kind}, whose text may quote data and is not shown")
