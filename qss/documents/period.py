"""The report on a period, asked for and answered. docs/reference/report.md defines each figure."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import Annotated, Any, Generic, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, WithJsonSchema

from qss.documents.answers import Document, Item
from qss.documents.coverage import NeverPassed
from qss.documents.requests import Request
from qss.model.decisions import DecisionKind
from qss.model.fields import Name
from qss.model.times import duration_text, parse_duration, parse_time

CaveatCode = Literal["no_datasets", "not_checked", "not_scored", "no_holds", "young_store", "pruned", "thinned"]


def _duration_or_time(value: Any) -> Any:
    if isinstance(value, timedelta | datetime):
        return value
    try:
        return parse_duration(text := str(value))
    except ValueError as error:
        with suppress(ValueError):
            return parse_time(text)
        raise ValueError(f"{error}. A date will do too, written as 2026-01-05") from None


def _as_text(since: timedelta | datetime) -> str:
    return duration_text(since) if isinstance(since, timedelta) else since.isoformat()


Since = Annotated[
    timedelta | datetime,
    BeforeValidator(_duration_or_time),
    PlainSerializer(_as_text, when_used="json"),
    WithJsonSchema({"type": "string", "example": "30d"}),
]


class ReportQuery(Request):
    since: Since = Field(default=timedelta(days=7), description="A duration or a time. The period ends now.")
    domain: Name | None = Field(default=None, description="Limits every section to this domain.")
    limit: int = Field(default=10, ge=1, le=1_000, description="The length of each list.")


class Top(Document, Generic[Item]):
    """The first items of a list, the most notable first."""

    items: list[Item]
    total: int

    @classmethod
    def of(cls, every: list[Item], limit: int) -> Self:
        return cls(items=every[:limit], total=len(every))


class Caveat(Document):
    """Something that may make the figures look better than the period was."""

    code: CaveatCode
    message: str = Field(description="Markdown that holds no name.")


class IncidentCounts(Document):
    """`from_before` and `opened` add up to `cleared` and `still_open`."""

    from_before: int
    opened: int
    cleared: int
    still_open: int


class Durations(Document):
    """Of what has happened, and beside it what has not, which the median and the worst leave out."""

    count: int
    median_seconds: float | None
    worst_seconds: float | None
    waiting: int = Field(description="The open incidents to which it has not happened yet.")
    longest_wait_seconds: float | None


class IncidentLine(Document):
    id: int
    dataset: str
    domain: str
    failed_at: datetime
    acknowledged_at: datetime | None
    cleared_at: datetime | None
    seconds: float = Field(description="From `failed_at` until it cleared, or until the period's end.")
    echoes: int = Field(description="In any domain.")


class IncidentFigures(Document):
    """All but `echoes` are of root causes."""

    root_causes: IncidentCounts
    echoes: IncidentCounts
    backfilled: int = Field(description="Found in the period, but over before it. They are in no other figure.")
    to_acknowledge: Durations
    cleared_unacknowledged: int
    only_warnings: int = Field(description="Not acknowledged, and left out of that figure: nobody is told of them.")
    to_clear: Durations
    cleared_by_decision: int = Field(description="Those that cleared after an override, a close or an acceptance.")
    longest: Top[IncidentLine] = Field(description="The open ones first.")


class HoldTotals(Document):
    holds: int
    jobs: int
    hours: float
    still_open: int


class Endings(Document):
    """How the holds that ended in the period did."""

    fixed: int = 0
    overridden: int = 0
    released: int = 0
    closed: int = 0
    accepted: int = 0
    revoked: int = Field(default=0, description="By a decision that has since been revoked.")
    reconfigured: int = Field(default=0, description="By a new policy or a retirement.")
    unfixed: int = Field(default=0, description="With no pass of the failing check, as when that was deleted.")


class HeldJob(Document):
    consumer: str | None
    datasets: list[str] = Field(description="The dataset that the job builds; or else the first few asked about.")
    is_job: bool = Field(description="Whether it was asked with `inputs_of`.")
    hours: float
    still_open: bool
    causes: list[str] = Field(description="The first few.")


class LiftingDecision(Document):
    id: int
    kind: DecisionKind
    dataset: str
    actor: str
    reason: str
    revoked: bool
    holds: int = Field(description="How many it ended.")


class HoldFigures(Document):
    """All but `not_enforced` are of enforced holds."""

    enforced: HoldTotals
    not_enforced: HoldTotals
    endings: Endings
    lifted: int = Field(description="The holds that were overridden, released, closed or accepted.")
    lifted_share: float | None = Field(description="Of those and the fixed ones: the measure of false holds.")
    longest: Top[HeldJob]
    decisions: Top[LiftingDecision]


class FlappingCheck(Document):
    dataset: str
    domain: str
    suite: str
    check: str
    columns: list[str]
    changes: int = Field(description="Between passing and failing.")
    runs: int
    failing: bool = Field(description="In its last run.")


class Share(Document):
    share: float = Field(description="From 0 to 1.")
    as_of: datetime


class Trend(Document):
    now: Share | None
    earlier: Share | None = Field(description="The last figure kept from before the period, if there is one.")


class CoverageFigures(Document):
    datasets: int
    scored: int
    checked: int = Field(description="The scored datasets that have evidence from within the period.")
    of_datasets: Trend
    of_columns: Trend


class DomainTrust(Document):
    domain: str
    compared: int = Field(description="Its datasets that had an own score at the period's start, and have one now.")
    earlier: float = Field(description="Their mean trust then.")
    now: float
    fell: int = Field(description="How many of them have lower trust now.")


class TrustFigures(Document):
    compared: int = Field(description="The domains that have an earlier figure.")
    not_compared: int = Field(description="Those with scores now, and none from before the period.")
    falling: Top[DomainTrust]


class PeriodReport(Document):
    start: datetime
    end: datetime
    domain: str | None = Field(description="Null for the whole company.")
    scored_at: datetime | None = Field(description="The last scoring run, of which incidents, holds and trust are.")
    caveats: list[Caveat]
    incidents: IncidentFigures
    holds: HoldFigures = Field(description="With a `domain`, those on it as the consumer, whatever the cause.")
    holds_caused: HoldFigures | None = Field(description="With a `domain`, those on others of which it is a cause.")
    flapping: Top[FlappingCheck] | None = Field(description="Null, like all below, if the domain has opted out.")
    never_passed: Top[NeverPassed] | None
    coverage: CoverageFigures | None
    trust: TrustFigures | None
