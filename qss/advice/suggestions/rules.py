"""What a suggested check asserts, in no tool's spelling, and how to tell it among a dataset's checks."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from qss.catalog.names import folded
from qss.documents.suggestions import Kind, Origin
from qss.model.records import Check
from qss.model.sources.allowed import Allowed
from qss.model.words import listed

Identity = tuple[Kind, frozenset[str]]
"""A kind of check, with the folded names of its columns."""

Version = tuple[int, ...] | None
"""A release of GX or dbt; None for the newest."""

BOUNDS: tuple[Kind, ...] = ("rows", "mostly_not_null", "median")
"""The kinds that a sound batch can miss by being unusual, with no bad row in it."""

_WORDS: dict[Kind, str] = {
    "not_null": "has no nulls",
    "unique": "is unique",
    "not_negative": "is not negative",
    "positive": "is positive",
    "upper_case": "is in upper case",
    "lower_case": "is in lower case",
    "no_placeholders": "has no placeholders",
}
_TYPES: dict[Kind, str] = {
    "columns": "expect_table_columns_to_match_set expect_table_columns_to_match_ordered_list",
    "rows": "expect_table_row_count_to_be_between expect_table_row_count_to_equal",
    "not_null": "not_null expect_column_values_to_not_be_null",
    "mostly_not_null": "not_null_proportion expect_column_proportion_of_non_null_values_to_be_between",
    "unique": "unique unique_combination_of_columns expect_column_values_to_be_unique "
    "expect_compound_columns_to_be_unique",
    "not_negative": "expect_column_min_to_be_between",
    "in_range": "accepted_range expect_column_values_to_be_between",
    "in_list": "accepted_values expect_column_values_to_be_in_set expect_column_distinct_values_to_be_in_set",
    "median": "expect_column_median_to_be_between expect_column_mean_to_be_between",
    "upper_case": "expect_column_values_to_match_regex expect_column_values_to_not_match_regex",
    "no_placeholders": "expect_column_values_to_not_be_in_set",
}
_KIND_OF_TYPE = {name: kind for kind, names in _TYPES.items() for name in names.split()}
_ALSO: dict[Kind, tuple[Kind, ...]] = {
    "not_null": ("mostly_not_null",),
    "not_negative": ("positive",),
    "upper_case": ("lower_case",),
    "in_range": ("not_negative", "positive"),
    "in_list": ("in_range", "not_negative", "positive", "upper_case", "lower_case", "no_placeholders"),
}
"""A result has no arguments, so a check of the first kind may as well be one of the others."""


class Rule(NamedTuple):
    kind: Kind
    columns: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    allowed: Allowed | None = None

    @property
    def identity(self) -> Identity:
        return self.kind, frozenset(() if self.kind == "columns" else map(folded, self.columns))

    @property
    def text(self) -> str:
        names, low, high = ", ".join(self.columns), self.low or 0, self.high
        if self.kind == "columns":
            return "it has its usual columns"
        if self.kind == "rows":
            return f"its rows number at least {low:,.0f}" + (f" and at most {high:,.0f}" if high else "")
        if self.kind == "mostly_not_null":
            return f"{names} has at most {1 - low:.0%} nulls"
        if self.allowed and self.allowed.values:
            return f"{names} is one of {listed(map(str, self.allowed.values))}"
        if self.allowed:
            return f"{names} is " + " and ".join(f"{operator} {bound}" for operator, bound in self.allowed.bounds)
        if self.kind == "median":
            return f"the median of {names} is from {low:g} to {high:g}"
        return f"{names} are unique together" if len(self.columns) > 1 else f"{names} {_WORDS[self.kind]}"


class Proposal(NamedTuple):
    rule: Rule
    origin: Origin
    reason: str
    name: str | None = None


@dataclass
class Advice:
    """What one origin proposes, and what it has to say of the rest."""

    proposals: list[Proposal] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


class Merged(NamedTuple):
    """A file of checks, once some have been added to it."""

    text: str
    added: int


def kind_of(check: Check) -> Kind | None:
    """None too for a check under a row condition, which says nothing of the other rows."""
    type_ = folded(check.type or check.name).rpartition(".")[2]
    return None if " where " in check.name else _KIND_OF_TYPE.get(type_)


def identities(checks: Iterable[Check]) -> set[Identity]:
    """The rules that these checks assert, or would make redundant."""
    found: set[Identity] = set()
    for check in checks:
        if kind := kind_of(check):
            found |= {(one, frozenset(map(folded, check.columns))) for one in (kind, *_ALSO.get(kind, ()))}
    return found


def parsed_version(text: str | None) -> Version:
    return tuple(map(int, text.split("."))) if text else None
