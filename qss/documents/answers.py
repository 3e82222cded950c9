"""What the service says of datasets. The API's JSON and the command line's `--json` are both these."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from qss.documents.failures import FailureDetail
from qss.model.columns import WHOLE
from qss.model.profiles import Metric
from qss.model.records import CheckStatus, Dimension, Exposure, Severity, Status
from qss.model.words import cut


class Document(BaseModel):
    # Built on first use: a command pays only for the shapes that it touches.
    model_config = ConfigDict(defer_build=True)


Item = TypeVar("Item")


class Page(Document, Generic[Item]):
    items: list[Item]
    total: int
    next_offset: int | None = Field(default=None, description="The `offset` of the next page; null on the last.")

    @classmethod
    def of(cls, items: list[Item], total: int, offset: int, **fields: Any) -> Self:
        end = offset + len(items)
        return cls(items=items, total=total, next_offset=end if end < total else None, **fields)


class DatasetScores(Document):
    dataset: str
    domain: str
    cqs: float | None
    upstream_score: float | None
    trust_score: float | None
    status: Status
    stale: bool
    validated_at: datetime | None
    suspect: bool = Field(
        default=False,
        description="It is built from a column that has an anomaly; or it is a likely cause, or built from one.",
    )


class StatusCause(Document):
    """Why a dataset is critical or degraded."""

    code: Literal["blocked", "exposed", "low_trust", "anomaly"] = Field(description="As in the gate's reasons.")
    dataset: str = Field(description="Where the check fails, or failed. It may be the listed dataset itself.")
    check: str | None = Field(description="Null if only `qss show` can tell which of its checks matter here.")
    others: int = Field(default=0, description="How many further causes of this status there are.")


class ListedDataset(DatasetScores):
    cause: StatusCause | None = Field(default=None, description="For a blocked dataset, the gate's first reason.")

    def why(self) -> str:
        """The cause in a few words."""
        if not (cause := self.cause):
            return ""
        where = "its own check" if cause.dataset == self.dataset else cause.dataset
        check = f" ({cut(cause.check, _CHECK_WIDTH)})" if cause.check else ""
        return _CAUSES[cause.code].format(where) + check + f" and {cause.others:,} more" * bool(cause.others)


_CHECK_WIDTH = 60
_CAUSES = {
    "blocked": "blocked by {}",
    "exposed": "needs a rebuild after {}",
    "low_trust": "lowered by {}",
    "anomaly": "flagged by a monitor",
}


class CheckView(Document):
    name: str
    columns: list[str]
    status: CheckStatus
    suite: str
    partition: str | None
    time: datetime
    dimension: Dimension
    severity: Severity
    weight: float = Field(
        description="What it counts for in the score: its own weight times its dimension's and its severity's."
    )
    gating: bool
    blocks: bool = Field(description="Its failure blocks: it is gating, or `auto_block` applies to it.")
    data_source: str | None = Field(description="The GX data source or dbt target that it ran on.")
    overridden: bool = Field(description="It failed, and counts as passed in the own score.")
    rows_checked: int | None
    rows_failed: int | None
    detail: FailureDetail | None = Field(default=None, description="If it failed or errored.")


class UpstreamRisk(Document):
    dataset: str
    domain: str
    owners: list[str]
    own_score: float
    hops: int
    path: list[str]
    column_path: list[str] = Field(description="The column by which it travels in each of those; `*` for all.")
    exposure: Exposure = Field(default="unknown", description="Whether this dataset was built from the bad data.")
    failing_checks: list[str] = Field(description="Those that reach this dataset.")
    impact: float = Field(description="The points that this ancestor alone takes off the trust score; negative.")
    blocking: bool
    dropped: bool


class Loss(Document):
    """Points of the trust score that went to one cause. A dataset's losses add up to 100 less its trust."""

    kind: Literal["check", "upstream"]
    cause: str
    points: float


MonitorState = Literal["learning", "normal", "anomalous"]


