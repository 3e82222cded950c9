"""Suggestions as a GX suite's JSON."""

import json
import re
from collections.abc import Sequence
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from ge_actions.gx_checks import section
from qss.advice.suggestions.rules import BOUNDS, Merged, Version
from qss.documents.suggestions import Suggestion
from qss.model.errors import InvalidInput

_PLACEHOLDERS = ["", "-", "?", "N/A", "n/a", "NULL", "null", "None", "none", "UNKNOWN", "Unknown", "unknown"]
"""The commonest of those that `placeholder_share` counts."""
_LIMITS = {"low": "min_value", "high": "max_value", "strict_low": "strict_min", "strict_high": "strict_max"}


def gx_suite(dataset: str, suggestions: Sequence[Suggestion], version: Version = None) -> str:
    """GX 1.0 renamed two keys, and neither release takes the other's."""
    is_old = version is not None and version < (1,)
    expectations = [_configuration(one, is_old) for one in suggestions]
    name = re.sub(r"\W+", "_", dataset)[-60:].strip("_") + "_suggested"  # GX makes a file's path of it
    # GX runs a suite that lies in its project's folder only if it has an id.
    head = {"expectation_suite_name": name} if is_old else {"name": name, "id": str(uuid5(NAMESPACE_URL, dataset))}
    return json.dumps({**head, "expectations": expectations, "meta": {}}, indent=2) + "\n"


def merged_suite(content: bytes, suggestions: Sequence[Suggestion]) -> Merged:
    """A suite of any release, with those of the suggestions that it has no expectation like."""
    try:
        suite = json.loads(content)
    except ValueError as error:
        raise InvalidInput(f"not a GX suite, since it is not JSON: {error}") from None
    own = suite.get("expectations") if isinstance(suite, dict) else None
    if not isinstance(own, list) or not all(isinstance(one, dict) for one in own):
        raise InvalidInput("not a GX suite: it has no list of `expectations`")
    present = list(map(_subject, own))
    every = (_configuration(one, is_old="expectation_suite_name" in suite) for one in suggestions)
    new = [one for one in every if _subject(one) not in present]
    return Merged(json.dumps(suite | {"expectations": own + new}, indent=2) + "\n", len(new))


def _subject(expectation: dict[str, Any]) -> list[object]:
    arguments = section(expectation, "kwargs")
    kind = expectation.get("type") or expectation.get("expectation_type")
    return [kind, *(arguments.get(key) or None for key in ("column", "column_list", "row_condition"))]


def _configuration(one: Suggestion, is_old: bool) -> dict[str, Any]:
    kind, arguments = _expectation(one)
    meta: dict[str, Any] = {"suggested_from": one.origins, "reason": one.reason}
    if one.kind in BOUNDS:
        meta["qss"] = {"severity": "warning"}
    elif one.name:
        meta["qss"] = {"name": one.name}
    return {"expectation_type" if is_old else "type": kind, "kwargs": arguments, "meta": meta}


def _expectation(one: Suggestion) -> tuple[str, dict[str, Any]]:
    if one.allowed and one.allowed.values:
        return "expect_column_values_to_be_in_set", {"column": one.columns[0], "value_set": one.allowed.values}
    if one.allowed:
        limits = {_LIMITS[key]: value for key, value in one.allowed.model_dump(exclude_defaults=True).items()}
        return "expect_column_values_to_be_between", {"column": one.columns[0], **limits}
    if one.kind == "columns":
        return "expect_table_columns_to_match_set", {"column_set": one.columns, "exact_match": False}
    if one.kind == "rows":
        bounds = {"min_value": one.low, "max_value": one.high}
        return "expect_table_row_count_to_be_between", {key: int(rows) for key, rows in bounds.items() if rows}
    if len(one.columns) > 1:
        arguments = {"column_list": one.columns, "ignore_row_if": "any_value_is_missing"}
        return "expect_compound_columns_to_be_unique", arguments
    of_a_column: dict[str, tuple[str, dict[str, Any]]] = {
        "not_null": ("values_to_not_be_null", {}),
        "mostly_not_null": ("values_to_not_be_null", {"mostly": one.low}),
        "unique": ("values_to_be_unique", {}),
        "not_negative": ("values_to_be_between", {"min_value": 0}),
        "positive": ("values_to_be_between", {"min_value": 0, "strict_min": True}),
        "median": ("median_to_be_between", {"min_value": one.low, "max_value": one.high}),
        "upper_case": ("values_to_not_match_regex", {"regex": "[a-z]"}),
        "lower_case": ("values_to_not_match_regex", {"regex": "[A-Z]"}),
        "no_placeholders": ("values_to_not_be_in_set", {"value_set": _PLACEHOLDERS}),
    }
    ending, settings = of_a_column[one.kind]
    return f"expect_column_{ending}", {"column": one.columns[0], **settings}
