"""One GX expectation result becomes one check.

This is the allow-list. Only a type, column names, a verdict, counts and the author's settings are copied.
Arguments and row conditions can hold data or SQL, so they appear as short digests at most.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from ge_actions.dimensions import DIMENSIONS, dimension_of
from ge_actions.errors import MalformedResult
from ge_actions.identity import digest
from ge_actions.messages import safe_message

Json = Mapping[str, Any]
Notice = Callable[[str], None]

SEVERITIES = ("critical", "warning", "info")
MAX_WEIGHT = 1_000_000
IN_MEMORY = "in memory: "
"""Starts an argument that stands for an object, by a name that is new in each run."""

NOT_NULL = "expect_column_values_to_not_be_null"
_COUNT_ROWS = ("expect_table_row_count_to_be_between", "expect_table_row_count_to_equal")
_COUNT_KEYS = ("element_count", "unexpected_count", "missing_count")
_ISSUE_KEYS = ("issues_open", "issues_fixed")
RESULT_KEYS = (*_COUNT_KEYS, *_ISSUE_KEYS, "skipped")

_RUN_ARGUMENTS = ("batch_id", "result_format", "include_config", "catch_exceptions")
_SWITCH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def read_checks(entries: list[Any], place: str, notice: Notice, fault: Notice | None = None) -> list[dict[str, Any]]:
    """With `fault`, an entry that cannot be read is reported to that and left out, unless they all are."""
    checks, readable, problems = [], [], []
    for index, entry in enumerate(entries):
        try:
            checks.append(_read_check(entry, f"{place}[{index}]", notice))
            readable.append(entry)
        except MalformedResult as error:
            problems.append(error)
    for problem in problems:
        if fault is None or not checks:
            raise problem
        fault(str(problem))
    _tell_twins_apart(checks, [_config(entry) for entry in readable])
    if any(_count(section(entry, "result").get("element_count")) for entry in readable):
        for check, entry in zip(checks, readable):
            if _found_nothing_to_judge(entry):  # in a batch that has rows, this is a real pass
                check["rows_checked"] = check["rows_failed"] = None
    # Left out, not `skipped`: a late delivery must stop counting once somebody has run the pipeline by hand.
    return [check for check, entry in zip(checks, readable) if section(entry, "result").get("skipped") is not True]


def is_empty_batch(entries: list[Json]) -> bool:
    for entry in (entry for entry in entries if isinstance(entry, Mapping)):
        config, outcome = _config(entry), section(entry, "result")
        counts_rows = _type(config).startswith("expect_table_row_count")
        rows = outcome.get("observed_value" if counts_rows else "element_count")
        # Under a row condition, no rows means only that none matched.
        if _count(rows) == 0 and not section(config, "kwargs").get("row_condition"):
            return True
    return False


def read_counts(entries: list[Any]) -> dict[str, Any] | None:
    """The batch's rows, and the nulls of each column whose expectations counted them. None if none counted rows."""
    rows, nulls = set(), {}
    for entry in (entry for entry in entries if isinstance(entry, Mapping)):
        config, outcome = _config(entry), section(entry, "result")
        kind, arguments = _type(config), section(config, "kwargs")
        if arguments.get("row_condition"):
            continue
        if kind in _COUNT_ROWS:
            rows.add(_count(outcome.get("observed_value")))
        elif kind.startswith("expect_column_value") and isinstance(column := arguments.get("column"), str):
            rows.add(_count(outcome.get("element_count")))
            missing = _count(outcome.get("unexpected_count" if kind == NOT_NULL else "missing_count"))
            if missing is not None:
                nulls[column.strip()] = missing
    rows.discard(None)
    # Counts that disagree are of a table that was being written.
    return {"rows": rows.pop(), "nulls": nulls} if len(rows) == 1 else None


def section(document: Json, key: str) -> Json:
    """An object inside a result. GX writes null for an empty one as often as it leaves it out."""
    value = document.get(key)
    return value if isinstance(value, Mapping) else {}


