"""Statements that are compiled once and run on the driver's own cursor.

SQLAlchemy spends ten times as long on a small statement as SQLite does, and one request makes a dozen of them.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pydantic_core import to_json
from sqlalchemy import ARRAY, ColumnElement, Connection, Dialect, Select, Text, TypeDecorator, bindparam
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.dml import UpdateBase
from sqlalchemy.sql.functions import FunctionElement

_Converters = list[tuple[int, Callable[[Any], Any]]]


class Prepared:
    """A statement on a busy path. Its `bindparam`s are given by name, and values are converted as by `db.execute`."""

    def __init__(self, statement: Select[Any] | UpdateBase) -> None:
        self._statement = statement
        self._by_dialect: dict[str, _Compiled] = {}

    def rows(self, db: Connection, /, **values: Any) -> list[Any]:
        compiled, cursor = self._compiled(db.dialect), driver_cursor(db)
        cursor.execute(compiled.sql, compiled.parameters(values))
        return compiled.fetched(cursor) if compiled.returns_rows else []

    def scalars(self, db: Connection, /, **values: Any) -> list[Any]:
        return [row[0] for row in self.rows(db, **values)]

    def run_each(self, db: Connection, rows: Sequence[Mapping[str, Any]]) -> None:
        """Run it once for each row of values."""
        if len(rows) == 1:  # psycopg would start a pipeline
            self.rows(db, **rows[0])
        elif rows:
            compiled = self._compiled(db.dialect)
            driver_cursor(db).executemany(compiled.sql, map(compiled.parameters, rows))

    def _compiled(self, dialect: Dialect) -> "_Compiled":
        if dialect.name not in self._by_dialect:
            self._by_dialect[dialect.name] = _Compiled(self._statement, dialect)
        return self._by_dialect[dialect.name]


def among(column: ColumnElement[Any], name: str) -> ColumnElement[bool]:
    """The condition that a text column is in the list of this name. Its SQL is the same for a list of any length."""
    return _Among(column, bindparam(name, type_=_TextList())).as_comparison(1, 2)


def driver_cursor(db: Connection) -> Any:
    """A cursor of the driver, whose work is committed with the connection's."""
    if not db.in_transaction():
        db.begin()
    return db.connection.cursor()


class _Compiled:
    def __init__(self, statement: Select[Any] | UpdateBase, dialect: Dialect) -> None:
        compiled: Any = statement.compile(dialect=dialect)
        binds = {name: bind for bind, name in compiled.bind_names.items()}
        self.sql, self._positional = str(compiled), compiled.positional
        self._names = compiled.positiontup if compiled.positional else list(binds)
        self._constants = {name: bind.value for name, bind in binds.items() if not bind.required}
        self._to_driver = _by_place([binds[n].type.dialect_impl(dialect).bind_processor(dialect) for n in self._names])
        self._dialect, self._types = dialect, [one.type.dialect_impl(dialect) for one in statement.exported_columns]
        self._from_driver: _Converters | None = None
        self.returns_rows = bool(self._types)

    def parameters(self, values: Mapping[str, Any]) -> Sequence[Any] | Mapping[str, Any]:
        given = {**self._constants, **values} if self._constants else values
        row = [given[name] for name in self._names]
        for place, convert in self._to_driver:
            row[place] = convert(row[place])
        return row if self._positional else dict(zip(self._names, row, strict=True))

    def fetched(self, cursor: Any) -> list[Any]:
        if self._from_driver is None:  # how a number is converted depends on the type that the server reports
            described = zip(self._types, cursor.description, strict=True)
            self._from_driver = _by_place([one.result_processor(self._dialect, said[1]) for one, said in described])
        rows: list[Any] = cursor.fetchall()
        if not self._from_driver:
            return rows
        rows = list(map(list, rows))
        for place, convert in self._from_driver:
            for row in rows:
                if row[place] is not None:
                    row[place] = convert(row[place])
        return rows


def _by_place(converters: Sequence[Callable[[Any], Any] | None]) -> _Converters:
    return [(place, convert) for place, convert in enumerate(converters) if convert]


class _TextList(TypeDecorator[Sequence[str]]):
    """An array on PostgreSQL, and JSON on SQLite."""

    impl = Text
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> Any:
        return Text() if dialect.name == "sqlite" else ARRAY(Text)

    def process_bind_param(self, value: Sequence[str] | None, dialect: Dialect) -> Any:
        return to_json(value).decode() if dialect.name == "sqlite" else list(value or ())


class _Among(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Among)
def _among(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"{column} IN (SELECT value FROM json_each({values}))"
    return f"{column} = ANY({values})"
