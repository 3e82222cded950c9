"""The aggregate query: all metrics of all columns, for the whole table or for each day."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Any

from ge_actions.profiling.metrics import aggregates
from ge_actions.profiling.tables import Column, Table

MAX_GROUPS = 100_000


@dataclass(frozen=True)
class Grouping:
    """How the rows are split into days, as SQL."""

    key: str
    """A date, or what stands for one: a text or a number."""
    totals: dict[str, str]
    joins: str = ""
    where: str = ""


@dataclass
class Group:
    """The aggregates of the rows that share a key."""

    key: Any
    totals: dict[str, Any]
    columns: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return int(self.totals["rows"])


def by_day(table: Table, column: Column, since: date | None) -> Grouping:
    sql, where = table.dialect, ""
    if column.timestamp:
        key, is_timed = sql.date_of(column.timestamp), sql.is_past_midnight(column.timestamp)
    elif column.family == "number":
        has_eight_digits = f"{column.value} BETWEEN 10000101 AND 99991231 AND {column.value} = round({column.value})"
        key, is_timed = f"CASE WHEN {has_eight_digits} THEN {column.value} END", "1 = 0"
    else:
        key, is_timed = sql.date_part(column.value), sql.spells_a_time(column.value)
    if since and column.stored:  # a day early, as the database may read the date in a zone of its own
        where = f"WHERE {column.stored} >= {sql.literal(str(since - timedelta(days=1)))}"
    return Grouping(key, {"filled": f"count({column.value})", "timed": sql.count_if(is_timed)}, where=where)


def merging(table: Table, grouping: Grouping, renamed: Mapping[str, str]) -> Grouping:
    """The same grouping, with some keys replaced by others."""
    literal = table.dialect.literal
    pairs = ", ".join(f"({literal(old)}, {literal(new)})" for old, new in renamed.items())
    # Only SQLite cannot name the columns of VALUES, and only in a union do all databases take the first row's names.
    lookup = f"SELECT '' AS old_key, '' AS new_key UNION ALL SELECT * FROM (VALUES {pairs}) AS pairs"
    joins = f"LEFT JOIN ({lookup}) AS renamed ON renamed.old_key = {grouping.key}"
    return replace(grouping, key=f"coalesce(renamed.new_key, {grouping.key})", joins=joins)


def aggregate(table: Table, grouping: Grouping | None = None) -> list[Group]:
    """One query, unless the table is too wide for one. It returns at most MAX_GROUPS + 1 groups."""
    sql = table.dialect
    totals = {"rows": "count(*)", "distinct_rows": sql.count_distinct_rows(table.columns)}
    totals.update(grouping.totals if grouping else {})
    groups: dict[Any, Group] = {}
    width = sql.max_columns or len(table.columns)
    for start in range(0, len(table.columns), width):
        asked = {column.name: aggregates(column, sql) for column in table.columns[start : start + width]}
        expressions = [one for named in (totals, *asked.values()) for one in named.values()]
        for key, *fields in table.fetch(_query(table, sql.select(expressions), grouping)):
            numbers = iter(sql.selected(fields))
            group = groups.setdefault(key, Group(key, dict(zip(totals, numbers))))
            group.columns.update({name: dict(zip(named, numbers)) for name, named in asked.items()})
        totals["distinct_rows"] = "NULL"  # it reads every column, and once is enough
    return list(groups.values())


def _query(table: Table, selected: str, grouping: Grouping | None) -> str:
    if grouping is None:
        return f"SELECT NULL, {selected} FROM {table.sql} t"
    return (
        f"SELECT {grouping.key}, {selected} FROM {table.sql} t {grouping.joins} {grouping.where} "
        f"GROUP BY {grouping.key} {table.dialect.limit(MAX_GROUPS + 1)}"
    )