def number_repeats(checks: list[dict[str, Any]]) -> None:
    """Give each of several identical checks its own name, failures first, so that each one counts."""
    if len({check["name"] for check in checks}) == len(checks):
        return
    seen: Counter[tuple[str, ...]] = Counter()
    for check in sorted(checks, key=lambda c: (c["status"], c["gating"], c["weight"], c["severity"], c["dimension"])):
        identity = (check["name"], *check["columns"])
        seen[identity] += 1
        if seen[identity] > 1:
            check["name"] += f" #{seen[identity]}"


def _found_nothing_to_judge(entry: Json) -> bool:
    """No row met its condition, or its column is null in all of them."""
    rows, _, missing = (_count(section(entry, "result").get(key)) for key in _COUNT_KEYS)
    return rows == missing if rows else rows == 0 and bool(section(_config(entry), "kwargs").get("row_condition"))


def _config(entry: Json) -> Json:
    return section(entry, "expectation_config") or entry  # describe() flattens the configuration


def _type(config: Json) -> str:
    kind = config.get("type") or config.get("expectation_type")
    return kind if isinstance(kind, str) else ""


def _arguments(config: Json) -> dict[str, Any]:
    given = {str(key): value for key, value in section(config, "kwargs").items() if key not in _RUN_ARGUMENTS}
    return {key: value for key, value in given.items() if not (isinstance(value, str) and value.startswith(IN_MEMORY))}


def _read_check(entry: Any, place: str, notice: Notice) -> dict[str, Any]:
    if not isinstance(entry, Mapping):
        raise MalformedResult(f"{place}: expected an expectation's result, which is an object")
    config = _config(entry)
    kind, arguments = _type(config), section(config, "kwargs")
    if not kind:
        raise MalformedResult(f"{place}: the expectation's type is missing")
    columns, outcome = _columns(kind, arguments), section(entry, "result")
    name = f"{kind}({', '.join(columns)})" if columns else kind
    if arguments.get("row_condition"):
        name += f" where {digest(arguments['row_condition'], 8)}"
    settings = author_settings(config, name, notice)
    status = _status(entry, place)
    is_serious = "gating" not in settings and settings.get("severity", "critical") == "critical"
    return {
        "name": name,
        "type": kind,
        "columns": columns,
        "arguments": digest(_arguments(config), 8),
        "status": status,
        "dimension": dimension_of(kind),
        "severity": "critical",
        "weight": 1.0,
        "gating": False,
        **_counts(outcome),
        **(_message(entry) if status == "errored" else {}),
        **{key: count for key in _ISSUE_KEYS if (count := _count(outcome.get(key))) is not None},
        **({"auto_block": "once_passed"} if is_serious else {}),
        **reach_of_time_bounds(kind, arguments),
        **settings,
    }


def reach_of_time_bounds(kind: str, arguments: Json) -> dict[str, str]:
    """A bound on the newest or oldest time says which rows are there, and so concerns every column."""
    if not kind.startswith(("expect_column_max_", "expect_column_min_")):
        return {}
    low, high = (not _is_number(arguments.get(key)) for key in ("min_value", "max_value"))
    is_freshness = kind.startswith("expect_column_max_") and low and arguments.get("max_value") is None
    return {**({"concerns": "rows"} if low or high else {}), **({"dimension": "timeliness"} if is_freshness else {})}


def _is_number(bound: object) -> bool:
    """A bound that is left out passes for one."""
    try:
        return bound is None or not math.isnan(float(str(bound)))
    except ValueError:
        return False


def _columns(kind: str, arguments: Json) -> list[str]:
    if kind.startswith("expect_table_"):
        return []  # their `column_list` is the expected schema, not what they look at
    listed = arguments.get("column_list")
    named = [arguments.get(key) for key in ("column", "column_A", "column_B")]
    columns = [str(column).strip() for column in (listed if isinstance(listed, list) else named) if column is not None]
    return list(filter(None, columns))


