"""Which columns a check finds duplicates in, however GX, dbt or another tool reports it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from qss.catalog.names import folded
from qss.model.records import Check

_TYPES = (
    *("unique", "expect_column_values_to_be_unique"),
    *("unique_combination_of_columns", "expect_compound_columns_to_be_unique"),
)
_OPTIONS = ("true", "false", "all_values_are_missing", "any_value_is_missing")
"""The arguments of dbt's packaged tests that are not columns."""

_NAME = r"[\w$#@ ]+"
_TEXT_TYPE = r"(?:n?varchar2?|text|string)"
_LITERAL = re.compile(r"'[^']*'")
_AROUND_COLUMNS = (
    re.compile(rf"::\s*{_TEXT_TYPE}\b()"),
    re.compile(rf"\bcast\s*\(({_NAME}) as {_TEXT_TYPE}\s*\)"),
    re.compile(rf"\b(?:coalesce|ifnull|nvl)\s*\(({_NAME}),\s*\)"),
    re.compile(r"\b(?:concat|concat_ws|md5)\s*(\()"),
)
"""What may stand around the columns of a concatenation. Other functions, such as `lower`, make values alike."""


class Uniqueness(NamedTuple):
    columns: frozenset[str]
    """Their folded names."""
    concatenated: bool = False
    """Whether it joined them into one text, in which (1, 11) and (11, 1) may look alike."""


def uniqueness_of(check: Check, table: str, known: Iterable[str]) -> Uniqueness | None:
    """None if it is another kind of check, or does not show its columns. `known` are some of the table's, folded."""
    kind, known = folded(check.type or check.name).rpartition(".")[2], set(known)
    if kind not in _TYPES:
        return None
    if not check.columns:
        return _in_dbt_name(folded(check.name), kind, table, known) if kind in _TYPES[2:] else None
    names = frozenset(map(folded, check.columns))
    if len(names) > 1 or names <= known:
        return Uniqueness(names)
    return _in_expression(check.columns[0])


def _in_dbt_name(name: str, kind: str, table: str, known: set[str]) -> Uniqueness | None:
    """dbt names a test by its type, its table and its arguments: `unique_combination_of_columns_lines_id__line`."""
    source = r"\w+?_" if f"source_{kind}_" in name else ""
    if not (found := re.search(rf"{kind}_{source}{re.escape(_flat(folded(table)))}_(\w+)", name)):
        return None
    spelled = {_flat(column): column for column in known}
    argument = "|".join([*map(re.escape, sorted(spelled, key=len, reverse=True)), ".+?"])
    words = re.findall(f"({argument})(?:__|$)", found[1])
    columns = frozenset(spelled.get(word, word) for word in words if word in spelled or word not in _OPTIONS)
    return Uniqueness(columns) if columns else None


def _flat(name: str) -> str:
    return re.sub("[^0-9a-z_]+", "_", name)


def _in_expression(expression: str) -> Uniqueness | None:
    """From a list of columns, or their concatenation."""
    text = folded(_LITERAL.sub("", expression))
    concatenated = "||" in text or "(" in text
    for pattern in _AROUND_COLUMNS:
        text = pattern.sub(r"\1", text)
    names = [name for part in re.split(r"\|\||[(),]", text) if (name := part.strip())]
    is_plain = names and not re.search(r"\w\s*\(", text) and all(re.fullmatch(_NAME, name) for name in names)
    return Uniqueness(frozenset(names), concatenated) if is_plain else None
