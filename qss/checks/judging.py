"""Applies the policy to reported checks: it can switch them off, weight them, make them gating or judge them again."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from qss.catalog.names import folded, glob
from qss.checks.first_passes import FirstPasses, has_passed
from qss.model.decisions import Failing
from qss.model.profiles import Anomaly, is_measured
from qss.model.records import FAILING, Build, Check, CheckStatus, Dimension, Result
from qss.policy.rules import CheckRule, Rules

POLICY_SUITE = "(policy)"
BUILD_SUITE = "(builds)"
SET_ASIDE_SUITE = "(set aside)"
MONITOR_SUITE = "(monitors)"
ANOMALY = "anomaly"
"""The type of the check that stands for one."""

_TWIN_MARK = re.compile(r"( with [0-9a-f]{8})?( #\d+)?$")


class CurrentCheck(NamedTuple):
    check: Check
    weight: float
    """The check's weight, times its dimension's and its severity's."""
    suite: str
    partition: str | None
    time: datetime
    result: str
    blocks: bool = False
    """Whether its failure blocks the dataset: it is gating, or `auto_block` applies to it."""
    data_source: str | None = None
    overridden: bool = False
    anomaly: Anomaly | None = None
    """The anomaly that it stands for, if it is a monitor's."""

    @property
    def identity(self) -> tuple[str, str, tuple[str, ...]]:
        return self.suite, self.check.name, self.check.columns

    @property
    def label(self) -> str:
        return label(self.check)

    @property
    def description(self) -> str:
        """Its label or, for an anomaly, what was found. Unlike the label, that changes from batch to batch."""
        return self.anomaly.message if self.anomaly else self.label

    @property
    def failing(self) -> bool:
        return self.check.status in FAILING and not self.overridden

    def as_failing(self, dataset: str) -> Failing:
        return Failing(dataset, *self.identity, self.partition, self.blocks, self.result)

    @property
    def blocking(self) -> bool:
        return self.blocks and self.failing

    @property
    def awaits_a_build(self) -> bool:
        """Whether this is a check for a failed or overdue build, or for an anomaly, which the next good run clears."""
        is_overdue = (self.suite, self.check.name) == (POLICY_SUITE, "built_within")
        return self.suite == BUILD_SUITE or is_overdue or self.anomaly is not None

    @property
    def is_lateness(self) -> bool:
        return self.anomaly is not None and self.anomaly.metric == "lateness"

    @property
    def counts(self) -> bool:
        """Whether its failure has any effect."""
        return bool(self.weight) or self.blocks


