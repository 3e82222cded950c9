"""What the service is asked. Each is a route's parameters and a command's arguments."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from qss.documents.answers import Document
from qss.model.fields import AnyCase, Duration, Id, Name, OneOrMany, Percent, Time
from qss.model.limits import MAX_PAGE
from qss.model.records import Status


class Request(Document):
    # A misspelt parameter must not turn a strict question into a lenient one.
    model_config = ConfigDict(extra="forbid")


class Paged(Request):
    offset: Annotated[int, Field(ge=0, le=2**31)] = 0
    limit: Annotated[int, Field(ge=1, le=MAX_PAGE)] = 100

    @property
    def window(self) -> slice:
        return slice(self.offset, self.offset + self.limit)


class Content(Request):
    content: bytes


class Upload(Content):
    filename: str = Field(
        default="request body",
        description="Names the content in messages. The format is recognised from the content alone.",
    )
    dataset: Name | None = Field(default=None, description="The dataset of results that do not say.")
    map: list[Name] = Field(
        default=[], description="`NAME=ID`: results for the GX asset, table or suite NAME belong to the dataset ID."
    )
    source: Name | None = Field(
        default=None, description="Names a dbt project, or a list of plain edges, which then replaces that source's."
    )
    call_began: Time | None = Field(default=None, description="The time of results that have none; now by default.")
    score: bool = Field(default=True, description="Have the stored scores brought up to date in the background.")

    @field_validator("map")
    @classmethod
    def _pairs(cls, pairs: list[str]) -> list[str]:
        if not all(all(pair.partition("=")) for pair in pairs):
            raise ValueError("each one takes the form NAME=ID")
        return pairs

    @property
    def datasets(self) -> dict[str, str]:
        return dict(pair.partition("=")[::2] for pair in self.map)


class DatasetQuery(Paged):
    domain: Name | None = None
    status: list[Annotated[Status, AnyCase]] = []
    search: str | None = Field(default=None, description="Parts of the id, in any order and case; or an alias.")
    sort: Literal["trust", "cqs", "upstream", "status", "validated", "domain", "dataset", "length"] = Field(
        default="trust", description="`length` is the id's, so a search's closest fits come first."
    )
    descending: bool = Field(default=False, description="The highest first. Those that have no value stay last.")


class QualityQuery(Request):
    id: Id
    risks: Annotated[int, Field(ge=0, le=1_000)] = Field(default=5, description="How many upstream risks to list.")


class HistoryQuery(Paged):
    id: Id
    kind: Literal["score", "result", "retirement"] | None = None
    check: Name | None = Field(default=None, description="Only results, and in them only the checks of this name.")


class LineageQuery(Paged):
    dataset: Id | None = Field(default=None, description="Only the edges on the way to and from this dataset.")
    direction: Literal["both", "upstream", "downstream"] = "both"
    depth: Annotated[int, Field(ge=1, le=1_000_000)] | None = Field(
        default=None, description="How many hops to follow; all by default."
    )
    sources: bool = Field(default=False, description="Say which sources report each edge.")
    columns: bool = Field(default=False, description="Give each edge's column map.")


class _GateTerms(Request):
    dataset: Annotated[list[Id], Field(max_length=1_000)] = Field(
        default=[], description="A dataset that the pipeline is about to read or publish. Repeat it for several."
    )
    consumer: Name | None = Field(default=None, description="The domain whose model and threshold apply.")
    min_trust: Percent | None = None
    validated_since: Time | None = None
    pull: bool = Field(default=False, description="Read Atlas first, for what was posted there a moment ago.")


class GateQuestion(_GateTerms):
    """What one job asks. A hold is recorded for one of these."""

    inputs_of: Id | None = None


class GateRequest(_GateTerms):
    inputs_of: Annotated[list[Id], Field(max_length=1_000), OneOrMany] | None = Field(
        default=None, description="Ask about the direct parents of this dataset. Repeat it for several."
    )

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not self.dataset and not self.inputs_of:
            raise ValueError("name a dataset, or the dataset whose inputs are meant")
        return self

    def questions(self) -> list[GateQuestion]:
        """One for each job."""
        jobs = [*dict.fromkeys(self.inputs_of or ())] or [""]
        return [GateQuestion(**dict(self) | {"inputs_of": name or None}) for name in jobs]


class HoldQuery(Paged):
    released: bool = Field(default=False, description="Include holds that have ended.")
    consumer: Name | None = Field(default=None, description="Only this domain's.")
    incident: int | None = Field(default=None, ge=1, lt=2**63, description="Only those that name this root cause.")


class RetireRequest(Request):
    id: Id
    suite: Name | None = None
    partition: Name | None = None
    reason: Name | None = None


class PolicyFile(Request):
    name: Name
    text: str


class PolicyFiles(Request):
    files: Annotated[list[PolicyFile], Field(min_length=1)]


class ScoreRequest(Request):
    pull: bool = Field(default=True, description="Read Atlas first, if one is set.")


class PullRequest(Request):
    full: bool = False


class SetupRequest(Request):
    dry_run: bool = False


class PruneRequest(Request):
    older_than: Duration
    dry_run: bool = False


class MessageQuery(Paged):
    dead: bool = Field(default=False, description="Only the dead letters.")


class RetryRequest(Request):
    messages: Annotated[list[Annotated[int, Field(ge=1, le=2**53)]], Field(max_length=MAX_PAGE)] = []
    destination: Name | None = None
