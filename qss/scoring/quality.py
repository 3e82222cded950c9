"""A dataset's current checks, as its domain's policy sees them, and the scores that follow from them alone."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import fsum
from typing import NamedTuple

from qss.model.policy import CheckRule, Policy, Rules
from qss.model.records import FAILING, Check, CheckStatus, Result, Retirement
from qss.scoring.catalog import Catalog
from qss.scoring.evidence import current_evidence
from qss.scoring.names import folded, glob

POLICY_SUITE = "(policy)"

_BADNESS = {"skipped": 0, "passed": 1, "errored": 2, "failed": 2}


class CurrentCheck(NamedTuple):
    check: Check
    weight: float
    """The check's weight, times its dimension's and its severity's."""
    suite: str
    partition: str | None
    time: datetime

    @property
    def failing(self) -> bool:
        return self.check.status in FAILING

    @property
    def blocking(self) -> bool:
        return self.check.gating and self.failing


@dataclass(frozen=True, slots=True)
class Standing:
    """What the mesh keeps of a dataset's checks."""

    cqs: float | None = None
    own: float | None = None
    blocking: bool = False
    failing: tuple[CurrentCheck, ...] = ()
    """The checks that cost it points: gating ones first, then the heaviest."""
    validated_at: datetime | None = None
    stale: bool = False
    empty_batch: bool = False
    has_checks: bool = False
    retired: bool = False
    review_at: datetime | None = None
    """After this, the passing of time alone changes it."""


class Assessment(NamedTuple):
    standing: Standing
    checks: list[CurrentCheck]


def cqs(checks: Iterable[CurrentCheck]) -> float | None:
    judged = [current for current in checks if current.check.status != "skipped"]
    total = fsum([current.weight for current in judged])  # fsum: the same in any order
    passed = fsum([current.weight for current in judged if current.check.status == "passed"])
    return 100 * (passed / total) if total else None


def dimension_scores(checks: Iterable[CurrentCheck]) -> dict[str, float]:
    by_dimension = defaultdict(list)
    for current in checks:
        by_dimension[current.check.dimension].append(current)
    return {name: score for name in sorted(by_dimension) if (score := cqs(by_dimension[name])) is not None}


def assess(
    catalog: Catalog,
    node: int,
    results: Sequence[Result],
    retirements: Sequence[Retirement],
    policy: Policy,
    now: datetime,
) -> Assessment:
    entry = catalog[node]
    rules = policy.rules(entry.domain)
    check_rules = _check_rules(catalog, node, policy)
    evidence = current_evidence(results, retirements, rules.partition_window)
    checks = _worst_of_each(evidence.reports, rules, check_rules)

    now = min(now, entry.dropped_at or now)  # a dropped dataset hands on its last score, and does not age
    validated_at = max((current.time for current in checks if current.check.status != "skipped"), default=None)
    has_checks = bool(checks)
    freshness = next((age for pattern, age in reversed(rules.freshness.items()) if entry.matches(pattern)), None)
    if freshness is not None and validated_at is not None:
        checks += _freshness_check(validated_at, freshness, now, rules, check_rules)
    deadlines = [validated_at + age for age in (freshness, rules.stale_after) if validated_at and age is not None]

    failing = [current for current in checks if current.failing and (current.weight or current.check.gating)]
    failing.sort(key=lambda current: (not current.check.gating, -current.weight, current.check[:2], current.suite))
    blocking = bool(failing) and failing[0].blocking
    score = cqs(checks)
    standing = Standing(
        cqs=score,
        own=0.0 if blocking else score,
        blocking=blocking,
        failing=tuple(failing),
        validated_at=validated_at,
        stale=validated_at is not None and now > validated_at + rules.stale_after,
        empty_batch=_newest_batch_is_empty(evidence.needed),
        has_checks=has_checks,
        retired=not evidence.needed and any(retirement.whole for retirement in retirements),
        review_at=None if entry.dropped_at else min((time for time in deadlines if time >= now), default=None),
    )
    return Assessment(standing, checks)


def _check_rules(catalog: Catalog, node: int, policy: Policy) -> list[CheckRule]:
    entry = catalog[node]
    rules = [rule for rule in policy.rules(entry.domain).checks if entry.matches(rule.dataset)]
    # A result that could belong to several datasets is gating if it would be for any of them.
    for candidate in catalog.ambiguous[node] if entry.candidates else ():
        rules += [rule for rule in _check_rules(catalog, candidate, policy) if rule.gating]
    return rules


def _worst_of_each(
    reports: list[tuple[Check, Result]], rules: Rules, check_rules: list[CheckRule]
) -> list[CurrentCheck]:
    worst: dict[tuple[str, str, tuple[str, ...]], CurrentCheck] = {}
    for reported, result in reports:
        check = _apply(check_rules, reported, result.suite) if check_rules else reported
        if check is None:
            continue
        current = CurrentCheck(check, _weight(check, rules), result.suite, result.partition, result.time)
        rival = worst.setdefault((result.suite, check.name, check.columns), current)
        if rival is not current and _badness(current) > _badness(rival):
            worst[result.suite, check.name, check.columns] = current
    return list(worst.values())


def _badness(current: CurrentCheck) -> tuple[int, bool, float, datetime, str]:
    # Of two failures the one that costs more, of two passes the newer. The text only makes the choice repeatable.
    cost = current.weight if current.failing else 0
    return _BADNESS[current.check.status], current.blocking, cost, current.time, repr(current)


def _weight(check: Check, rules: Rules) -> float:
    return check.weight * rules.weights.get(check.dimension, 1) * rules.severity_weights[check.severity]


def rule_matches(rule: CheckRule, check: Check, suite: str) -> bool:
    names = (check.name, check.type or check.name)
    return bool(glob(rule.suite).match(folded(suite))) and any(glob(rule.check).match(folded(name)) for name in names)


def _apply(check_rules: list[CheckRule], check: Check, suite: str) -> Check | None:
    enabled = True
    for rule in check_rules:
        if rule_matches(rule, check, suite):
            enabled = enabled if rule.enabled is None else rule.enabled
            changes = rule.model_dump(include={"gating", "weight", "dimension", "severity"}, exclude_none=True)
            check = check._replace(status=_judged_again(check, rule.pass_percent), **changes)
    return check if enabled else None


def _judged_again(check: Check, pass_percent: float | None) -> CheckStatus:
    has_verdict = check.status in ("passed", "failed")
    if pass_percent is None or not has_verdict or not check.rows_checked or check.rows_failed is None:
        return check.status
    # Not at two decimals: one bad row in a million must fail a pass_percent of 100.
    passing = 100 * (check.rows_checked - check.rows_failed) / check.rows_checked
    return "passed" if passing >= pass_percent else "failed"


def _freshness_check(
    validated_at: datetime, freshness: timedelta, now: datetime, rules: Rules, check_rules: list[CheckRule]
) -> list[CurrentCheck]:
    status: CheckStatus = "failed" if now > validated_at + freshness else "passed"
    check = _apply(check_rules, Check("freshness", (), status, dimension="timeliness"), POLICY_SUITE)
    return [CurrentCheck(check, _weight(check, rules), POLICY_SUITE, None, validated_at)] if check else []


def _newest_batch_is_empty(results: list[Result]) -> bool:
    """In any suite. An empty partition of last weekend says nothing about today."""
    newest = {result.suite: result for result in sorted(results, key=lambda result: result.time)}
    return any(
        result.time == newest[result.suite].time or (result.run is not None and result.run == newest[result.suite].run)
        for result in results
        if result.empty_batch
    )
