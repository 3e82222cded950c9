"""Ids that are the same wherever they are computed, so that a result that comes by two ways counts once."""

from __future__ import annotations

import getpass
import hashlib
import json
from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Any

SUITE_TYPE = "ge_expectation_suite"
RESULT_TYPE = "ge_validation_result"

# Stored ids depend on these lists: a change would make every result that is sent again look new.
_RESULT_KEYS = ("dataset", "suite", "time", "partition", "run", "batch", "stage")
_CHECK_KEYS = ("name", "status", "dimension", "severity", "gating", "rows_checked", "rows_failed", "arguments")


def digest(value: object, length: int) -> str:
    try:
        text = json.dumps(value, sort_keys=True, default=str)
    except TypeError:  # keys of several types, as YAML allows
        text = ascii(value)
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def iso_time(time: datetime) -> str:
    return time.astimezone(timezone.utc).isoformat().replace("+00:00", "Z")


def result_id(result: Mapping[str, Any]) -> str:
    """Identify a plain result, with its defaults filled in, by what it says. The order of checks does not count."""
    checks = sorted(
        repr([*map(check.get, _CHECK_KEYS), float(check["weight"]), *check["columns"]]) for check in result["checks"]
    )
    return digest([[result.get(key) for key in _RESULT_KEYS], bool(result.get("partial")), checks], 32)


def result_prefix(dataset: str) -> str:
    """In Atlas the dataset's id leads, so that its access rules can give each team its results and no others."""
    return f"{dataset}::result::"


def local_user() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return None
