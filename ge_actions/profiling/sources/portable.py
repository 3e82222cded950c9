"""Any other database that SQLAlchemy has a dialect for, in SQL that most of them take."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import sqlalchemy
from sqlalchemy import types

from ge_actions.errors import CannotProfile
from ge_actions.profiling.dialects import Dialect
from ge_actions.profiling.sources.databases import Database, Listed
from ge_actions.profiling.tables import Column, Row, Table


class Portable(Dialect):
    max_columns = 100

    def __init__(self, dialect: Any) -> None:
        self._dialect = dialect

    def quote(self, *names: str) -> str:
        return ".".join(self._compiled(sqlalchemy.column(name)) for name in names)

    def literal(self, text: str) -> str:
        return self._compiled(sqlalchemy.literal(text))

    def _compiled(self, expression: Any) -> str:
        sql = str(expression.compile(dialect=self._dialect, compile_kwargs={"literal_binds": True}))
        # Percent signs are doubled for the driver's formatting, which a query without parameters does not get.
        return sql.replace("%%", "%") if self._dialect.paramstyle in ("format", "pyformat") else sql

    def ln(self, number: str) -> str:
        return f"{'log' if self._dialect.name == 'mssql' else 'ln'}({number})"

    def length(self, text: str) -> str:
        function = {"mssql": "len", "mysql": "char_length", "mariadb": "char_length"}.get(self._dialect.name, "length")
        return f"{function}({text})"


class PortableDatabase(Database):
    def __init__(self, connection: Any, fetch: Callable[[str, str], Sequence[Row]], name: str) -> None:
        self._inspector, self._sql = sqlalchemy.inspect(connection), Portable(connection.dialect)
        self._fetch, self.name = fetch, name

    def list_tables(self) -> list[Listed]:
        inspector, database = self._inspector, self._inspector.engine.url.database or ""
        try:
            return [
                Listed((database.partition("/")[0], schema, name), schema == inspector.default_schema_name)
                for schema in inspector.get_schema_names()
                for name in (*inspector.get_table_names(schema), *inspector.get_view_names(schema))
            ]
        except sqlalchemy.exc.SQLAlchemyError as error:
            raise CannotProfile(f"cannot list the tables of {self.name} ({type(error).__name__})") from None

    def open(self, parts: Sequence[str], name: str) -> Table:
        try:
            described = self._inspector.get_columns(parts[2], parts[1])
        except sqlalchemy.exc.SQLAlchemyError as error:
            raise CannotProfile(f"cannot list the columns of {name} ({type(error).__name__})") from None
        columns = [self._column(one["name"], one["type"]) for one in described]
        return Table(name, self._sql.quote(*parts[1:]), columns, self._sql, partial(self._fetch, name))

    def _column(self, name: str, kind: Any) -> Column:
        cell = f"t.{self._sql.quote(name)}"
        if isinstance(kind, types.Boolean):
            return Column(name, "boolean", f"(CASE WHEN {cell} IS NULL THEN NULL WHEN {cell} = '0' THEN 0 ELSE 1 END)")
        if isinstance(kind, (types.Integer, types.Numeric, types.Float)):
            return Column(name, "number", cell, number=f"({cell} * 1e0)")
        if isinstance(kind, (types.Date, types.DateTime)):
            return Column(name, "date/time", cell, timestamp=cell, stored=cell)
        if isinstance(kind, types.String) and not isinstance(kind, types.Enum):
            return Column(name, "text", cell)
        return Column(name, "other", f"(CASE WHEN {cell} IS NOT NULL THEN 1 END)", has_equality=False)
