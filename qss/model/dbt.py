"""What dbt's artifacts say. Results name only tests, so each project's newest manifest is kept to place them."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from qss.model.records import BuildKind, Check, CheckStatus, Dataset, Job

SOURCE = "dbt"


class DataTest(NamedTuple):
    """A test, or a source's freshness."""

    check: Check
    datasets: tuple[str, ...]
    counts_rows: bool = False
    """Its `failures` is the number of bad rows in the whole table, even when it passes."""
    declared: bool = True
    """False for the freshness of a source that sets no threshold."""


class Query(NamedTuple):
    """A model's compiled code, once parsed."""

    key: str
    """A digest of all that its column maps depend on."""
    columns: list[str]
    """Of its result; none if they are not all known."""


class Project(BaseModel):
    model_config = ConfigDict(defer_build=True)

    source: str
    generated_at: datetime
    invocation: str | None
    tables: dict[str, str]
    """What it builds, by unique_id."""
    tests: dict[str, DataTest]
    views: list[str] = []
    incremental: dict[str, bool] = {}
    """Each with whether it heeds --full-refresh."""
    checksums: dict[str, str] = {}
    """Of each model's source."""
    queries: dict[str, Query] = {}
    tested_at: datetime | None = None
    """The time of its newest results."""

    def build_kinds(self, full_refresh: bool) -> dict[str, BuildKind]:
        """Of the models that a run does not simply replace."""
        kinds: dict[str, BuildKind] = dict.fromkeys(self.views, "live")
        return kinds | {id_: "increment" for id_, heeds in self.incremental.items() if not (full_refresh and heeds)}


@dataclass
class Manifest:
    project: Project
    datasets: list[Dataset]
    jobs: list[Job]
    named: bool
    """The user gave its source, and so means to replace whatever that holds."""
    uncompiled: set[str]
    """dbt compiles only the models that were selected."""
    unparsed: set[str]
    """The store had their queries."""


class Outcome(NamedTuple):
    unique_id: str
    status: CheckStatus
    only_warns: bool = False
    failures: int | None = None
    loaded_at: datetime | None = None
    tables: frozenset[str] = frozenset()
    """The dotted names in its SQL."""


@dataclass
class Invocation:
    """One run_results.json or sources.json."""

    id: str | None
    time: datetime
    received_at: datetime
    outcomes: list[Outcome]
    tables: dict[str, str]
    """What it built, by unique_id, where it says."""
    built: dict[str, tuple[datetime, datetime]]
    """When each build began and ended, by unique_id."""
    on_empty_tables: bool = False
    full_refresh: bool = False
    source: str | None = None
    """The project that the user said it belongs to."""
