"""The quality dimension that a check's type implies."""

from __future__ import annotations

from functools import lru_cache

DIMENSIONS = ("accuracy", "completeness", "consistency", "timeliness", "uniqueness", "validity")

# Words rather than a list of types, so that custom and future expectations are placed too. The first fit wins.
_WORDS = (
    ("timeliness", ("fresh", "freshness", "recent", "recency", "timely", "stale")),
    ("consistency", ("other_table", "query_results", "pair", "multicolumn", "increasing", "decreasing")),
    ("consistency", ("relationships", "equality")),
    ("uniqueness", ("unique", "duplicate", "duplicates")),
    ("completeness", ("null", "row_count", "contain_set", "to_exist", "missing")),
    ("accuracy", ("mean", "median", "sum", "min", "max", "stdev", "quantile", "divergence", "z_scores", "outliers")),
)


@lru_cache(maxsize=1024)
def dimension_of(check_type: str) -> str:
    padded = f"_{check_type.lower()}_"
    for dimension, words in _WORDS:
        if any(f"_{word}_" in padded for word in words):
            return dimension
    return "validity"
