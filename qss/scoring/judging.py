"""A reported check, as the policy has it: switched off, weighted, made gating, or judged again."""

import re
from datetime import datetime
from typing import NamedTuple

from qss.model.decisions import Failing
from qss.model.policy import CheckRule, Rules
from qss.model.records import FAILING, Check, CheckStatus, Result
from qss.scoring.names import folded, glob

POLICY_SUITE = "(policy)"

_TWIN_MARK = re.compile(r"( with [0-9a-f]{8})?( #\d+)?$")


class CurrentCheck(NamedTuple):
    check: Check
    weight: float
    """The check's weight, times its dimension's and its severity's."""
    suite: str
    partition: str | None
    time: datetime
    result: str
    overridden: bool = False

    @property
    def identity(self) -> tuple[str, str, tuple[str, ...]]:
        return self.suite, self.check.name, self.check.columns

    @property
    def failing(self) -> bool:
        return self.check.status in FAILING and not self.overridden

    def as_failing(self, dataset: str) -> Failing:
        return Failing(dataset, *self.identity, self.partition, self.check.gating, self.result)

    @property
    def blocking(self) -> bool:
        return self.check.gating and self.failing


class Judge:
    """For one dataset."""

    def __init__(self, rules: Rules, check_rules: list[CheckRule]) -> None:
        self._weights, self._severity_weights = rules.weights, rules.severity_weights
        self._check_rules = check_rules
        self.used: set[CheckRule] = set()

    def all(self, reports: list[tuple[Check, Result]]) -> list[CurrentCheck]:
        if self._check_rules:
            reports = [(ruled, result) for check, result in reports if (ruled := self._apply(check, result.suite))]
        return [CurrentCheck(check, self._weight(check), r.suite, r.partition, r.time, r.id) for check, r in reports]

    def freshness(self, validated_at: datetime, is_late: bool) -> list[CurrentCheck]:
        check = self._apply(Check("freshness", (), "failed" if is_late else "passed", None, "timeliness"), POLICY_SUITE)
        return (
            [CurrentCheck(check, self._weight(check), POLICY_SUITE, None, validated_at, str(validated_at))]
            if check
            else []
        )

    def _weight(self, check: Check) -> float:
        return check.weight * self._weights.get(check.dimension, 1) * self._severity_weights[check.severity]

    def _apply(self, check: Check, suite: str) -> Check | None:
        enabled = True
        for rule in self._check_rules:
            if glob(rule.suite).match(folded(suite)) and is_called(check, rule.check):
                self.used.add(rule)
                enabled = enabled if rule.enabled is None else rule.enabled
                changes = rule.model_dump(include={"gating", "weight", "dimension", "severity"}, exclude_none=True)
                check = check._replace(status=_judged_again(check, rule.pass_percent), **changes)
        return check if enabled else None


def label(check: Check) -> str:
    unnamed = [column for column in check.columns if column not in check.name]
    return f"{check.name} ({', '.join(unnamed)})" if unnamed else check.name


def is_called(check: Check, pattern: str) -> bool:
    """By its name or its type. A rule goes on matching when a twin joins the suite, and the name gains a mark."""
    names = {check.name, label(check), _TWIN_MARK.sub("", check.name), check.type or check.name}
    return any(glob(pattern).match(folded(name)) for name in names)


def _judged_again(check: Check, pass_percent: float | None) -> CheckStatus:
    has_verdict = check.status in ("passed", "failed")
    if pass_percent is None or not has_verdict or not check.rows_checked or check.rows_failed is None:
        return check.status
    # Not at two decimals: one bad row in a million must fail a pass_percent of 100.
    passing = 100 * (check.rows_checked - check.rows_failed) / check.rows_checked
    return "passed" if passing >= pass_percent else "failed"
