"""How much a check can tell about the values of a column."""

import re
from datetime import datetime
from enum import IntEnum
from functools import lru_cache

from qss.checks.judging import CurrentCheck
from qss.documents.coverage import IdleReason
from qss.model.records import Check

_MOST_COLUMNS = 2
"""A check of more columns than this, such as a compound key, says little about any one of them."""

_OF_SHAPE = re.compile(
    r"_(to_exist|(column|field)s?_(exists?|present)|of_type|type_list|data_?types?|dtype|(has|is|column)_type"
    r"|row_?count|column_count|table_columns|schema_(check|change|changes|matches))_"
    r"|^_+(exists?|type|schema|rows|count|size|volume)_+$"
)
_OF_ANY_ROWS = re.compile(r"_(has|any|some|enough|min|number_of)_(rows|records|data)_|^_(table_)?(is_)?no[nt]_?empty_$")
_OF_PRESENCE = re.compile(r"_(null|nulls|notnull|missing|empty|required|complete|completeness|at_least_one)_")
_SEPARATORS = re.compile(r"[\W_]+")


class Strength(IntEnum):
    NONE = 0
    """No value can fail it: a row count, or that a column exists or has a type."""
    BASIC = 1
    """It notices only values that are missing or late, or does not say which column it is about."""
    FULL = 2
    """A wrong value can fail it: a range, a set, a pattern, uniqueness, a relationship, a team's own rule."""


def strength_of(check: Check) -> Strength:
    return _strength(check.type or check.name, check.columns, check.dimension, check.concerns == "inputs")


def why_idle(current: CurrentCheck, stale_before: datetime) -> IdleReason | None:
    """Why a check protects no values. None if it does."""
    if strength_of(current.check) is Strength.NONE:
        return "not_of_values"
    if not current.counts:
        return "weightless"
    if current.check.status == "skipped":
        return "skipped"
    if current.check.status == "passed" and current.check.rows_checked == 0:
        return "no_rows"
    return "stale" if current.time < stale_before else None


@lru_cache(maxsize=16_384)
def _strength(kind: str, columns: tuple[str, ...], dimension: str, is_of_inputs: bool) -> Strength:
    words = _without(columns, _as_words(kind))
    if _OF_SHAPE.search(words):
        return Strength.NONE
    if not columns:
        return Strength.NONE if dimension == "timeliness" or _OF_ANY_ROWS.search(words) else Strength.BASIC
    is_vague = is_of_inputs or len(columns) > _MOST_COLUMNS
    is_of_presence = dimension in ("completeness", "timeliness") or _OF_PRESENCE.search(words)
    return Strength.BASIC if is_vague or is_of_presence else Strength.FULL


def _without(columns: tuple[str, ...], words: str) -> str:
    """A check's name without its columns', so that `row_count is positive` is about values. GX's types have none."""
    for column in () if words.startswith("_expect_") else columns:
        before, found, after = words.rpartition(_as_words(column))
        words = f"{before}_{after}" if found and (before or after) else words
    return words


def _as_words(text: str) -> str:
    return f"_{_SEPARATORS.sub('_', text.casefold()).strip('_')}_"
