"""How a test, a source's freshness or a model's contract asks for less than it did."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ge_actions.gx_checks import author_settings, section
from qss.model.sources.allowed import Allowed, is_number
from qss.model.words import count, listed
from qss.sources.dbt.details import PERIODS
from qss.sources.dbt.diff.sides import Details
from qss.sources.dbt.nodes import Config, Node, TestMetadata

_THRESHOLD = re.compile(r"\s*(>=|>|!=|<>)\s*(\d{1,18})\s*")
_SEVERITIES = ["info", "warning", "critical"]
_SAID_ELSEWHERE = ("model", "column_name", "name", "config", "where", "severity", "warn_if", "error_if", "limit")
_LISTS = ("values", "value_set")
_BOUNDS = ("min_value", "max_value", "inclusive", "strictly")


def of_settings(before: Node, after: Node) -> Iterator[str]:
    yield from _of_config(before.config, after.config)
    was, now = (author_settings({"meta": node.all_meta}, "", lambda _: None) for node in (before, after))
    if now.get("gating") is False and was.get("gating") is not False:
        yield "gating is now false"
    elif was.get("gating") and not now.get("gating"):
        yield "gating was removed"
    weights = was.get("weight", 1), now.get("weight", 1)
    if is_number(weights[0]) and is_number(weights[1]) and weights[1] < weights[0]:
        yield f"weight is {weights[1]:g}, not {weights[0]:g}"
    levels = [str(settings.get("severity", "critical")) for settings in (was, now)]
    if _SEVERITIES.index(levels[1]) < _SEVERITIES.index(levels[0]):
        yield f"its severity in meta is {levels[1]}, not {levels[0]}"


def _of_config(before: Config, after: Config) -> Iterator[str]:
    if (before.severity, after.severity) == ("error", "warn"):
        yield "severity is warn, not error"
    for name in ("warn_if", "error_if") if before.severity == after.severity == "error" else ("warn_if",):
        was, now = getattr(before, name), getattr(after, name)
        if was.split() != now.split() and not _tolerated(now) <= _tolerated(was):
            yield f"{name} is {now}, not {was}"
    if after.where and after.where.split() != before.where.split():
        yield f"only where {after.where}"
    is_raised = is_number(before.limit) and is_number(after.limit) and after.limit > before.limit
    if after.limit not in (None, before.limit) and not is_raised:
        yield f"limit is {after.limit}"
    if after.fail_calc != before.fail_calc:
        yield f"fail_calc is {after.fail_calc}, not {before.fail_calc}"


def _tolerated(condition: str) -> float:
    """How many failing rows a threshold lets pass. NaN, which is never less than another, if that cannot be told."""
    found = _THRESHOLD.fullmatch(condition)
    if not found or (found[1] in ("!=", "<>") and int(found[2])):
        return math.nan
    return int(found[2]) - (found[1] == ">=")


def of_arguments(before: TestMetadata, after: TestMetadata, same_inputs: bool) -> Iterator[str]:
    was, now = before.arguments, after.arguments
    names = {name for name in was | now if was.get(name) != now.get(name)}.difference(_SAID_ELSEWHERE)
    if same_inputs:  # such an argument follows a renamed model
        names.difference_update(("to", "compare_model"))
    for name in names.intersection(_LISTS):
        is_listed = isinstance(was.get(name), list) and isinstance(now.get(name), list)
        if is_listed and before.name in ("accepted_values", "expect_column_values_to_be_in_set"):
            names.remove(name)
            if more := sorted(set(map(str, now[name])) - set(map(str, was[name]))):
                yield f"also accepts {listed(more)}"
    if names.intersection(_BOUNDS) and (old := before.allowed) and (new := after.allowed):
        names.difference_update(_BOUNDS)
        if _is_wider(old, new):
            yield f"accepts {_range(new)}, not only {_range(old)}"
    if names:
        yield f"its {listed(sorted(names))} changed"


def _is_wider(old: Allowed, new: Allowed) -> bool:
    lows = [(-math.inf if one.low is None else one.low, one.strict_low) for one in (old, new)]
    highs = [(math.inf if one.high is None else one.high, not one.strict_high) for one in (old, new)]
    return (old.low is not None and lows[1] < lows[0]) or (old.high is not None and highs[1] > highs[0])


def _range(allowed: Allowed) -> str:
    return " and ".join(f"{sign} {bound}" for sign, bound in allowed.bounds)


def of_freshness(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    """Of two sources, as the manifests have them."""
    was, now = section(before, "freshness"), section(after, "freshness")
    limits = [(name, section(was, name), section(now, name)) for name in ("warn_after", "error_after")]
    for name, old, new in (declared := [one for one in limits if _seconds(one[1]) < math.inf]):
        if _seconds(new) == math.inf:
            yield f"{name} was dropped"
        elif _seconds(new) > _seconds(old):
            yield f"{name} is {count(new['count'], new['period'])}, not {count(old['count'], old['period'])}"
    if declared and any(_seconds(new) < math.inf for _, _, new in limits):
        if now.get("filter") not in (None, was.get("filter")):
            yield f"only where {now['filter']}"
        for name in ("loaded_at_field", "loaded_at_query"):
            if before.get(name) and before[name] != after.get(name):
                yield f"its {name} changed"


def _seconds(limit: Mapping[str, Any]) -> float:
    number, period = limit.get("count"), str(limit.get("period"))
    return number * PERIODS[period] if is_number(number) and period in PERIODS else math.inf


def of_contract(before: Details, after: Details) -> Iterator[str]:
    if not before.is_enforced:
        return
    if not after.is_enforced:
        yield "no longer enforced"
        return
    if dropped := sorted(before.declared.keys() - after.declared.keys()):
        yield f"no longer has {listed(dropped)}"
    for column, kind, _ in sorted(_constraints(before) - _constraints(after)):
        if column not in dropped:
            yield f"no longer has the constraint {kind}" + f" on {column}" * bool(column)


def _constraints(details: Details) -> set[tuple[str, str, str]]:
    return {
        (name, str(one.get("type")), str([one.get("expression"), one.get("columns")]))
        for name, part in (("", details), *details.declared.items())
        for one in part.constraints
    }
