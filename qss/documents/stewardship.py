"""The requests and documents about incidents, decisions, tokens and the audit log."""

from datetime import datetime, timedelta
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from qss.documents.answers import CheckView, DatasetScores, Document, HoldView, Page
from qss.documents.causes import Why
from qss.documents.failures import Held, NextStep
from qss.documents.requests import Paged, Request
from qss.model.access import Role, require_fitting_domains
from qss.model.decisions import DecisionKind, EventKind
from qss.model.fields import AnyCase, Duration, Id, Name, Names
from qss.model.words import listed

IncidentState = Literal["open", "acknowledged", "clearing", "recovering", "cleared"]

LONGEST_DECISION = timedelta(days=366)


class IncidentQuery(Paged):
    cleared: bool = Field(default=False, description="Include those that have cleared.")
    domain: Name | None = None


class IncidentRequest(Request):
    id: Id = Field(description="An incident's number, or a dataset that has an open one.")


class RecoveryQuery(IncidentRequest, Paged): ...


class Decide(Request):
    id: Id
    reason: Name
    seen: Name | None = Field(
        default=None, description="The incident's `evidence`, or for a release its `group_evidence`: refuse if changed."
    )
    seen_events: int | None = Field(
        default=None,
        ge=0,
        description="The length of its `timeline`. With it, a refusal says how the incident has worsened, "
        "and an acknowledgement is refused only if it has.",
    )


class AckRequest(Decide):
    reason: Name = "none given"


class _Timed(Decide):
    duration: Duration | None = None

    @model_validator(mode="after")
    def _ends(self) -> Self:
        if self.duration is not None and not timedelta() < self.duration <= LONGEST_DECISION:
            raise ValueError("a decision lasts from a moment to 366 days; for longer, change the policy")
        return self


class OverrideRequest(_Timed):
    checks: Names = Field(default=[], description="Names or patterns; all that fail by default.")


class ReleaseRequest(_Timed):
    consumer: Name
    duration: Duration


class NoteRequest(Request):
    id: Id
    reason: Name = "none given"


class DecisionQuery(Paged):
    ended: bool = Field(default=False, description="Include those that no longer apply.")
    incident: Id | None = Field(default=None, description="Only those on this incident, and the releases from it.")


class TokenRequest(Request):
    name: Name
    role: Annotated[Role, AnyCase]
    domains: Names = []

    @model_validator(mode="after")
    def _domains_fit_the_role(self) -> Self:
        require_fitting_domains(self.role, self.domains)
        return self


class Named(Request):
    id: Id


class MailTrial(Request):
    to: Name


class IncidentEvent(Document):
    time: datetime
    kind: EventKind
    actor: str | None
    detail: str


class IncidentSummary(Document):
    id: int
    dataset: str
    domain: str
    owners: list[str]
    state: IncidentState
    own_score: float | None = Field(description="Now.")
    worst_score: float
    blocking: bool
    failing_checks: list[str]
    anomalies: list[str] = Field(default=[], description="The messages of those that are part of it.")
    opened_at: datetime
    failed_at: datetime
    cleared_at: datetime | None
    acknowledged_by: str | None
    echo_of: int | None
    echoes: list[str] = Field(description="The datasets whose incidents are grouped under this one.")
    blocking_echoes: list[str] = Field(description="Those of them that have a blocking failure.")
    open_echoes: int = Field(default=0, description="How many of its echoes still fail, or await rebuilds.")
    clears_at: datetime | None = Field(default=None, description="While `clearing`: when, unless a check fails again.")
    reach: int = Field(description="The datasets that its failures reach.")
    likely_cause: str | None = Field(default=None, description="The dataset where its fault most likely began.")


class ListedIncident(IncidentSummary):
    held_pipelines: int = Field(default=0, description="The open, enforced holds that name it or an echo as a cause.")


class IncidentView(IncidentSummary):
    causes: list[IncidentSummary] = Field(description="The incidents of its group, the likeliest root cause first.")
    failures: list[CheckView] = Field(description="Once for each partition and batch; overridden ones too.")
    evidence: str = Field(description="A digest of those.")
    group_evidence: str = Field(description="The same for its whole group.")
    reach_by_domain: dict[str, int]
    affected: list[DatasetScores] = Field(
        description="The degraded and critical datasets that it reaches; at most 100."
    )
    held: Held = Field(default_factory=Held)
    holds: list[HoldView] = Field(
        default=[], description="The open holds that name its group; at most 25, those of your own domains first."
    )
    hold_count: int = Field(default=0, description="How many there are in all.")
    next_steps: list[NextStep] = []
    mailed: list[str] = Field(default=[], description="The owners who were mailed about its group; at most 100.")
    timeline: list[IncidentEvent]
    why: Why = Field(description="Where its fault began. Once it has stopped failing, the causes as they last stood.")


class Rebuild(Document):
    step: int = Field(description="From 1. Those of one step can be built at the same time.")
    dataset: str
    domain: str
    owners: list[str]
    state: Literal["waiting", "ready", "rebuilt"] = Field(description="`ready` once its inputs are clean.")
    waits_for: list[str] = Field(default=[], description="While `waiting`: what must be clean first; at most 5.")
    rebuilt_at: datetime | None
    full_refresh: bool = Field(description="It is built by increments, which leave the bad rows in place.")
    remedy: str | None = Field(default=None, description="What to do, where no build can clean it.")


class Recovery(Page[Rebuild]):
    """Its items are the datasets that were built from the bad data, in the order to rebuild them."""

    incident: int
    dataset: str
    state: IncidentState
    remaining: int
    unknown: int = Field(description="The datasets within reach whose builds nobody reports.")
    warning: str | None = Field(default=None, description="What follows from that, if there are any.")


class DecisionView(Document):
    id: int
    kind: DecisionKind
    actor: str
    reason: str
    time: datetime
    domain: str
    dataset: str
    incident: int | None
    checks: list[str]
    expires_at: datetime | None
    revoked_at: datetime | None
    in_force: bool
    repeated: bool = Field(default=False, description="The request repeated this decision, and changed nothing.")
    told: list[str] | None = Field(
        default=None, description="In the answer to a rejection: the routes and owners that a message is queued for."
    )


def told_words(told: list[str], domain: str) -> str:
    if told:
        return f"A request for a new batch is queued for {listed(told)}."
    return f"Nobody was told: {domain} has no route for incidents, and no owner is mailed. Tell its producer yourself."


class TokenView(Document):
    name: str
    role: Role
    domains: list[str]
    created_at: datetime
    revoked_at: datetime | None


class NewToken(TokenView):
    token: str = Field(description="Shown this once; only its hash is stored.")


class AuditEntry(Document):
    id: int
    time: datetime
    actor: str
    action: str
    subject: str
    reason: str | None
    detail: str


class RouteOutcome(Document):
    route: str
    error: str | None


class RouteTrial(Document):
    routes: list[RouteOutcome]
