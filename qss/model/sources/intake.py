"""What the readers of formats hand to the store, and what comes of it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from qss.model.definitions import Outlines, Statement, Version
from qss.model.edges import EndedEdge
from qss.model.profiles import Profile
from qss.model.records import Build, Dataset, Edge, Job, Result, Retirement
from qss.model.sources.contracts import Contract
from qss.model.sources.dbt import Invocation, Manifest
from qss.model.sources.entities import Entity
from qss.model.sources.runs import Facts, Run


class Rename(NamedTuple):
    time: datetime
    old: str
    new: str


class LineageDelta(NamedTuple):
    """What one source now says of some datasets and jobs. Every source's lineage is stored as one of these."""

    source: str
    datasets: Iterable[Dataset] = ()
    jobs: Iterable[Job] = ()
    """The new or changed jobs. A job with neither inputs nor outputs is removed."""
    whole: bool = False
    """Whether this is all that the source has, so that anything else stored for it is removed."""
    changed_at: datetime | None = None
    """When the jobs changed. Without it this is a correction, and what they used to read is forgotten."""
    ended_edges: Iterable[EndedEdge] = ()
    """The edges that have ended, if the source knows run by run what its jobs stopped reading."""


@dataclass
class Records:
    """All that one file or request holds. It is stored in one transaction."""

    results: list[Result] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    """Edges of the plain format, which name no job."""
    source: str | None = None
    """The user's name for where `edges` come from. They then replace that source's; without one they add up."""
    entities: list[Entity] = field(default_factory=list)
    """Atlas entities. Datasets and jobs are derived from all the entities that the store has."""
    runs: list[Run] = field(default_factory=list)
    facets: list[tuple[str, Facts]] = field(default_factory=list)
    """What OpenLineage events say of each name that they hold."""
    statements: list[Statement] = field(default_factory=list)
    manifests: list[Manifest] = field(default_factory=list)
    invocations: list[Invocation] = field(default_factory=list)
    contracts: list[Contract] = field(default_factory=list)
    profiles: list[Profile] = field(default_factory=list)
    """Those that were measured on purpose. The free ones are among the `Effects`."""
    notices: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """The items that could not be read. The others are kept."""

    def holds_only(self, *kinds: str) -> bool:
        return not any(value for name, value in vars(self).items() if name not in (*kinds, "notices", "errors"))

    def add(self, other: "Records") -> "Records":
        for name, value in vars(other).items():
            if isinstance(value, list):
                getattr(self, name).extend(value)
        return self


@dataclass
class Effects:
    """What storing some records has done, and the results that follow from them."""

    new_edges: int = 0
    touched: set[str] = field(default_factory=set)
    """The names of the datasets that the records describe. Only their owners may write them."""
    added: list[Dataset] = field(default_factory=list)
    """The records of the names that a source did not have before."""
    forgotten: set[str] = field(default_factory=set)
    """The names that a source no longer has."""
    renames: list[Rename] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    incidental_results: list[Result] = field(default_factory=list)
    retirements: list[Retirement] = field(default_factory=list)
    """Both may be about datasets that a job or dbt project only reads. Those of another domain are left out."""
    builds: list[Build] = field(default_factory=list)
    profiles: list[Profile] = field(default_factory=list)
    """What the records happen to say of sizes, schemas and times. Those of another domain's datasets are left out."""
    definitions: list[Version] = field(default_factory=list)
    outlines: Outlines = field(default_factory=dict)
    """Both are only of `touched` datasets."""
    notices: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """The items that could not be placed. The others are kept."""

    def add(self, other: "Effects") -> None:
        self.new_edges += other.new_edges
        self.touched |= other.touched
        self.added += other.added
        self.forgotten |= other.forgotten
        self.renames += other.renames
        self.results += other.results
        self.incidental_results += other.incidental_results
        self.retirements += other.retirements
        self.builds += other.builds
        self.profiles += other.profiles
        self.definitions += other.definitions
        self.outlines |= other.outlines
        self.notices += other.notices
        self.errors += other.errors
