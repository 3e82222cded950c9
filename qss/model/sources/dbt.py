"""What dbt's artifacts say. Results name only tests, so each project's newest manifest is kept to place them."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from qss.model.definitions import Definition, Outlines
from qss.model.details import Counted
from qss.model.records import Build, BuildKind, Check, CheckStatus, Dataset, Job
from qss.model.sources.allowed import Allowed

SOURCE = "dbt"
DEFAULT_TARGET = "the default target"
NAMED_TARGET = "the target "
"""With its name after it, a dbt target as a data source."""
CALL = r"^\s*(env_var|ref|var|source|doc)\s*\("
"""The pattern of a test's argument that dbt runs as Jinja, though it has no braces."""


class DataTest(NamedTuple):
    """A test, or a source's freshness."""

    check: Check
    datasets: tuple[str, ...]
    counts_rows: bool = False
    """Whether dbt's `failures` is the number of bad rows in the whole table, even when the test passes."""
    declared: bool = True
    """False for the freshness of a source that sets no threshold."""
    states_gating: bool = False
    """Whether its author set `gating`, true or false. If so, `auto_block` leaves it alone."""
    allowed: Allowed | None = None
    """The list or the range that it holds its column to."""
    file: str = ""
    """Where it is defined, from its package's folder."""
    counted: Counted | None = None


class Query(NamedTuple):
    """A model's compiled code, once parsed."""

    key: str
    """A digest of all that its column maps depend on."""
    columns: list[str]
    """The columns of its result, or an empty list if they are not all known."""


class Defined(NamedTuple):
    """A model's definition in the newest manifest."""

    key: str
    """A digest of the exact texts that it was made from, so that it is not worked out again."""
    compiled: str | None
    """The same, of the compiled code alone. None if that is not SQL."""
    definition: Definition


class ReplacedJob(NamedTuple):
    """A model's job as it was before a manifest changed it. Once the new SQL is parsed, the two are compared."""

    job: Job
    replaced_at: datetime
    last_build: Build | None
    """The model's newest build when that manifest came."""


@dataclass(slots=True)
class ModelSql:
    """A model's compiled code, with all else that its column maps are made from."""

    code: str
    adapter: str
    table: str
    is_snapshot: bool
    is_incremental: bool
    unique_key: list[str]
    digest: str
    """Of the fields above, and of the rules by which maps are made."""
    version: str
    """A digest of this model and of every model above it. Unlike a query's key, it is known before any is parsed."""
    input_columns: dict[str, list[str] | None]
    """By input, in lower case: its columns, if they are known."""
    waits_for: dict[str, str] = field(default_factory=dict)
    """The inputs that are still to be parsed, each with its unique_id."""
    replaces: ReplacedJob | None = None
    inputs: list[str] = field(default_factory=list)
    parser: str = ""
    outlined: str = ""
    """Its entry in `Project.outlined` when its manifest came."""


Unparsed = dict[str, ModelSql]
"""The models of a project that are still to be parsed, by unique_id, parents first. Their jobs have no maps."""


class LeftTable(NamedTuple):
    """A table that its model no longer builds. dbt does not drop it."""

    renamed_to: str
    """The model's table now. It is empty if the model is gone."""
    time: datetime


class NewTable(NamedTuple):
    """The table that a renamed incremental model makes anew, unless somebody has renamed the old one by hand."""

    after: datetime
    """The last build of the old table."""
    made_at: datetime | None = None
    """The first build of the new one, once that is known."""


