"""The policy: `defaults`, and a section per domain that overrides them.

docs/reference/policy.md is made from the docstrings.
"""

from datetime import timedelta
from functools import cached_property
from hashlib import sha256
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from qss.model.fields import AnyCase, Duration, Name, Names, OneOrMany, Percent, Weight
from qss.model.profiles import Metric, Sensitivity
from qss.model.records import Dimension, Severity

Caution = Literal[
    "unverified", "stale", "empty_batch", "unavailable", "unreadable_result", "stale_pull", "unjoined", "anomaly"
]
"""What the gate only warns of, unless `hold_on` lists it."""

Event = Literal["incident", "hold", "report"]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]

Share = Annotated[float, Field(ge=0, le=1)]

EVERY_DATASET = "*"
HIDDEN_ROUTE = "(hidden)"
"""Is shown for a route, whose address may hold a password. In a file that is applied, it keeps the stored route."""

_SEVERITY_WEIGHTS: dict[Severity, float] = {"critical": 1.0, "warning": 0.5, "info": 0.0}
_DBT_SEVERITIES = {"error": "critical", "warn": "warning"}
_DbtSeverity = BeforeValidator(lambda word: _DBT_SEVERITIES.get(plain := str(word).strip().lower(), plain))


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class CheckRule(Section):
    """Changes the checks that it matches. Of several rules that match, the later one wins."""

    dataset: Name = EVERY_DATASET
    """A pattern."""
    suite: Name = "*"
    """A pattern."""
    check: Name = "*"
    """A pattern of its name or its type. `freshness`, `built_within`, `build` and `anomaly` can be selected too."""
    when_severity: Annotated[tuple[Annotated[Severity, _DbtSeverity], ...], OneOrMany] = ()
    """Only checks that their tool gave one of these severities. dbt's `error` and `warn` will do."""
    enabled: bool | None = None
    """With `false` it does not count."""
    gating: bool | None = None
    """With `true` its failure blocks, and makes the own score 0. With `false`, `auto_block` leaves it alone."""
    weight: Weight | None = None
    """What it counts for in the score."""
    dimension: Annotated[Dimension, AnyCase] | None = None
    """accuracy, completeness, consistency, timeliness, uniqueness or validity."""
    severity: Annotated[Severity, AnyCase] | None = None
    """critical, warning or info."""
    pass_percent: Percent | None = None
    """It passes if at least this share of its rows did. One that errored or has no counts keeps its verdict."""


class MonitorRule(Section):
    """Switches the monitors that it matches off, or on again. Of several rules that match, the later one wins."""

    dataset: Name = EVERY_DATASET
    """A pattern."""
    column: Name | None = None
    """A pattern. Without it, the rule is for the whole table and every column."""
    metric: Annotated[tuple[Annotated[Metric, AnyCase], ...], OneOrMany] = ()
    """A metric as `qss anomalies` names it, or a list. Without it, all."""
    enabled: bool
    """With `false` they find no anomaly, and go on learning."""


class EdgeRule(Section):
    upstream: Name
    downstream: Name


class Rewrite(Section):
    """Respells names. One `*` in `match` stands for any text, which replaces the `*` in `to`."""

    match: Name
    to: Name

    @model_validator(mode="after")
    def _one_star(self) -> Self:
        if self.match.count("*") != 1 or self.to.count("*") != 1:
            raise ValueError("`match` and `to` each take exactly one *; for a single name, use `aliases`")
        return self


class Webhook(Section):
    webhook: Name
    """Its URL."""
    secret_env: Name | None = None
    """The variable that holds the secret with which [its body is signed](alerts.md#webhooks)."""
    events: Annotated[list[Annotated[Event, AnyCase]], OneOrMany] = ["incident", "hold"]
    """What it is told of. List `report` too for [the weekly report](report.md#every-week)."""


def _for_every_dataset(value: Any) -> Any:
    return value if isinstance(value, dict) else {EVERY_DATASET: value}


def _all_or_none(value: Any) -> Any:
    return {"true": [EVERY_DATASET], "false": []}.get(str(value).lower(), value)