class AnomalyView(Document):
    dataset: str
    time: datetime = Field(description="Its batch's. For `lateness`, when the batch usually lands.")
    metric: Metric
    column: str | None
    value: float
    low: float
    high: float
    message: str
    series: str
    state: Literal["open", "past", "accepted"] = Field(description="It is open until a newer batch has been judged.")
    exposure: Exposure = Field(
        default="unknown", description="Under `upstream_anomalies`: if the dataset was built from it."
    )


class MonitorView(Document):
    series: str
    state: MonitorState
    time: datetime = Field(description="Its newest batch's.")
    due_at: datetime | None = Field(description="When its next batch usually lands, if it keeps a schedule.")


PromiseStatus = Literal["kept", "broken", "not_judged"]


class Promise(Document):
    """One term of a data contract."""

    contract: str
    dataset: str | None = Field(description="Null if no dataset matches the contract's table.")
    term: str
    status: PromiseStatus
    detail: str


class ContractReport(Document):
    kept: int
    broken: int
    not_judged: int
    promises: list[Promise]
    unmatched: list[str] = Field(description="Why some of the contract's tables match no dataset.")


WARNINGS = {
    "stale": "Its evidence is stale.",
    "empty_batch": "It was last validated on an empty batch, which row checks pass.",
    "cycle": "It is on a cycle in the lineage.",
    "no_lineage": "It is in no lineage, so its failures reach nothing; see `qss doctor`.",
    "ambiguous_name": "This name fits several datasets; see `qss doctor`.",
    "violation": "It is marked critical, and has no suite.",
    "renamed": "Its model was renamed and builds another table, so these rows are stale.",
    "dropped": "It was dropped, and hands on its last score.",
    "unreadable_result": "Its newest result could not be read; see `qss doctor`.",
    "stale_pull": "Atlas has not been read lately, so results may be missing.",
    "overridden": "A steward has overridden failed checks; see `qss decisions`.",
    "assumed_rebuilt": "It had bad rows, and its last build did not say whether it replaced them.",
    "assumed_sound": "It is taken for clean because it was built soon after its source last passed.",
    "assumed_cycle": "It had bad rows, and was rebuilt from tables on its cycle that still had them.",
    "assumed_unexposed": "It may hold bad rows from a past failure that could not be traced; see `qss doctor`.",
    "assumed_unread": "A column fails upstream, and OpenLineage, which can miss a UDF, says that it is not read.",
    "several_data_sources": "Its results come from several data sources or dbt targets; see `qss doctor`.",
    "earlier_anomaly": "A recent day had an anomaly, and its rows may still be there; see `qss anomalies --all`.",
    "sql_changed": "Its SQL changed in the last day, in columns that no check covers; see `qss why --column`.",
    "retired": "It is retired, until another result arrives.",
}


class SuspectedView(Document):
    cause: str = Field(description="The dataset on which an incident's fault may have begun.")
    columns: list[str]
    incident: int | None = Field(description="Null if the cause had an anomaly, which has ended.")
    message: str
    exposure: Exposure = "unknown"


class Quality(DatasetScores):
    own_score: float | None = None
    model: str
    warn_below: float
    hold_below: float
    pulled_at: datetime | None = Field(default=None, description="When Atlas was last read, if it ever was.")
    owners: list[str] = []
    aliases: list[str] = []
    blocked: bool = False
    blocked_by: list[str] = Field(default=[], description="The nearest five that have a blocking failure.")
    exposed_to: list[str] = Field(default=[], description="Built from their bad data, it is blocked until rebuilt.")
    dimensions: dict[str, float] = {}
    checks: list[CheckView] = []
    anomalies: list[AnomalyView] = Field(default=[], description="Its own open ones.")
    upstream_anomalies: list[AnomalyView] = Field(default=[], description="The nearest five that make it suspect.")
    suspected: list[SuspectedView] = Field(default=[], description="The nearest five likely causes that do.")
    monitors: list[MonitorView] = []
    promises: list[Promise] = []
    losses: list[Loss] = []
    upstream_risks: list[UpstreamRisk] = []
    more_upstream_risks: bool = Field(default=False, description="There are more than were asked for.")
    unavailable_upstreams: list[str] = []
    critical_path_score: float | None = None
    critical_path: list[str] = Field(default=[], description="From the ancestor with the lowest trust to this dataset.")
    warnings: list[str] = Field(default=[], description=f"Any of: {', '.join(WARNINGS)}.")


