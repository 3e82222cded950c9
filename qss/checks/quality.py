"""A dataset's current checks, as its domain's policy sees them, and the scores that follow from them alone."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from math import fsum
from typing import NamedTuple

from qss.catalog.datasets import Catalog
from qss.catalog.entries import Entry
from qss.catalog.names import is_literal
from qss.checks.anomalies import as_anomaly, unretired, watched
from qss.checks.evidence import Evidence, current_evidence
from qss.checks.first_passes import FirstPasses
from qss.checks.judging import BUILD_SUITE, SET_ASIDE_SUITE, CurrentCheck, Judge
from qss.checks.windows import FailureWindow, Pass
from qss.lineage.builds import ALWAYS_RUNNING, EVER
from qss.model.causes import Suspected
from qss.model.decisions import Decision
from qss.model.profiles import Outlier, is_measured
from qss.model.records import Check, LastBuilds, Result, Retirement
from qss.monitors.series import EndedOutlier, Monitor
from qss.policy.rules import CheckRule, Policy, Rules

MOST_LOST_TO_WARNINGS = 25
"""The most points that warnings can take off the own score. At the default thresholds, they alone then hold nobody."""

_BADNESS = {"skipped": 0, "passed": 1, "errored": 2, "failed": 2}


class DatasetQuality(NamedTuple):
    """The summary of one dataset's checks that the mesh keeps in memory."""

    cqs: float | None = None
    own: float | None = None
    blocking: bool = False
    failing: tuple[CurrentCheck, ...] = ()
    """The checks that block it or cost it points, each with the weight that it loses: blocking ones first."""
    failures: tuple[CurrentCheck, ...] = ()
    """The checks in `failing`, listed once for each partition and batch that they fail in."""
    overridden: tuple[CurrentCheck, ...] = ()
    validated_at: datetime | None = None
    stale: bool = False
    empty_batch: bool = False
    has_checks: bool = False
    retired: bool = False
    review_at: datetime | None = None
    """When it must be assessed again even without new results, because a deadline passes."""
    weight: float = 0
    """The total weight of its checks that were not skipped. It is 0 unless one fails."""

    data_sources: tuple[str, ...] = ()
    """The data sources of its current checks, if one suite has run on several."""
    anomalies: tuple[CurrentCheck, ...] = ()
    """The open ones. Those that a rule makes gating are in `failing` too."""
    suspected: tuple[Suspected, ...] = ()

    @property
    def anomalous(self) -> bool:
        return bool(self.anomalies)

    @property
    def gated(self) -> bool:
        return any(current.check.gating for current in self.failing)

    @property
    def has_failed_build(self) -> bool:
        return any(current.suite == BUILD_SUITE for current in (*self.failures, *self.overridden))

    @property
    def is_set_aside(self) -> bool:
        return any(current.suite == SET_ASIDE_SUITE for current in (*self.failures, *self.overridden))

    @property
    def culprits(self) -> list[CurrentCheck]:
        """The failing checks that explain its own score. While a gating one fails, the others make no difference."""
        gating = [current for current in self.failing if current.check.gating]
        return gating or [current for current in self.failing if current.weight]


class Record(NamedTuple):
    """What the store has on one dataset."""

    results: Sequence[Result]
    retirements: Sequence[Retirement] = ()
    overrides: Sequence[Decision] = ()
    first_passes: Sequence[FirstPasses] = ()
    builds: LastBuilds = LastBuilds()
    has_inputs: bool = False
    monitors: Sequence[Monitor] = ()
    suspected: Sequence[Suspected] = ()


class Assessment(NamedTuple):
    quality: DatasetQuality
    checks: list[CurrentCheck]
    rules_used: set[CheckRule]
    monitors: Sequence[Monitor] = ()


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


