"""A dataset's current checks, as its domain's policy sees them, and the scores that follow from them alone."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from math import fsum
from typing import NamedTuple

from qss.model.decisions import Decision
from qss.model.policy import CheckRule, Policy, Rules
from qss.model.records import FAILING, Result, Retirement
from qss.scoring.catalog import Catalog, Entry
from qss.scoring.evidence import Evidence, current_evidence
from qss.scoring.judging import CurrentCheck, Judge

_BADNESS = {"skipped": 0, "passed": 1, "errored": 2, "failed": 2}


class Standing(NamedTuple):
    """What the mesh keeps of a dataset's checks."""

    cqs: float | None = None
    own: float | None = None
    blocking: bool = False
    failing: tuple[CurrentCheck, ...] = ()
    """The checks that cost it points: gating ones first, then the heaviest."""
    failures: tuple[CurrentCheck, ...] = ()
    """The same, once for each partition and batch that they fail in."""
    overridden: tuple[CurrentCheck, ...] = ()
    validated_at: datetime | None = None
    stale: bool = False
    empty_batch: bool = False
    has_checks: bool = False
    retired: bool = False
    review_at: datetime | None = None
    """After this, the passing of time alone changes it."""
    weight: float = 0
    """Of all its judged checks, if any fails."""

    @property
    def culprits(self) -> list[CurrentCheck]:
        """The checks that its own score is down to: while a gating one fails, the others make no difference."""
        return [current for current in self.failing if current.blocking or not self.blocking]


class Assessment(NamedTuple):
    standing: Standing
    checks: list[CurrentCheck]
    rules_used: set[CheckRule]


def cqs(checks: Iterable[CurrentCheck], heeding_overrides: bool = False) -> float | None:
    judged = [current for current in checks if current.check.status != "skipped"]
    total = fsum([current.weight for current in judged])  # fsum: the same in any order
    passed = fsum([c.weight for c in judged if c.check.status == "passed" or (heeding_overrides and c.overridden)])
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
    overrides: Sequence[Decision],
    policy: Policy,
    now: datetime,
) -> Assessment:
    entry = catalog[node]
    rules = policy.rules(entry.domain)
    judge = Judge(rules, _check_rules(catalog, node, policy))
    evidence = Evidence()
    for names in entry.strands():
        of_strand = [result for result in results if result.dataset in names]
        evidence.extend(current_evidence(of_strand, retirements, rules.partition_window))
    reports = judge.all(evidence.reports)

    aged_to = min(now, entry.dropped_at or now)  # a dropped dataset hands on its last score, and does not age
    validated_at = max([current.time for current in reports if current.check.status != "skipped"], default=None)
    has_checks = bool(reports)
    freshness = _freshness(entry, rules)
    if freshness is not None and validated_at is not None:
        reports += judge.freshness(validated_at, is_late=aged_to > validated_at + freshness)
    ages = [] if entry.dropped_at else [age for age in (freshness, rules.stale_after) if age is not None]
    deadlines = [validated_at + age for age in ages if validated_at]
    if overrides:
        reports = [_with_overrides(current, overrides, now) for current in reports]
        deadlines += [override.expires_at for override in overrides if override.expires_at]

    checks = _worst_of_each(reports)
    failing = _costly_failures(checks)
    blocking = bool(failing) and failing[0].blocking
    score = cqs(checks)
    standing = Standing(
        cqs=score,
        own=0.0 if blocking else cqs(checks, heeding_overrides=True) if overrides else score,
        blocking=blocking,
        failing=failing,
        failures=failing and _costly_failures(reports),
        overridden=tuple(current for current in reports if current.overridden) if overrides else (),
        validated_at=validated_at,
        stale=validated_at is not None and aged_to > validated_at + rules.stale_after,
        empty_batch=_newest_batch_is_empty(evidence.needed),
        has_checks=has_checks,
        retired=not evidence.needed and any(one.whole or not entry.in_lineage for one in retirements),
        review_at=min((time for time in deadlines if time >= now), default=None),
        weight=fsum(one.weight for one in checks if one.check.status != "skipped") if failing else 0,
    )
    return Assessment(standing, checks, judge.used)