class Judge:
    """Applies the policy's rules to one dataset's checks, and records which rules matched."""

    def __init__(self, rules: Rules, check_rules: list[CheckRule], passes: Sequence[FirstPasses] = ()) -> None:
        self._weights, self._severity_weights = rules.weights, rules.severity_weights
        self._auto_block, self._check_rules, self._passes = rules.auto_block, check_rules, passes
        self.used: set[CheckRule] = set()

    def all(self, reports: list[tuple[Check, Result]]) -> list[CurrentCheck]:
        if self._check_rules:
            reports = [(ruled, result) for check, result in reports if (ruled := self._apply(check, result.suite))]
        return [
            self._current(check, result.suite, result.partition, result.time_of(check), result.id, result.data_source)
            for check, result in reports
        ]

    def freshness(self, validated_at: datetime, is_late: bool) -> list[CurrentCheck]:
        check = Check("freshness", (), "failed" if is_late else "passed", None, "timeliness")
        return self._implied(check, POLICY_SUITE, validated_at, str(validated_at))

    def built_within(self, built_at: datetime | None, is_late: bool, now: datetime) -> list[CurrentCheck]:
        """The `built_within` check. A pass has no weight, because a job having run says nothing about its rows."""
        status: CheckStatus = "failed" if is_late else "passed"
        check = Check("built_within", (), status, None, "timeliness", weight=float(is_late), auto_block="always")
        return self._implied(check, POLICY_SUITE, built_at or now, str(built_at))

    def failed_build(self, build: Build) -> list[CurrentCheck]:
        """The check that stands for a failed build. The data is only late, so it blocks but changes no score."""
        check = Check("build", (), "failed", None, "timeliness", auto_block="always", detail=build.detail)
        implied = self._implied(check, BUILD_SUITE, build.finished_at, build.run)
        return [current._replace(weight=0.0, data_source=build.data_source) for current in implied]

    def anomaly(self, anomaly: Anomaly, known_at: datetime) -> list[CurrentCheck]:
        """The check that stands for an anomaly. It has no weight, and a rule can only gate or disable it."""
        columns = () if anomaly.column is None else (anomaly.column,)
        dimension: Dimension = "timeliness" if anomaly.metric == "lateness" else "validity"
        check = Check(f"{ANOMALY}:{anomaly.metric}", columns, "failed", ANOMALY, dimension, "warning", weight=0)
        # Nobody asked for the free monitors, so a rule that was written for all checks does not let them hold.
        rules = [rule for rule in self._check_rules if is_measured(anomaly.series) or names_anomalies(rule)]
        if not (ruled := self._apply(check, MONITOR_SUITE, rules)):
            return []
        # A day can be profiled again, and an override is for the value that the steward saw.
        value = "" if anomaly.metric == "lateness" else f" {anomaly.value:.12g}"
        check, batch = check._replace(gating=ruled.gating), anomaly.time.isoformat() + value
        return [CurrentCheck(check, 0, MONITOR_SUITE, anomaly.series, known_at, batch, check.gating, anomaly=anomaly)]

    def _implied(self, check: Check, suite: str, time: datetime, evidence: str) -> list[CurrentCheck]:
        """Apply the policy to a check that QSS adds itself. The list is empty if the policy switches it off."""
        return [self._current(ruled, suite, None, time, evidence)] if (ruled := self._apply(check, suite)) else []

    def _current(
        self, check: Check, suite: str, partition: str | None, time: datetime, result: str, source: str | None = None
    ) -> CurrentCheck:
        blocks = check.gating or (
            self._auto_block
            and check.auto_block is not None
            and check.severity == "critical"
            and (check.auto_block == "always" or has_passed(self._passes, check, suite, time))
        )
        return CurrentCheck(check, self._weight(check), suite, partition, time, result, blocks, source)

    def _weight(self, check: Check) -> float:
        return check.weight * self._weights.get(check.dimension, 1) * self._severity_weights[check.severity]

    def _apply(self, check: Check, suite: str, rules: Sequence[CheckRule] | None = None) -> Check | None:
        enabled, reported = True, check.severity
        for rule in self._check_rules if rules is None else rules:
            selected = reported in rule.when_severity or not rule.when_severity
            if selected and _is_suite(suite, rule.suite) and is_called(check, rule.check):
                self.used.add(rule)
                enabled = enabled if rule.enabled is None else rule.enabled
                changes = rule.model_dump(include={"gating", "weight", "dimension", "severity"}, exclude_none=True)
                changes |= {} if rule.gating is None else {"auto_block": None}
                check = check._replace(status=_judged_again(check, rule.pass_percent), **changes)
        return check if enabled else None


def names_anomalies(rule: CheckRule) -> bool:
    return rule.check.casefold().startswith(ANOMALY) or rule.suite == MONITOR_SUITE


def label(check: Check) -> str:
    unnamed = [column for column in check.columns if column not in check.name]
    return f"{check.name} ({', '.join(unnamed)})" if unnamed else check.name


def is_called(check: Check, pattern: str) -> bool:
    """Whether a pattern matches a check's name or type, with or without the suffix that tells duplicates apart."""
    names = {check.name, label(check), _TWIN_MARK.sub("", check.name), check.type or check.name}
    return any(glob(pattern).match(folded(name)) for name in names)


def _is_suite(suite: str, pattern: str) -> bool:
    """Whether a pattern matches a suite. `m.build.test` is OpenLineage's name for `m.test` under `dbt build`, so its
    pattern matches both."""
    names = {suite, re.sub(r"\.test$", ".build.test", suite)}
    return any(glob(pattern).match(folded(name)) for name in names)


def _judged_again(check: Check, pass_percent: float | None) -> CheckStatus:
    has_verdict = check.status in ("passed", "failed")
    if pass_percent is None or not has_verdict or not check.rows_checked or check.rows_failed is None:
        return check.status
    # Not at two decimals: one bad row in a million must fail a pass_percent of 100.
    passing = 100 * (check.rows_checked - check.rows_failed) / check.rows_checked
    return "passed" if passing >= pass_percent else "failed"
