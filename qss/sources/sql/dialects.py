"""The dialects that have column maps: what each may use, and how its names differ from the standard's."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp

from qss.sources.sql import constructs as listed


@dataclass(frozen=True)
class Dialect:
    grammar: str
    """sqlglot's name for it."""
    constructs: frozenset[str]
    row_makers: frozenset[str] = frozenset()
    """Functions that return rows, even in a select list."""
    table_functions: frozenset[str] = frozenset()
    """Functions that may stand in FROM."""
    fold: Callable[[str], str] | None = None
    """What it does to a name that is not quoted. None if case never matters."""
    dotted_fields: bool = True
    """`a.b` may be a field of the column `a`, though a table is called `a` too."""
    bare_units: bool = False
    """`day` in `date_trunc(day, d)` need not be a column."""
    json_arrows: bool = False
    """`->` and `->>` are operators."""
    implicit_lateral: bool = False
    """A subquery in FROM sees the tables before it."""
    star_ignores_using: bool = False
    """After a join with USING, `t.*` is still all of t's columns, in their order."""
    unordered_limit: bool = False
    """LIMIT may stand with no ORDER BY. On Trino, a change to another column changed the rows that it kept."""
    array_paths: bool = False
    """`a.b` in FROM may be an array in the column `a`."""
    unnests_structs: bool = False
    """`unnest(s) as x` may give several columns, none of them called `x`."""

    def spelling(self, name: exp.Identifier) -> str:
        """The name as the engine compares it."""
        if self.fold is None:
            return name.name.lower()
        return name.name if name.quoted else self.fold(name.name)


_WAREHOUSE = listed.CORE | listed.MODERN
_SPARK = Dialect("spark", listed.HIVE | listed.MODERN, listed.HIVE_ROW_MAKERS, listed.HIVE_ROW_MAKERS, bare_units=True)
_TRINO = Dialect("trino", listed.CORE)

DIALECTS = {
    "duckdb": Dialect(
        "duckdb",
        listed.DUCKDB,
        listed.DUCKDB_ROW_MAKERS,
        listed.DUCKDB_TABLE_FUNCTIONS,
        json_arrows=True,
        star_ignores_using=True,
        unordered_limit=True,
        implicit_lateral=True,
        unnests_structs=True,
    ),
    "postgres": Dialect(
        "postgres",
        listed.POSTGRES,
        listed.POSTGRES_ROW_MAKERS,
        listed.POSTGRES_ROW_MAKERS,
        fold=str.lower,
        dotted_fields=False,
        json_arrows=True,
        star_ignores_using=True,
        unordered_limit=True,
    ),
    "spark": _SPARK,
    "glue": _SPARK,
    "databricks": _SPARK,
    "hive": Dialect("hive", listed.HIVE, listed.HIVE_ROW_MAKERS, listed.HIVE_ROW_MAKERS),
    "trino": _TRINO,
    "athena": _TRINO,
    "snowflake": Dialect("snowflake", _WAREHOUSE, fold=str.upper, dotted_fields=False, bare_units=True),
    "bigquery": Dialect("bigquery", _WAREHOUSE, bare_units=True, array_paths=True),
    "redshift": Dialect("redshift", _WAREHOUSE, fold=str.lower, bare_units=True, array_paths=True),
    # dbt always names its adapter, so this is a manifest that was written by hand.
    "": Dialect("", listed.CORE, fold=str.lower, implicit_lateral=True),
}
"""The supported dialects, by the name of dbt's adapter."""