class Project(BaseModel):
    model_config = ConfigDict(defer_build=True)

    source: str
    generated_at: datetime
    invocation: str | None
    adapter: str = ""
    on_no_rows: bool = False
    """Whether the invocation that wrote the manifest compiled its SQL with --empty."""
    tables: dict[str, str]
    """The names of the tables that it builds, by unique_id."""
    tests: dict[str, DataTest]
    files: dict[str, str] = {}
    """The file that defines each of those tables, from its package's folder."""
    selectors: dict[str, str] = {}
    """The selector of each of those tables whose name alone would not select it, or would select more."""
    views: list[str] = []
    incremental: dict[str, bool] = {}
    """Its incremental models, each with whether it obeys --full-refresh."""
    custom: list[str] = []
    """The models with a custom materialization, which may or may not replace the rows."""
    checksums: dict[str, str] = {}
    """The checksum of each model's source code."""
    sketches: dict[str, str] = {}
    """The sketch of each model's and snapshot's source code."""
    renamed_from: dict[str, str] = {}
    """The former name that a model's `meta` gives it. It is empty where that says that the model had none."""
    left: dict[str, LeftTable] = {}
    new_tables: dict[str, NewTable] = {}
    """Both are by the table's name."""
    queries: dict[str, Query] = {}
    definitions: dict[str, Defined] = {}
    outlined: dict[str, str] = {}
    """A digest of all that each model's newest outline was made from. Unlike a query's key, it ignores dates."""
    parser: str = ""
    """A digest of the rules by which its column maps were made."""
    described: list[str] = []
    """The models, seeds and snapshots that have an entry in a properties file."""
    tested_at: datetime | None = None
    """The time of its newest results."""
    emptied: dict[str, list[datetime]] = {}
    """For each table or view, alternating times: built empty or on a sample, built in full again, and so on."""
    fresh_at: dict[str, datetime] = {}
    """By source: when its freshness was last measured, unless it was too old then."""

    def build_kinds(self, full_refresh: bool) -> dict[str, BuildKind]:
        """The kind of build of each model that a run does not simply replace, by unique_id."""
        kinds: dict[str, BuildKind] = {id_: "snapshot" for id_ in self.tables if id_.startswith("snapshot.")}
        kinds |= dict.fromkeys(self.views, "live")
        kinds |= dict.fromkeys(self.custom, "unknown")
        for id_, heeds in self.incremental.items():
            kinds[id_] = "snapshot" if not heeds else "copy" if full_refresh else "increment"
        return kinds


@dataclass
class Manifest:
    project: Project
    datasets: list[Dataset]
    jobs: list[Job]
    named: bool
    """Whether the user named its source, and so means to replace whatever that source holds."""
    uncompiled: set[str]
    """The models that have no compiled code, because dbt compiles only the selected ones."""
    reused: set[str]
    """The models that were not parsed, because the store already had their queries."""
    unparsed: Unparsed
    versions: dict[str, str]
    """The `ModelSql.version` of each model that may have a column map."""
    outlines: Outlines


class Outcome(NamedTuple):
    """How a test, or a source's freshness, came out."""

    unique_id: str
    place: str
    status: CheckStatus
    only_warns: bool = False
    failures: int | None = None
    loaded_at: datetime | None = None
    tables: frozenset[str] = frozenset()
    """The dotted names in its SQL."""
    ran_at: datetime | None = None
    message: str | None = None
    """dbt's, if it is of a kind that quotes no row."""


class Step(NamedTuple):
    """A model, seed or snapshot that dbt set about building."""

    started_at: datetime
    finished_at: datetime
    wrote: bool
    failed: bool
    """Whether it failed. A microbatch model can write some rows and still fail."""
    rows: int | None = None
    """How many rows it wrote, if its adapter says."""
    message: str | None = None
    """Why it failed, if that quotes no row."""


@dataclass
class Invocation:
    """One run_results.json or sources.json."""

    id: str | None
    time: datetime
    received_at: datetime
    outcomes: list[Outcome]
    tables: dict[str, str]
    """The names of the tables that it built, by unique_id, where the file gives them."""
    built: dict[str, Step]
    """The models, seeds and snapshots that it tried to build, by unique_id."""
    target: str | None = None
    """The dbt target, or None if the file does not show it."""
    on_empty_tables: bool = False
    on_a_sample: bool = False
    hides_flags: bool = False
    """Whether the file may hide --empty and --sample. dbt Fusion writes neither into its `args`."""
    measures_freshness: bool = False
    full_refresh: bool = False
    made_anew: frozenset[str] = frozenset()
    """The renamed incremental models whose first build it is."""
    source: str | None = None
    """The project that the user said it belongs to."""
    clock_lead: timedelta = timedelta()
    """By how much its times were moved back, since they lay in the future."""
    compiled: dict[str, str] = field(default_factory=dict)
    """The SQL that each model ran, by unique_id, where the file gives it."""
