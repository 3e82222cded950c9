"""A dataset's surroundings, asked for and answered: the picture of its lineage, and what its failure would do."""

from typing import Annotated, Literal

from pydantic import Field

from qss.documents.answers import DatasetScores, Document, Page
from qss.documents.requests import Paged, Request
from qss.model.fields import AnyCase, Id, Name
from qss.model.records import Dimension, Status

FailingScore = Annotated[float, Field(ge=0, lt=100, allow_inf_nan=False)]
JobOutcome = Literal["runs", "newly_held", "held_already", "freed"]
"""What the gate would say to a job after a failure, against what it says now."""
IncidentRole = Literal["root", "echo"]

_JOB = "For the job that builds it. `freed` is held now for lack of evidence, which the failed check would bring."


class Supposition(Request):
    """The failure that a what-if supposes."""

    id: Id
    own_score: FailingScore | None = Field(
        default=None, description="Suppose that its own score falls to this. By default, a gating check fails."
    )
    column: Name | None = Field(default=None, description="Suppose that the check is on this column, not on the table.")
    dimension: Annotated[Dimension, AnyCase] = Field(
        default="validity", description="The check's dimension. Doubled or late rows taint every column."
    )


class ImpactQuery(Supposition, Paged): ...


class Affected(Document):
    dataset: str
    domain: str
    hops: int
    trust_score: float | None
    status: Status
    held: bool = Field(description="The gate would hold the job that builds it.")
    trust_score_now: float | None
    status_now: Status
    held_now: bool
    job: JobOutcome | None = Field(default=None, description=_JOB)


class DomainImpact(Document):
    domain: str
    owners: list[str]
    degraded: int
    critical: int
    held: int


class Impact(Page[Affected]):
    """Its items are the datasets downstream that would be degraded, critical, held or freed; what changes first."""

    dataset: str
    own_score: float | None = Field(description="Null if its domain has opted out, so that it hands nothing on.")
    gating: bool
    reach: int = Field(description="The datasets that its failures reach.")
    domains: list[DomainImpact] = Field(description="What would change; not what is so already.")
    warnings: list[str] = Field(default=[], description="What had to be assumed, such as for a column nothing lists.")
    columns: list[str] = Field(default=[], description="Its known columns, any of which can be supposed to fail.")


class GraphQuery(Supposition):
    direction: Literal["both", "upstream", "downstream"] = "both"
    limit: Annotated[int, Field(ge=1, le=500)] = Field(default=200, description="How many datasets to choose.")
    expand: Annotated[list[Id], Field(max_length=20)] = Field(
        default=[], description="Add 25 more of this dataset's neighbours. Repeat it for more."
    )
    what_if: bool = Field(default=False, description="Show the scores that its failure would lead to.")
    from_root: bool = Field(
        default=False, description="With `downstream` too, add the way from its incident's root or likely cause."
    )


class GraphNode(DatasetScores):
    fails: bool = Field(description="Checks of its own fail.")
    dropped: bool
    hidden_neighbours: int
    incident: IncidentRole | None = Field(default=None, description="What its open incident is, if it has one.")
    job: JobOutcome | None = Field(default=None, description=f"Only with `what_if`. {_JOB}")


class ColumnLink(Document):
    """A column of an edge's upstream dataset, and one that it feeds. `*` stands for all."""

    read: str
    feeds: str


class GraphEdge(Document):
    upstream: str
    downstream: str
    on_path: bool = Field(description="Damage comes to the dataset this way, or goes from it.")
    columns: list[ColumnLink] = Field(default=[], description="Those that carry the failure of a column.")


class GraphView(Document):
    dataset: str
    way: list[str] = Field(default=[], description="From its main cause down to it. Empty if that is not upstream.")
    nodes: list[GraphNode] = Field(description="Those that matter most come first.")
    edges: list[GraphEdge]
    hidden_nodes: int = Field(description="Datasets within max_hops that were not chosen.")
    hidden_edges: int = Field(description="Edges between these nodes that were left out, to keep it legible.")