class DomainScores(Document):
    domain: str
    trust_index: float | None
    coverage: float | None = Field(description="The share of its datasets that have an own score, from 0 to 1.")
    column_coverage: float | None = Field(
        default=None,
        description="The share of its columns whose values are checked, each weighted by how much is built from it.",
    )
    column_coverage_at: datetime | None = Field(default=None, description="When that was worked out, if not just now.")
    datasets: int
    statuses: dict[str, int]
    stale: int
    violations: list[str]
    owners: list[str]
    scoring: bool


class ColumnsView(Document):
    feeds: dict[str, list[str]] = Field(description="Each upstream column that is read, and what it feeds; `*` is all.")
    complete: bool = Field(description="If not, every failure crosses the edge.")


class EdgeView(Document):
    upstream: str
    downstream: str
    sources: list[str] | None = Field(default=None, exclude_if=lambda value: value is None, description="If asked for.")
    columns: ColumnsView | None = Field(default=None, exclude_if=lambda value: value is None, description="Likewise.")


class ScoreChange(Document):
    kind: Literal["score"] = "score"
    time: datetime
    cqs: float | None
    upstream_score: float | None
    trust_score: float | None
    status: Status


class CheckOutcome(Document):
    name: str
    status: CheckStatus
    override: int | None = Field(default=None, description="The decision by which its failure counted as a pass.")
    override_revoked: bool = False
    rows_checked: int | None
    rows_failed: int | None


class CheckChange(Document):
    name: str = Field(description="With its columns.")
    before: CheckStatus | None = Field(description="Null if the earlier result did not list it, or there is none.")
    after: CheckStatus | None = Field(description="Null if the suite no longer lists it.")

    def words(self) -> str:
        return f"{self.name}: " + f"{self.before} → " * bool(self.before) + (self.after or "removed")


class ResultView(Document):
    kind: Literal["result"] = "result"
    time: datetime
    id: str
    suite: str
    partition: str | None
    stage: str | None
    run_by: str | None
    checks: list[CheckOutcome]
    rejected_by: str | None = None
    changes: list[CheckChange] = Field(default=[], description="Within its suite and partition; new failures first.")


class RetirementView(Document):
    kind: Literal["retirement"] = "retirement"
    time: datetime
    dataset: str
    suite: str | None
    partition: str | None


HistoryEntry = Annotated[ScoreChange | ResultView | RetirementView, Field(discriminator="kind")]


class Reason(Document):
    code: str = Field(description="Stable, for scripts. docs/reference/gate.md lists them.")
    message: str
    dataset: str | None = Field(default=None, description="The dataset that was asked about.")
    cause: str | None = None
    domain: str | None = None
    owners: list[str] = []
    checks: list[str] = []
    path: list[str] = []
    column_path: list[str] = []
    incident: int | None = Field(default=None, description="Its root cause's, once a scoring run has opened it.")
    release: str | None = Field(default=None, description="The command that lifts the hold without a new result.")


def steps(way: UpstreamRisk | Reason) -> list[str]:
    """Its path for people, with the column wherever only one is tainted."""
    return [
        name if column == WHOLE else f"{name} ({column})"
        for name, column in zip(way.path, way.column_path, strict=True)
    ]


class Verdict(Document):
    dataset: str
    trust_score: float | None = Field(description="Under the consumer's model.")
    threshold: float
    held: bool


class GateAnswer(Document):
    decision: Literal["allow", "hold"]
    reasons: list[Reason]
    warnings: list[Reason] = []
    waived: list[Reason] = Field(default=[], description="What would hold, but for `enforce: false`.")
    datasets: list[Verdict] = []
    pulled_at: datetime | None = Field(default=None, description="When Atlas was last read, if it ever was.")


class HoldView(Document):
    id: int
    consumer: str | None
    datasets: list[str] = Field(
        description="The dataset whose job is held; or, with no `inputs_of`, those asked about."
    )
    question: dict[str, Any]
    reasons: list[Reason]
    enforced: bool
    placed_at: datetime
    released_at: datetime | None
