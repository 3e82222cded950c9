"""A table that really exists: the SQL that builds it, and the expectations that its team holds it to."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Expect:
    type: str
    arguments: dict[str, Any]
    gating: bool | None = False
    """None leaves it to the policy's `auto_block`."""
    dimension: str | None = None


@dataclass(frozen=True)
class Table:
    name: str
    sql: str
    expectations: tuple[Expect, ...] = ()


def table(name: str, sql: str, *expectations: Expect) -> Table:
    return Table(name, sql, expectations)


def filled(column: str) -> Expect:
    return Expect("expect_column_values_to_not_be_null", {"column": column})


def unique(column: str) -> Expect:
    return Expect("expect_column_values_to_be_unique", {"column": column})


def among(column: str, *values: str) -> Expect:
    return Expect("expect_column_values_to_be_in_set", {"column": column, "value_set": list(values)})


def between(column: str, low: float | None, high: float | None = None, gating: bool = False) -> Expect:
    arguments = {"column": column, "min_value": low, "max_value": high}
    return Expect("expect_column_values_to_be_between", arguments, gating)


def total(column: str, low: float, high: float | None) -> Expect:
    return Expect("expect_column_sum_to_be_between", {"column": column, "min_value": low, "max_value": high})


def rows(least: int) -> Expect:
    return Expect("expect_table_row_count_to_be_between", {"min_value": least})
