"""What the service says of its own work: pulls, runs, deliveries, imports and policy changes."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from qss.documents.answers import DatasetScores, Document


class PullReport(Document):
    full: bool = False
    entities: int = Field(default=0, description="The datasets and processes that were new or had changed.")
    results: int = Field(default=0, description="New ones.")
    hidden: int = Field(default=0, description="Entities that our Atlas user may not read.")
    problems: list[str] = []


class DeliveryReport(Document):
    delivered: int = 0
    dead: int = Field(default=0, description="Given up on in this run.")
    pending: int = 0
    errors: list[str] = []


class DestinationView(Document):
    name: str
    written: int = Field(description="Always delivered + pending + dead.")
    delivered: int
    pending: int
    dead: int
    paused_until: datetime | None
    error: str | None


class OutboxTotals(Document):
    destinations: list[DestinationView]


class MessageView(Document):
    id: int
    destination: str
    kind: str
    about: str
    written_at: datetime
    due_at: datetime
    attempts: int
    dead: bool
    error: str | None


class SetupReport(Document):
    atlas: str
    applied: bool
    changes: list[str]


class PruneReport(Document):
    applied: bool
    pruned: int
    kept: int = Field(description="Old results that stay, because they are evidence or the store lacks them.")


class ScoringReport(Document):
    datasets: int
    changed: int
    statuses: dict[str, int]
    pull: PullReport | None = None
    only_read_atlas: bool = False
    delivery: DeliveryReport | None = None
    pruned: int = Field(default=0, description="Rows of history that were past QSS_RETENTION.")
    errors: list[str] = Field(default=[], description="What failed. The scores were stored all the same.")


class ScoringJob(Document):
    id: str | None = Field(
        description="To poll at /scores/jobs/{id}. Null where the server has no workers, and has run it."
    )
    state: Literal["queued", "done"]
    report: ScoringReport | None


class IngestReport(Document):
    results: int = Field(default=0, description="New ones. Those that the store already had are `duplicates`.")
    duplicates: int = 0
    outranked: int = Field(
        default=0, description="New results whose failures do not count, since newer ones replace them."
    )
    edges: int = Field(default=0, description="New ones.")
    profiles: int = Field(default=0, description="New or changed ones.")
    notices: list[str] = []
    errors: list[str] = Field(default=[], description="What could not be stored. The rest was.")


class EventReport(Document):
    status: Literal["success"] = "success"


class FailedEvent(Document):
    index: int = Field(description="Its position in the batch, from 0.")
    reason: str
    retriable: bool = False


class BatchSummary(Document):
    received: int
    successful: int
    failed: int


class BatchReport(Document):
    """In the shape that OpenLineage's specification gives."""

    status: Literal["success", "partial_success"]
    summary: BatchSummary
    failed_events: list[FailedEvent]


class ScoreShift(Document):
    dataset: str
    before: DatasetScores | None
    after: DatasetScores | None


class PolicyReport(Document):
    applied: bool
    changes: list[str] = Field(description="The keys whose values differ from the stored policy's.")
    shifts: list[ScoreShift] = Field(
        description="Datasets whose domain, scores or status differ, the largest falls first; at most 1,000."
    )
    shift_count: int
    notices: list[str]


class PolicyVersion(Document):
    version: int
    applied_at: datetime
    changes: list[str]
    policy: dict[str, Any] = Field(description="With the addresses under `notify` hidden.")


OFFERED_POLICY = "dbt_domains"
"""The code of the finding whose `fix` is a whole policy file."""


class Finding(Document):
    code: str
    level: Literal["error", "warning", "note"]
    message: str
    datasets: list[str] = []
    fix: str | None = Field(
        default=None, description="Lines for the policy that would settle it, if its guess is right."
    )


class Diagnosis(Document):
    ok: bool = Field(description="No finding is an error.")
    store: str
    datasets: int
    edges: int
    without_lineage: float | None = Field(description="The share of the datasets that have no edge, from 0 to 1.")
    findings: list[Finding]
