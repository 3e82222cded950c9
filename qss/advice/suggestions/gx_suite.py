"""Suggestions as a GX suite's JSON."""

import json
import re
from collections.abc import Sequence
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from qss.advice.suggestions.rules import BOUNDS, Version
from qss.documents.suggestions import Suggestion

_PLACEHOLDERS = ["", "-", "?", "N/A", "n/a", "NULL", "null", "None", "none", "UNKNOWN", "Unknown", "unknown"]
"""The commonest of those that `placeholder_share` counts."""


def gx_suite(dataset: str, suggestions: Sequence[Suggestion], version: Version = None) -> str:
    """GX 1.0 renamed two keys, and neither release takes the other's."""
    is_old = version is not None and version < (1,)
    expectations = []
    for one in suggestions:
        kind, arguments = _expectation(one)
        meta: dict[str, Any] = {"suggested_from": one.origins, "reason": one.reason}
        if one.kind in BOUNDS:
            meta["qss"] = {"severity": "warning"}
        expectations.append({"expectation_type" if is_old else "type": kind, "kwargs": arguments, "meta": meta})
    name = re.sub(r"\W+", "_", dataset)[-60:].strip("_") + "_suggested"  # GX makes a file's path of it
    # GX runs a suite that lies in its project's folder only if it has an id.
    head = {"expectation_suite_name": name} if is_old else {"name": name, "id": str(uuid5(NAMESPACE_URL, dataset))}
    return json.dumps({**head, "expectations": expectations, "meta": {}}, indent=2) + "\n"


def _expectation(one: Suggestion) -> tuple[str, dict[str, Any]]:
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