def _status(entry: Json, place: str) -> str:
    success = entry.get("success", "missing")
    if success is not None and not isinstance(success, bool):
        raise MalformedResult(f"{place}.success: must be true or false")
    if _exceptions(entry) or success is None:
        return "errored"
    return "passed" if success else "failed"


def _exceptions(entry: Json) -> list[Json]:
    # The flag is at the top, or under the id of each metric that failed; one file can hold both shapes.
    info = section(entry, "exception_info")
    return [part for part in (info, *info.values()) if isinstance(part, Mapping) and part.get("raised_exception")]


def _message(entry: Json) -> dict[str, str]:
    safe = (safe_message(part.get("exception_message")) for part in _exceptions(entry))
    return next(({"message": message} for message in safe if message), {})


def _count(value: object) -> int | None:
    if isinstance(value, (int, float)) and not isinstance(value, bool) and 0 <= value < 2**63:
        return int(value)
    return None


def _counts(outcome: Json) -> dict[str, int]:
    rows, failed, missing = (_count(outcome.get(key)) for key in _COUNT_KEYS)
    if rows is None or failed is None:
        return {}  # alone, `unexpected_count` counts distinct values and not rows
    # GX does not judge null values, and leaves them out of `mostly` in the same way.
    return {"rows_checked": max(rows - (missing or 0), failed), "rows_failed": failed}


def _weight(text: str) -> float | None:
    try:
        weight = float(text)
    except ValueError:
        return None
    return weight if math.isfinite(weight) and 0 <= weight <= MAX_WEIGHT else None


_SETTINGS: dict[str, tuple[Callable[[str], object], str]] = {
    "dimension": (lambda text: text if text in DIMENSIONS else None, "one of " + ", ".join(DIMENSIONS)),
    "severity": (lambda text: text if text in SEVERITIES else None, "one of " + ", ".join(SEVERITIES)),
    "weight": (_weight, f"a number from 0 to {MAX_WEIGHT:,}"),
    "gating": (_SWITCH.get, "true or false"),
}


def author_settings(config: Json, name: str, notice: Notice) -> dict[str, object]:
    meta = section(config, "meta")
    # A bare `severity` in meta is often a team's own word for something else, so only GX's field and ours count.
    given = {**_lower_keys(meta), "severity": config.get("severity"), **_lower_keys(section(meta, "qss"))}
    for key in _lower_keys(section(meta, "qss")).keys() - {"name", *_SETTINGS}:
        notice(f"{name}: the key {key!r} under `qss` in its meta was ignored: it takes name, {', '.join(_SETTINGS)}")
    settings: dict[str, object] = {}
    if own_name := str(_lower_keys(section(meta, "qss")).get("name") or "").strip():
        settings["name"] = own_name[:200]
    for key, (parse, expected) in _SETTINGS.items():
        if given.get(key) is None:
            continue
        value = parse(str(given[key]).strip().lower())
        if value is None:
            # Refusing the whole result for this would lose its failures.
            notice(f"{name}: its {key} was ignored: it must be {expected}")
        else:
            settings[key] = value
    return settings


def _lower_keys(mapping: Json) -> dict[str, Any]:
    return {str(key).lower(): value for key, value in mapping.items()}


def _tell_twins_apart(checks: list[dict[str, Any]], configs: list[Json]) -> None:
    """Name checks of one type on the same columns by the arguments in which they differ. GX reorders results."""
    twins = defaultdict(list)
    for check, config in zip(checks, configs):
        twins[check["name"]].append((check, _arguments(config)))
    for group in twins.values():
        first = group[0][1]
        keys = {key for _, arguments in group for key in arguments}
        differing = [key for key in keys if any(arguments.get(key) != first.get(key) for _, arguments in group[1:])]
        if differing:
            for check, arguments in group:
                check["name"] += f" with {digest({key: arguments.get(key) for key in differing}, 8)}"
    number_repeats(checks)
