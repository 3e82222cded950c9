"""Whether a check has passed on a dataset before. One that never has is known debt, or a wrong check."""

from collections.abc import Iterable
from datetime import datetime
from math import inf

from qss.model.records import Check, Result

FirstPasses = dict[str, float]
"""When each check first passed, in epoch seconds, under each of the check's keys."""


def with_passes_of(known: FirstPasses, results: Iterable[Result]) -> FirstPasses:
    passes = dict(known)
    for result in results:
        time = result.time.timestamp()
        for check in filter(result.proves, filter(is_tracked, result.checks)):
            keys = _keys(check, result.suite)
            # Only along with the name: arguments can be new in every run, as a bound on a date is.
            if time < passes.get(keys[0], inf):
                passes |= {key: min(time, passes.get(key, inf)) for key in keys}
    return passes


def has_passed(passes: Iterable[FirstPasses], check: Check, suite: str, by: datetime) -> bool:
    return any(known.get(key, inf) <= by.timestamp() for known in passes for key in _keys(check, suite))


def is_tracked(check: Check) -> bool:
    """Whether this check's first pass is recorded. That holds for GX's checks, from any release of the action."""
    return check.arguments is not None or check.auto_block == "once_passed"


def _keys(check: Check, suite: str) -> list[str]:
    """The keys of a check's first pass: its name, which survives new bounds, and its test, which survives a rename."""
    by_name = "\n".join((suite, check.name, *check.columns))
    return [by_name, f"{check.type} {check.arguments}"] if check.arguments else [by_name]
