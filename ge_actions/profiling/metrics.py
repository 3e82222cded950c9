"""The aggregates that are asked of each column, and the metrics that are made from them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from ge_actions.profiling.dialects import Dialect
from ge_actions.profiling.tables import Column

FEWEST_VALUES = 5
"""A mean of fewer values says too much about each of them."""
WITH_STRAYS = " and text"

_SHARES = ("distinct", "zero", "negative", "upper", "lower", "digit", "placeholder")


def aggregates(column: Column, sql: Dialect) -> dict[str, str]:
    value = column.value
    asked = {"values": f"count({value})", "distinct": f"count(DISTINCT {column.compared})"}
    if not column.has_equality:
        del asked["distinct"]
    if column.is_stray:
        asked["strays"] = sql.count_if(column.is_stray)
    if column.family == "boolean":
        asked["zero"] = sql.count_if(f"{value} = 0")
    elif column.family == "number":
        size = f"abs({column.number})"
        has_log = f"{size} BETWEEN 1e-300 AND 1e300"
        log = f"(CASE WHEN {has_log} THEN {sql.ln(size)} END)"
        asked["zero"] = sql.count_if(f"{value} = 0")
        asked["negative"] = sql.count_if(f"{value} < 0")
        asked["logs"] = sql.count_if(has_log)
        asked["log_mean"] = f"avg({log})"
        asked["log_variance"] = sql.variance(log)
    elif column.family == "text":
        has_upper, has_lower = sql.has_upper(value), sql.has_lower(value)
        asked["characters"] = f"sum({sql.length(value)})"
        asked["upper"] = sql.count_if(f"{has_upper} AND NOT ({has_lower})")
        asked["lower"] = sql.count_if(f"{has_lower} AND NOT ({has_upper})")
        asked["digit"] = sql.count_if(sql.has_digit(value))
        asked["placeholder"] = sql.count_if(sql.is_placeholder(value))
    return asked


def sent_column(column: Column, rows: int, found: Mapping[str, Any]) -> dict[str, Any]:
    """One column of one batch, as the service takes it."""
    # A file cannot say what type an empty column has, so no source does.
    kind: str = column.family if found.get("values") else ""
    if found.get("strays"):
        kind = kind + WITH_STRAYS if kind else "text"
    return {"name": column.name, "type": kind, "metrics": _metrics(rows, found) if rows and found else {}}


def _metrics(rows: int, found: Mapping[str, Any]) -> dict[str, float]:
    known = {name: float(number) for name, number in found.items() if number is not None}
    values = known["values"]
    metrics = {"null_share": (rows - values) / rows}
    if values:
        metrics.update({f"{name}_share": known[name] / values for name in _SHARES if name in known})
    if (logs := known.get("logs", 0)) >= FEWEST_VALUES:
        metrics["level"] = _rounded(math.exp(known["log_mean"]), digits=3)
        sample_variance = max(known["log_variance"], 0) * logs / (logs - 1)
        metrics["spread"] = _rounded(round(math.sqrt(sample_variance), 5), digits=4)
    if values >= FEWEST_VALUES and "characters" in known:
        metrics["length"] = _rounded(known["characters"] / values, digits=4)
    return metrics


def _rounded(number: float, digits: int) -> float:
    # First to 9 digits, so that engines which differ in the last bit round a half the same way.
    return float(f"{float(f'{number:.9g}'):.{digits}g}")
