"""The records that every source is read into. Datasets keep the source's names here; matching comes later."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from qss.model.details import Detail

CheckStatus = Literal["passed", "failed", "errored", "skipped"]
Dimension = Literal["accuracy", "completeness", "consistency", "timeliness", "uniqueness", "validity"]
Severity = Literal["critical", "warning", "info"]
Status = Literal["unavailable", "critical", "degraded", "unverified", "healthy"]
AutoBlock = Literal["always", "once_passed"]
Concern = Literal["values", "rows", "inputs"]
BuildKind = Literal[
    "copy", "overwrite", "unknown", "increment", "snapshot", "stream", "streamed", "live", "failed", "void"
]
Assumption = Literal["assumed_rebuilt", "assumed_sound", "assumed_cycle", "assumed_unread", "assumed_unexposed"]
Exposure = Literal["exposed", "not_yet", "unknown"]

Sender = Literal["owner", "reader", "short name"]
"""What a domain's producer is to a name in its lineage. The last is a reader whose name, when it first came, fitted
a dataset only by its ending. Other readers' names are not taken for every later table that ends in them."""

FAILING = ("failed", "errored")

NO_TABLE = "(none)"
"""The `renamed_to` of a table whose job is gone, though the table is not."""


class Check(NamedTuple):
    """One check's outcome. It is a tuple for speed, and is stored as an array, so add fields at the end."""

    name: str
    columns: tuple[str, ...]
    status: CheckStatus
    type: str | None = None
    dimension: Dimension = "validity"
    severity: Severity = "critical"
    weight: float = 1.0
    gating: bool = False
    rows_checked: int | None = None
    rows_failed: int | None = None
    arguments: str | None = None
    """A digest of the check's arguments."""
    loaded_at: float | None = None
    """When the table's newest row arrived, in epoch seconds, if the check measured that."""
    issues_open: int | None = None
    """A reconciliation's count of open issues. Other checks have neither this nor `issues_fixed`."""
    issues_fixed: int | None = None
    auto_block: AutoBlock | None = None
    """Set if its own tool takes its failure as serious: always, or once it has passed on this dataset."""
    concerns: Concern = "values"
    """What it judged: its columns' values, whole rows, or the inputs that its dataset is built from."""
    also_reads: tuple[str, ...] = ()
    """The other datasets that it compares its own with. Their jobs may be what repairs a failure."""
    ran_at: float | None = None
    """When it ran, in epoch seconds, if not at its result's time."""
    detail: Detail | None = None
    """Only a check that failed or errored has one."""

    @property
    def may_fail(self) -> bool:
        """Whether it failed, or has failed rows that a policy's `pass_percent` could count against it."""
        return self.status in FAILING or bool(self.rows_failed)


class Counts(NamedTuple):
    """What a suite's checks happened to count in their batch."""

    rows: int
    nulls: Mapping[str, int]
    """By column."""
    slice: str | None = None
    """Tells apart batches of one dataset that cannot be compared, such as two countries' files."""


@dataclass(slots=True)
class Result:
    """One run of one suite on one dataset at one time."""

    id: str
    dataset: str
    suite: str
    time: datetime
    received_at: datetime
    checks: list[Check]
    partition: str | None = None
    partial: bool = False
    """Whether only part of the suite ran. The checks that it does not list then keep their status."""
    run: str | None = None
    batch: str | None = None
    empty_batch: bool = False
    stage: str | None = None
    run_by: str | None = None
    data_source: str | None = None
    """The GX data source or dbt target that it ran on. Two of them can have a table of the same name."""
    sampled: bool = False
    """Whether it ran on only some of the rows."""
    undated: bool = field(default=False, compare=False)
    """Whether it arrived without a time. This is not stored."""
    counts: Counts | None = field(default=None, compare=False)
    """These are stored only as a profile."""

    @property
    def fails(self) -> bool:
        return any(check.may_fail for check in self.checks)

    @property
    def drops_checks(self) -> bool:
        """Whether this is a full result with no checks, which withdraws its suite's earlier checks."""
        return not self.checks and not self.partial

    def proves(self, check: Check) -> bool:
        """Whether this check of it is a real pass, which can end a failure: it saw rows, and all of them."""
        # A count of rows is the one check that learns something from an empty table.
        on_no_rows = self.empty_batch and not (check.type or "").startswith("expect_table_row_count")
        return check.status == "passed" and check.rows_checked != 0 and not on_no_rows and not self.sampled

    def time_of(self, check: Check) -> datetime:
        return self.time if check.ran_at is None else min(datetime.fromtimestamp(check.ran_at, UTC), self.time)

    @property
    def reconciles(self) -> bool:
        return any(check.issues_open is not None for check in self.checks)

    @property
    def spotless(self) -> bool:
        """Whether it has checks, all passed, critical and weighted, on a batch that was not empty."""
        good = (check.status == "passed" and check.severity == "critical" and check.weight for check in self.checks)
        return bool(self.checks) and not self.empty_batch and all(good)


