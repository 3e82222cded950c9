"""What pipelines and their gates ask: the verdict on one result, reconciliations, and validation on demand."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import Field

from qss.documents.answers import DatasetScores, Document, Reason
from qss.documents.requests import Paged, Request
from qss.model.fields import Duration, Id, Name
from qss.model.records import CheckStatus
from qss.policy.rules import Section


class VerdictQuery(Request):
    id: Id
    result: Name = Field(description="The result's id, as in the dataset's history.")


class ResultVerdict(Document):
    decision: Literal["allow", "hold"] = Field(
        description="By this result's blocking failures, and the decisions on them."
    )
    rejected: bool
    current: bool = Field(description="No newer result has replaced its failures, so a steward can still decide.")
    reasons: list[Reason]


class ReconciliationQuery(Paged):
    id: Id


class ReconciliationView(Document):
    time: datetime
    suite: str
    partition: str | None
    check: str
    status: CheckStatus
    checked: int | None
    issues: int | None = Field(description="Found in this run.")
    open: int = Field(description="Those, and the earlier ones that no run has found right since.")
    fixed: int | None = Field(description="Since the run before; null if the pipeline keeps no ledger.")


class Checkpoint(Section):
    """As the operator registers it."""

    project: Name
    checkpoint: Name
    timeout: Annotated[Duration, Field(ge=timedelta(seconds=1), le=timedelta(days=1))] = timedelta(minutes=10)
    python: Name | None = None
    batch_parameters: dict[str, Any] = {}
    expectation_parameters: dict[str, Any] = {}


class ValidationJob(Document):
    id: str = Field(description="To poll at /validations/{id}.")
    dataset: str
    state: Literal["queued", "running", "done", "failed"] = Field(description="`done` even if checks failed.")
    error: str | None = None
    checks: int | None = None
    failing_checks: list[str] = []
    scores: DatasetScores | None = None