def _report_day(value: Any) -> Any:
    word = str(value).strip().lower()
    if word in ("none", "false", "never", "off", "no"):
        return None
    if word not in ("weekly", "true", *get_args(Weekday)):
        raise ValueError("it takes `weekly`, a day such as `friday`, or `false`")
    return "monday" if word in ("weekly", "true") else word


class Rules(Section):
    """What `defaults` and a domain can both set."""

    model: Annotated[Literal["product", "blend"], AnyCase] = "product"
    """The [trust model](scoring.md#trust): `product` or `blend`."""
    alpha: Share = 0.7
    """Under `blend`, the own score's share."""
    beta: Share = 0.3
    """The upstream score's. The two add up to 1."""
    warn_below: Percent = 80
    """Trust below this is `degraded`."""
    hold_below: Percent = 60
    """Trust below this is `critical`, and holds this domain's jobs."""
    scoring: bool = True
    """`false` opts the domain out."""
    enforce: bool = True
    """`false` shows the domain what would be held, and holds nothing."""
    auto_block: bool = True
    """Failures that [their own tool takes as serious](gate.md#what-blocks) block. `false` in a store from 0.1.0."""
    hold_unexposed: bool = True
    """`false` lets this domain read a table that was last built before the data went bad."""
    hold_on: Annotated[list[Annotated[Caution, AnyCase]], OneOrMany] = []
    """The [warnings](gate.md#reasons) that hold this domain as a consumer."""
    weights: dict[Annotated[Dimension, AnyCase], Weight] = {}
    """By dimension; 1 each unless given."""
    severity_weights: dict[Annotated[Severity, AnyCase], Weight] = {}
    """By severity; unless given, `critical` 1, `warning` 0.5 and `info` 0."""
    checks: list[CheckRule] = []
    """[Rules](#a-rule-under-checks) that change the checks which they match."""
    sensitivity: Annotated[Sensitivity, AnyCase] = "medium"
    """How readily [monitors](monitors.md) find an anomaly: `low`, `medium` or `high`."""
    monitors: list[MonitorRule] = []
    """[Rules](#a-rule-under-monitors) that switch monitors off."""
    freshness: Annotated[dict[Name, Duration | None], BeforeValidator(_for_every_dataset)] = {}
    """A duration such as `6h`, or durations by pattern. The last match wins, and `null` exempts."""
    built_within: Annotated[dict[Name, Duration | None], BeforeValidator(_for_every_dataset)] = {}
    """Fails a dataset whose job has not built it for this long. Written like `freshness`."""
    incremental: Names = []
    """Patterns of datasets whose builds keep old rows, [if the source is silent](columns-and-time.md#what-cleans)."""
    stale_after: Duration = timedelta(days=7)
    """Evidence older than this is `stale`."""
    partition_window: Duration = timedelta(days=30)
    """How long a [partition](scoring.md#current-checks) keeps its own evidence."""
    max_pull_age: Duration = timedelta(hours=2)
    """How old the last pull from Atlas may be before the gate warns."""
    clear_after: Duration = timedelta(minutes=5)
    """The delay before an [incident](incidents.md) clears."""
    remind_after: Duration = timedelta(hours=4)
    """The time between reminders."""
    critical: Annotated[Names, BeforeValidator(_all_or_none)] = []
    """Patterns of datasets that must have a suite."""
    aliases: dict[Name, Names] = {}
    """Other names, by id."""
    ignore_edges: list[EdgeRule] = []
    """`upstream` and `downstream` patterns of edges to cut. A domain cuts only edges into its own datasets."""
    owners: Names = []
    """Named in the gate's reasons and in alerts."""
    notify: Annotated[list[Name | Webhook], OneOrMany] = []
    """[Routes](alerts.md) for alerts."""
    report: Annotated[Weekday | None, BeforeValidator(_report_day)] = None
    """`weekly`, or a day: sends [the report](report.md#every-week). Under `defaults`, the company's; not inherited."""

    @model_validator(mode="after")
    def _shares_add_up(self) -> Self:
        if {"alpha", "beta"} <= self.model_fields_set and abs(self.alpha + self.beta - 1) > 1e-9:
            raise ValueError(f"alpha and beta must add up to 1, not {self.alpha + self.beta:g}")
        return self

    def given(self) -> dict[str, Any]:
        """The keys that the file set. Either of alpha and beta implies the other."""
        values = {key: getattr(self, key) for key in self.model_fields_set & Rules.model_fields.keys()}
        for share, other in (("alpha", "beta"), ("beta", "alpha")):
            if share in values:
                values.setdefault(other, 1 - values[share])
        return values