@dataclass(slots=True)
class Dataset:
    """What one source of lineage says about one name."""

    source: str
    """The source's kind, followed by its name if there can be several of that kind: `dbt:shop`."""
    name: str
    domain: str | None = None
    owners: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    dropped_at: datetime | None = None
    replaced_at: datetime | None = None
    """When the table that had this name before the present one was dropped."""
    written_at: datetime | None = None
    """When it was last written, if its source reports events. A write after `dropped_at` makes it live again."""
    renamed_to: str | None = None
    """Its new name. With `dropped_at`, its job has left it behind: for that table, or for `NO_TABLE`."""
    local_names: tuple[str, ...] = ()
    """Its name or aliases without the namespace, given when the full name does not show where that ends."""
    columns: str | None = None
    """The keys of all its columns, separated by commas, if the source knows them."""
    folder: str | None = None
    """For what a dbt project defines: its package's name, and then the folder of its file."""
    sender: Sender | None = field(default=None, compare=False)
    """None once someone who acts for every domain has sent the name. The source has no say in this."""

    @property
    def is_reference(self) -> bool:
        """Whether only readers from other domains have sent it. It then finds a dataset, and describes none."""
        return self.sender in ("reader", "short name")

    @property
    def is_left(self) -> bool:
        return self.renamed_to is not None and self.dropped_at is not None

    @property
    def other_names(self) -> tuple[str, ...]:
        return (*self.aliases, self.renamed_to) if self.renamed_to and not self.is_left else self.aliases


class SentFor(NamedTuple):
    """The dataset that a domain's producer meant by the name in its results. They count for no other domain's."""

    domain: str
    dataset: str


ResultNames = Mapping[str, SentFor | None]
"""The names under which results are stored. Those of a sender who acts for every domain have None."""


@dataclass(slots=True)
class Job:
    """An edge from each input to each output. A newer version with the same source and key replaces it."""

    source: str
    key: str
    inputs: list[str]
    outputs: list[str]
    changed_at: datetime | None = None
    columns: str | None = None
    """The `packed` maps of a job that has one output."""


class Build(NamedTuple):
    """One run that made a dataset from its inputs as they were at the time."""

    dataset: str
    run: str
    started_at: datetime
    finished_at: datetime
    kind: BuildKind = "copy"
    """
    | kind        | the run                                                          |
    | `copy`      | replaced the rows that were there                                |
    | `overwrite` | is taken for a copy, unless the policy says that it keeps rows   |
    | `unknown`   | is taken for a copy, since its source did not say                |
    | `increment` | added to them, until a copy replaces them all                    |
    | `snapshot`  | added to a history that no copy will replace                     |
    | `stream`    | began adding to them, and goes on                                |
    | `streamed`  | added to them all along, and has ended                           |
    | `live`      | made a view, which shows what its inputs hold now                |
    | `failed`    | left the dataset as it was, and late                             |
    | `void`      | had seemed a build, and was none                                 |
    """
    renamed_from: str | None = None
    partitions: Sequence[str] | None = None
    """The partitions that it wrote, if it left the others alone."""
    data_source: str | None = None
    """The dbt target that it ran on."""
    detail: Detail | None = None
    """Only a failed one has one."""


class LastBuilds(NamedTuple):
    """A dataset's newest good build, and its failed builds that are not yet mended."""

    good: Build | None = None
    failed: tuple[Build, ...] = ()
    """The failed builds that no good build has followed."""

    @classmethod
    def of(cls, good: Sequence[Build], failed: Sequence[Build]) -> "LastBuilds":
        """Combine the newest builds under each name. Another tool's build ends a failure; another target's does not."""
        mended_at = [build.finished_at for build in good if build.data_source is None]
        standing = (build for build in failed if all(time <= build.finished_at for time in mended_at))
        return cls(max(good, key=lambda build: build.finished_at, default=None), tuple(standing))


class Edge(NamedTuple):
    upstream: str
    downstream: str


@dataclass(frozen=True, slots=True)
class Retirement:
    """Stop counting a dataset, or one suite or partition of it, until another result comes."""

    dataset: str
    time: datetime
    suite: str | None = None
    partition: str | None = None

    @property
    def whole(self) -> bool:
        return self.suite is None and self.partition is None

    def covers(self, result: Result) -> bool:
        # By arrival, not by its own time: a fast clock must not outlive this, and a backdated failure must count.
        earlier = result.received_at <= self.time
        return earlier and self.suite in (None, result.suite) and self.partition in (None, result.partition)


class Score(NamedTuple):
    """What a scoring run stores about a dataset."""

    dataset: str
    domain: str
    cqs: float | None
    upstream_score: float | None
    trust_score: float | None
    status: Status
    stale: bool
