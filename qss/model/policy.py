"""The policy: `defaults`, and a section per domain that overrides them. docs/policy.md explains each key."""

from datetime import timedelta
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from qss.model.fields import AnyCase, Duration, Name, Names, OneOrMany, Percent, Weight
from qss.model.records import Dimension, Severity

Caution = Literal["unverified", "stale", "empty_batch", "unavailable", "unreadable_result", "stale_pull", "unjoined"]
"""What the gate only warns of, unless `hold_on` lists it."""

Share = Annotated[float, Field(ge=0, le=1)]

EVERY_DATASET = "*"
_SEVERITY_WEIGHTS: dict[Severity, float] = {"critical": 1.0, "warning": 0.5, "info": 0.0}


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class CheckRule(Section):
    """Changes the checks that it matches. Of several rules that match, the later one wins."""

    dataset: Name = EVERY_DATASET
    suite: Name = "*"
    check: Name = "*"
    enabled: bool | None = None
    gating: bool | None = None
    weight: Weight | None = None
    dimension: Annotated[Dimension, AnyCase] | None = None
    severity: Annotated[Severity, AnyCase] | None = None
    pass_percent: Percent | None = None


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
    secret_env: Name | None = None
    events: Annotated[list[Annotated[Literal["incident", "hold"], AnyCase]], OneOrMany] = ["incident", "hold"]


def _for_every_dataset(value: Any) -> Any:
    return value if isinstance(value, dict) else {EVERY_DATASET: value}


def _all_or_none(value: Any) -> Any:
    return {"true": [EVERY_DATASET], "false": []}.get(str(value).lower(), value)


class Rules(Section):
    """What `defaults` and a domain can both set."""

    model: Annotated[Literal["product", "blend"], AnyCase] = "product"
    alpha: Share = 0.7
    beta: Share = 0.3
    warn_below: Percent = 80
    hold_below: Percent = 60
    scoring: bool = True
    enforce: bool = True
    hold_on: Annotated[list[Annotated[Caution, AnyCase]], OneOrMany] = []
    weights: dict[Annotated[Dimension, AnyCase], Weight] = {}
    severity_weights: dict[Annotated[Severity, AnyCase], Weight] = {}
    checks: list[CheckRule] = []
    freshness: Annotated[dict[Name, Duration | None], BeforeValidator(_for_every_dataset)] = {}
    stale_after: Duration = timedelta(days=7)
    partition_window: Duration = timedelta(days=30)
    max_pull_age: Duration = timedelta(hours=2)
    clear_after: Duration = timedelta(minutes=5)
    remind_after: Duration = timedelta(hours=4)
    critical: Annotated[Names, BeforeValidator(_all_or_none)] = []
    aliases: dict[Name, Names] = {}
    ignore_edges: list[EdgeRule] = []
    owners: Names = []
    notify: Annotated[list[Name | Webhook], OneOrMany] = []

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
    max_hops: Annotated[int, Field(ge=1, le=100)] = 10
    column_aware: bool = True
    echo_window: Duration = timedelta(hours=24)
    rewrite: list[Rewrite] = []
    critical_classifications: Names = []
    atlas_ignore_types: Names = []


class Domain(Rules):
    datasets: Names = []
    subscribe: Names = []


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
    def _spellings(self) -> dict[str, str]:
        return {name.casefold(): name for name in self.domains}

    @cached_property
    def _rules(self) -> dict[str | None, Rules]:
        base = _overlay(Rules(severity_weights=_SEVERITY_WEIGHTS), self.defaults)
        return {None: base, **{name: _overlay(base, domain) for name, domain in self.domains.items()}}


def _overlay(base: Rules, section: Rules) -> Rules:
    values = section.given()
    for key in ("checks", "critical", "ignore_edges"):
        values[key] = [*getattr(base, key), *values.get(key, [])]
    for key in ("weights", "severity_weights", "freshness"):
        values[key] = {**getattr(base, key), **values.get(key, {})}
    return base.model_copy(update=values)