class Defaults(Rules):
    decay: Annotated[float, Field(ge=0.01, le=1)] = 0.8
    """What is left of a risk after each hop."""
    max_hops: Annotated[int, Field(ge=1, le=100)] = 10
    """How far risk travels; at most 100."""
    column_aware: bool = True
    """Let [column maps](columns-and-time.md) narrow what a failure reaches."""
    echo_window: Duration = timedelta(hours=24)
    """How recent an ancestor's incident must be to explain another."""
    rewrite: list[Rewrite] = []
    """Rules such as `{match: "hive://metastore/*", to: "*@prod"}`. The first that fits applies."""
    critical_classifications: Names = []
    """Atlas classifications, or tags, that mark a dataset `critical`."""
    atlas_ignore_types: Names = []
    """Patterns of further Atlas types that are no datasets."""


class Domain(Rules):
    datasets: Names = []
    """Patterns of the datasets that it claims."""
    dbt_folders: Names = []
    """[Folders](domains.md#from-a-dbt-project) whose models, seeds and snapshots are its own: `shop/models/finance`."""
    subscribe: Names = []
    """Patterns of other domains' datasets that it wants alerts about."""


class Policy(Section):
    defaults: Defaults = Field(default_factory=Defaults)
    domains: dict[Name, Domain] = {}

    def rules(self, domain: str | None) -> Rules:
        """What holds in a domain, whether or not it has a section."""
        return self._rules.get(domain) or self._rules[None]

    def spelling(self, domain: str) -> str:
        """A domain's name as the policy writes it. Letter case does not tell domains apart."""
        return self._spellings.get(domain.casefold(), domain.casefold())

    @cached_property
    def widest_partition_window(self) -> timedelta:
        return max(rules.partition_window for rules in self._rules.values())

    @cached_property
    def expects_builds(self) -> bool:
        return any(rules.built_within for rules in self._rules.values())

    @cached_property
    def has_gating_rules(self) -> bool:
        return any(rule.gating for rules in self._rules.values() for rule in rules.checks)

    @cached_property
    def holds_on_anomalies(self) -> bool:
        return any("anomaly" in rules.hold_on for rules in self._rules.values())

    @cached_property
    def digest(self) -> str:
        said = self.model_dump_json(exclude_unset=True), self.defaults.auto_block
        return sha256(repr(said).encode()).hexdigest()

    def with_auto_block_default(self, value: bool) -> "Policy":
        """The key stays unset, so it is not stored, and the store's default can be told from somebody's choice."""
        given = self.defaults.model_fields_set
        if "auto_block" in given or value == self.defaults.auto_block:
            return self
        values: dict[str, Any] = {**dict(self.defaults), "auto_block": value}
        return Policy(defaults=Defaults.model_construct(set(given), **values), domains=self.domains)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {name.casefold(): name for name in self.domains}

    @cached_property
    def _rules(self) -> dict[str | None, Rules]:
        base = _overlay(Rules(severity_weights=_SEVERITY_WEIGHTS, auto_block=self.defaults.auto_block), self.defaults)
        return {None: base, **{name: _overlay(base, domain) for name, domain in self.domains.items()}}


def _overlay(base: Rules, section: Rules) -> Rules:
    values = section.given()
    for key in ("checks", "monitors", "critical", "ignore_edges", "incremental"):
        values[key] = [*getattr(base, key), *values.get(key, [])]
    for key in ("weights", "severity_weights", "freshness", "built_within"):
        values[key] = {**getattr(base, key), **values.get(key, {})}
    return base.model_copy(update=values)