def assess(catalog: Catalog, node: int, record: Record, policy: Policy, now: datetime) -> Assessment:
    entry, retirements, overrides = catalog[node], record.retirements, record.overrides
    if not entry.names:
        return Assessment(DatasetQuality(), [], set())
    rules = policy.rules(entry.domain)
    judge = Judge(rules, _check_rules(catalog, node, policy), record.first_passes)
    evidence = Evidence()
    for names in entry.names_by_table():
        of_table = [result for result in record.results if result.dataset in names]
        evidence.extend(current_evidence(of_table, retirements, rules.partition_window))
    reports = judge.all(evidence.reports)

    aged_to = min(now, entry.dropped_at or now)  # a dropped dataset hands on its last score, and does not age
    validated_at = max([current.time for current in reports if current.check.status != "skipped"], default=None)
    has_checks = bool(reports)
    freshness = _limit(rules.freshness, entry)
    if freshness is not None and validated_at is not None:
        reports += judge.freshness(validated_at, is_late=aged_to > validated_at + freshness)
    deadlines = [validated_at + age for age in (freshness, rules.stale_after) if validated_at and age is not None]
    of_builds, build_is_due = ([], None) if entry.dropped_at else _judge_builds(judge, entry, rules, record, now)
    monitors = unretired(record.monitors, retirements)
    found, late_at = watched(entry, rules, monitors, now)
    anomalies = [_with_overrides(current, overrides, now) for one in found for current in judge.anomaly(*one)]
    reports += of_builds + [one for one in anomalies if one.blocks]
    # A batch that comes before this is no news to a mesh, even if it brings a retired series back.
    deadlines += [one.due.late_at("high") for one in record.monitors if one.due]
    deadlines = [] if entry.dropped_at else [*deadlines, *filter(None, [build_is_due, late_at])]
    if overrides:
        reports = [_with_overrides(current, overrides, now) for current in reports]
        deadlines += [override.expires_at for override in overrides if override.expires_at]

    checks = _worst_of_each(reports)
    failing = _costly_failures(checks)
    score = cqs(checks)
    own = cqs(checks, heeding_overrides=True) if overrides else score
    weight = fsum(one.weight for one in checks if one.check.status != "skipped") if failing else 0
    if failing:
        own, failing = _own_score(own, failing, weight)
    is_reported = evidence.needed or failing or anomalies or any(is_measured(one.series) for one in monitors)
    quality = DatasetQuality(
        cqs=score,
        own=own,
        blocking=bool(failing) and failing[0].blocks,
        failing=failing,
        failures=failing and _costly_failures(reports),
        overridden=tuple(current for current in reports if current.overridden) if overrides else (),
        validated_at=validated_at,
        stale=validated_at is not None and aged_to > validated_at + rules.stale_after,
        empty_batch=_newest_batch_is_empty(evidence.needed),
        has_checks=has_checks,
        retired=not is_reported and any(one.whole or not entry.in_lineage for one in retirements),
        review_at=min((time for time in deadlines if time >= now), default=None),
        weight=weight,
        data_sources=_rival_data_sources(evidence.needed, record.builds, failing),
        anomalies=tuple(one for one in anomalies if one.failing),
        suspected=tuple(record.suspected),
    )
    return Assessment(quality, checks, judge.used, monitors)


def set_aside(overrides: Sequence[Decision], now: datetime) -> Assessment:
    """The assessment of a dataset whose record cannot be judged. The record may hide a failure, so it counts as one."""
    check = Check("its stored results can be judged", (), "errored", gating=True)
    current = _with_overrides(CurrentCheck(check, 1, SET_ASIDE_SUITE, None, now, "", blocks=True), overrides, now)
    quality = DatasetQuality(cqs=0, own=0, blocking=True, failing=(current,), failures=(current,), weight=1)
    if current.overridden:
        ends = (override.expires_at for override in overrides if override.expires_at and override.stands(now))
        quality = DatasetQuality(overridden=(current,), review_at=min(ends, default=None))
    return Assessment(quality._replace(has_checks=True), [current], set())


def judged(
    catalog: Catalog,
    node: int,
    result: Result,
    overrides: Sequence[Decision],
    first_passes: Sequence[FirstPasses],
    policy: Policy,
    now: datetime,
) -> list[CurrentCheck]:
    """One result's checks with the policy and overrides applied, even if a newer result has replaced it."""
    judge = Judge(policy.rules(catalog[node].domain), _check_rules(catalog, node, policy), first_passes)
    return [_with_overrides(one, overrides, now) for one in judge.all([(check, result) for check in result.checks])]


def anomaly_windows(
    catalog: Catalog, node: int, ended: Sequence[EndedOutlier], retirements: Sequence[Retirement], policy: Policy
) -> Iterator[FailureWindow]:
    """The windows of those of a dataset's ended anomalies that a rule makes gating."""
    for one in unretired(ended, retirements):
        for current in judged_outlier(catalog, node, one.outlier, one.series, one.time, policy):
            if current.blocks:
                last = current._replace(time=one.last_at)
                yield FailureWindow(last, Pass(one.passed_at), one.failed_at, False, one.mended_at)


def judged_outlier(
    catalog: Catalog, node: int, outlier: Outlier, series: str, time: datetime, policy: Policy
) -> list[CurrentCheck]:
    """The check that stands for an outlier of any batch. The list is empty if the policy does not let it count."""
    rules = policy.rules(catalog[node].domain)
    anomaly = as_anomaly(catalog[node], rules, outlier, series, time)
    return Judge(rules, _check_rules(catalog, node, policy)).anomaly(anomaly, time) if anomaly else []


def expects_build(entry: Entry, rules: Rules) -> bool:
    return bool(rules.built_within) and _limit(rules.built_within, entry) is not None


def can_fault_a_pass(rules: Rules) -> bool:
    """Whether, under these rules, a dataset whose results are all spotless could score anything but 100."""
    weights = [*rules.weights.values(), rules.severity_weights["critical"]]
    return 0 in weights or any(
        rule.enabled is False or rule.weight == 0 or rule.severity or rule.pass_percent for rule in rules.checks
    )