def judged(
    catalog: Catalog, node: int, result: Result, overrides: Sequence[Decision], policy: Policy, now: datetime
) -> list[CurrentCheck]:
    """One result's checks, whether or not they are still evidence."""
    judge = Judge(policy.rules(catalog[node].domain), _check_rules(catalog, node, policy))
    return [_with_overrides(one, overrides, now) for one in judge.all([(check, result) for check in result.checks])]


def can_fault_a_pass(rules: Rules) -> bool:
    """Whether, under these rules, a dataset whose results are all spotless could score anything but 100."""
    weights = [*rules.weights.values(), rules.severity_weights["critical"]]
    return 0 in weights or any(
        rule.enabled is False or rule.weight == 0 or rule.severity or rule.pass_percent for rule in rules.checks
    )


def spotless_standing(entry: Entry, rules: Rules, validated_at: datetime, now: datetime) -> Standing | None:
    """What `assess` would find, without reading a check; None if it is late or stale. Most datasets go this way."""
    freshness = _freshness(entry, rules) if rules.freshness else None
    review_at = validated_at + (rules.stale_after if freshness is None else min(freshness, rules.stale_after))
    if review_at < now or entry.dropped_at or entry.candidates:
        return None
    return Standing(100.0, 100.0, validated_at=validated_at, has_checks=True, review_at=review_at)


def _freshness(entry: Entry, rules: Rules) -> timedelta | None:
    return next((age for pattern, age in reversed(rules.freshness.items()) if entry.matches(pattern)), None)


def _check_rules(catalog: Catalog, node: int, policy: Policy) -> list[CheckRule]:
    entry = catalog[node]
    rules = [rule for rule in policy.rules(entry.domain).checks if entry.matches(rule.dataset)]
    # A result that could belong to several datasets is gating if it would be for any of them.
    for candidate in catalog.ambiguous[node] if entry.candidates else ():
        rules += [rule for rule in _check_rules(catalog, candidate, policy) if rule.gating]
    return rules


def _with_overrides(current: CurrentCheck, overrides: Sequence[Decision], now: datetime) -> CurrentCheck:
    excused = current.failing and any(o.stands(now) and o.excuses(current.identity, current.result) for o in overrides)
    return current._replace(overridden=True) if excused else current


def _costly_failures(checks: list[CurrentCheck]) -> tuple[CurrentCheck, ...]:
    failing = [c for c in checks if c.check.status in FAILING and c.failing and (c.weight or c.check.gating)]
    return tuple(sorted(failing, key=lambda c: (not c.check.gating, -c.weight, c.check[:2], c.suite, c.result)))


def _worst_of_each(reports: list[CurrentCheck]) -> list[CurrentCheck]:
    worst: dict[tuple[str, str, tuple[str, ...]], CurrentCheck] = {}
    for current in reports:
        identity = current.suite, current.check.name, current.check.columns
        rival = worst.setdefault(identity, current)
        if rival is not current and _badness(current) > _badness(rival):
            worst[identity] = current
    return list(worst.values())


def _badness(current: CurrentCheck) -> tuple[int, bool, bool, float, datetime, str]:
    # Of two failures the one that costs more, of two passes the newer. The text only makes the choice repeatable.
    cost = current.weight if current.failing else 0
    return _BADNESS[current.check.status], current.failing, current.blocking, cost, current.time, repr(current)


def _newest_batch_is_empty(results: list[Result]) -> bool:
    """In any suite. An empty partition of last weekend says nothing about today."""
    newest = {result.suite: result for result in sorted(results, key=lambda result: result.time)}
    return any(
        result.time == newest[result.suite].time or (result.run is not None and result.run == newest[result.suite].run)
        for result in results
        if result.empty_batch
    )
