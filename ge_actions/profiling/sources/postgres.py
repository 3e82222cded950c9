"""PostgreSQL, from release 13 on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial

from ge_actions.profiling.dialects import UNZONED_TIME, ZONED_TIME, DialectWithPatterns
from ge_actions.profiling.sources.databases import Database, Listed
from ge_actions.profiling.tables import Column, Row, Table

_TABLES = """
    SELECT current_database(), nspname, relname, pg_table_is_visible(c.oid)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname NOT IN ('pg_catalog', 'information_schema')"""
_COLUMNS = """
    WITH RECURSIVE typed AS (
        SELECT attnum, attname, atttypid AS type_id FROM pg_attribute
        WHERE attrelid = CAST({table} AS regclass) AND attnum > 0 AND NOT attisdropped
        UNION ALL  -- a domain stands for the type beneath it
        SELECT attnum, attname, typbasetype FROM typed JOIN pg_type t ON t.oid = type_id WHERE typtype = 'd'
    )
    SELECT attname, typname, CAST(typcategory AS text) FROM typed JOIN pg_type t ON t.oid = type_id
    WHERE typtype <> 'd' ORDER BY attnum"""
_UNICODE_COLLATIONS = """
    SELECT collname FROM pg_collation
    WHERE collname IN ('pg_c_utf8', 'C.utf8', 'C.UTF-8', 'und-x-icu') AND getdatabaseencoding() = 'UTF8'
    ORDER BY collname = 'und-x-icu'"""


class Postgres(DialectWithPatterns):
    def __init__(self, collation: str) -> None:
        self._collation = self.quote(collation)

    def literal(self, text: str) -> str:
        return "E" + super().literal(text.replace("\\", "\\\\"))  # whatever standard_conforming_strings is

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} ~ {self.literal(pattern)}"

    def count_distinct_rows(self, columns: Sequence[Column]) -> str:
        row = f"ROW({', '.join(column.compared for column in columns)})"
        return f'count(DISTINCT hashtextextended(CAST({row} AS text) COLLATE "C", 0))'

    def variance(self, number: str) -> str:
        return f"var_pop({number})"

    def has_upper(self, text: str) -> str:
        return f'{text} <> lower({text} COLLATE {self._collation}) COLLATE "C"'

    def has_lower(self, text: str) -> str:
        return f'{text} <> upper({text} COLLATE {self._collation}) COLLATE "C"'

    def date_of(self, timestamp: str) -> str:
        """Null for infinity and the years that Python lacks."""
        return (
            f"CASE WHEN {timestamp} BETWEEN '0001-01-01' AND '9999-12-31 23:59:59' THEN CAST({timestamp} AS date) END"
        )

    def date_part(self, text: str) -> str:
        in_utc = f"to_char(CAST({text} AS timestamptz) AT TIME ZONE 'UTC', 'YYYY-MM-DD')"
        shortened = f"regexp_replace({text}, {self.literal(UNZONED_TIME)}, '')"
        return f"CASE WHEN {self.matches(text, ZONED_TIME)} THEN {in_utc} ELSE {shortened} END"

    def select(self, aggregates: Sequence[str]) -> str:
        """As one array, since a query may select only 1,664 things."""
        return f"CAST(ARRAY[{', '.join(aggregates)}] AS float8[])"

    def selected(self, fields: Row) -> Row:
        return list(fields[0])


class PostgresDatabase(Database):
    def __init__(self, fetch: Callable[[str, str], Sequence[Row]], name: str) -> None:
        self._fetch, self.name = fetch, name

    @cached_property
    def _sql(self) -> Postgres:
        """A database in the C locale knows the case of ASCII letters only, so it is asked for a better collation."""
        return Postgres(next((name for (name,) in self._fetch(self.name, _UNICODE_COLLATIONS)), "default"))

    def list_tables(self) -> list[Listed]:
        return [Listed(tuple(row[:3]), row[3]) for row in self._fetch(self.name, _TABLES)]

    def open(self, parts: Sequence[str], name: str) -> Table:
        fetch, sql = partial(self._fetch, name), self._sql.quote(*parts[1:])
        described = fetch(_COLUMNS.format(table=self._sql.literal(sql)))
        return Table(name, sql, [self._column(*row) for row in described], self._sql, fetch)

    def _column(self, name: str, kind: str, category: str) -> Column:
        cell = f"t.{self._sql.quote(name)}"
        if kind in ("int2", "int4", "int8"):
            return Column(name, "number", cell, number=f"CAST({cell} AS float8)")
        if kind in ("float4", "float8"):
            value = f"(nullif(CAST({cell} AS float8), 'NaN') + 0)"  # the sum makes -0 into 0
            return Column(name, "number", value, number=value)
        if kind in ("numeric", "money"):
            value = f"nullif(CAST({cell} AS numeric), 'NaN')"
            number = f"(CASE WHEN abs({value}) BETWEEN 1e-300 AND 1e300 THEN CAST({value} AS float8) END)"
            return Column(name, "number", value, number=number, identity=f"trim_scale({value})")
        if kind == "bool":
            return Column(name, "boolean", f"CAST({cell} AS integer)")
        if kind in ("date", "timestamp", "timestamptz"):
            in_utc = f"({cell} AT TIME ZONE 'UTC')" if kind == "timestamptz" else cell
            return Column(name, "date/time", cell, timestamp=in_utc, stored=cell)
        # Every type has a text, but json, xml and point have no equality.
        is_text = category in ("S", "E") or kind == "uuid"
        return Column(name, "text" if is_text else "other", f'(CAST({cell} AS text) COLLATE "C")')