def goes_stale_after(entry: Entry, rules: Rules) -> timedelta:
    """For how long after its last result a dataset whose checks all passed stays as it is."""
    freshness = _limit(rules.freshness, entry)
    return rules.stale_after if freshness is None else min(freshness, rules.stale_after)


def _limit(by_pattern: dict[str, timedelta | None], entry: Entry) -> timedelta | None:
    return next((age for pattern, age in reversed(by_pattern.items()) if entry.matches(pattern)), None)


def _judge_builds(
    judge: Judge, entry: Entry, rules: Rules, record: Record, now: datetime
) -> tuple[list[CurrentCheck], datetime | None]:
    """The checks that follow from a dataset's builds, and the time by which the next build is due."""
    retired_at = max((one.time for one in record.retirements if one.whole or one.suite == BUILD_SUITE), default=EVER)
    good, failed = record.builds
    checks = [current for build in failed if build.finished_at > retired_at for current in judge.failed_build(build)]
    limit = _limit(rules.built_within, entry)
    if limit is None or (good and good.kind in ALWAYS_RUNNING) or retired_at > (good.finished_at if good else EVER):
        return checks, None
    if good:
        due = good.finished_at + limit
        return checks + judge.built_within(good.finished_at, now > due, now), due
    # A wildcard also catches sources, which no job builds.
    has_job = record.has_inputs or any(is_literal(name) and entry.matches(name) for name in rules.built_within)
    return checks + (judge.built_within(None, True, now) if has_job else []), None


def _own_score(
    measured: float | None, failing: tuple[CurrentCheck, ...], total: float
) -> tuple[float | None, tuple[CurrentCheck, ...]]:
    """The own score, with the loss to warnings capped, and the failing checks with their weights scaled to match."""
    lost = fsum(current.weight for current in failing if current.check.severity != "critical")
    if measured is not None and lost > (most := total * MOST_LOST_TO_WARNINGS / 100):
        measured += 100 * (lost - most) / total
        failing = tuple(
            one if one.check.severity == "critical" else one._replace(weight=one.weight * most / lost)
            for one in failing
        )
    return 0.0 if failing[0].check.gating else measured, failing


def _rival_data_sources(results: list[Result], builds: LastBuilds, failing: Sequence[CurrentCheck]) -> tuple[str, ...]:
    named = {(result.suite, result.data_source) for result in results if result.data_source}
    if builds.good and any(one.suite == BUILD_SUITE for one in failing):
        named |= {(BUILD_SUITE, one.data_source) for one in (builds.good, *builds.failed) if one.data_source}
    if len(named) < 2:
        return ()
    counts = Counter(suite for suite, _ in named)
    return tuple(sorted({source for suite, source in named if counts[suite] > 1}))


def _check_rules(catalog: Catalog, node: int, policy: Policy) -> list[CheckRule]:
    entry = catalog[node]
    rules = [rule for rule in policy.rules(entry.domain).checks if entry.matches(rule.dataset)]
    # A result that could belong to several datasets is gating if it would be for any of them.
    for candidate in catalog.candidates(node):
        rules += [rule for rule in _check_rules(catalog, candidate, policy) if rule.gating]
    return rules


def _with_overrides(current: CurrentCheck, overrides: Sequence[Decision], now: datetime) -> CurrentCheck:
    excused = current.failing and any(o.stands(now) and o.excuses(current.identity, current.result) for o in overrides)
    return current._replace(overridden=True) if excused else current


def _costly_failures(checks: list[CurrentCheck]) -> tuple[CurrentCheck, ...]:
    def gravity(one: CurrentCheck) -> tuple[object, ...]:
        return not one.check.gating, not one.blocks, -one.weight, one.check[:2], one.suite, one.result

    return tuple(sorted((c for c in checks if c.failing and c.counts), key=gravity))


def _worst_of_each(reports: list[CurrentCheck]) -> list[CurrentCheck]:
    worst: dict[object, CurrentCheck] = {}
    for current in reports:
        rival = worst.setdefault(identity := current.identity, current)
        if rival is not current and _badness(current) > _badness(rival):
            worst[identity] = current
    return list(worst.values())


def _badness(current: CurrentCheck) -> tuple[object, ...]:
    # Of two failures the one that costs more, of two passes the newer. The text only makes the choice repeatable.
    cost = current.weight if current.failing else 0
    stops = current.blocking, current.blocking and current.check.gating
    return _BADNESS[current.check.status], current.failing, stops, cost, current.time, repr(current)


def _newest_batch_is_empty(results: list[Result]) -> bool:
    """Whether any suite's newest run had an empty batch. An older empty partition says nothing about today."""
    newest = {result.suite: result for result in sorted(results, key=lambda result: result.time)}
    return any(
        result.time == newest[result.suite].time or (result.run is not None and result.run == newest[result.suite].run)
        for result in results
        if result.empty_batch
    )
