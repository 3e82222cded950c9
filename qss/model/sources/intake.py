"""What the readers of formats hand to the store, and what comes of it."""

from dataclasses import dataclass, field
from datetime import datetime

from qss.model.records import Build, Edge, Result
from qss.model.sources.contracts import Contract
from qss.model.sources.dbt import Invocation, Manifest
from qss.model.sources.entities import Entity
from qss.model.sources.runs import Facts, Run


@dataclass
class Records:
    """All that one file or request holds. It is stored in one transaction."""

    results: list[Result] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    """Edges of the plain format, which name no job."""
    source: str | None = None
    """The user's name for where `edges` come from. They then replace that source's; without one they add up."""
    entities: list[Entity] = field(default_factory=list)
    """From Atlas, which goes by guid. Datasets and jobs follow from all of these that the store has."""
    runs: list[Run] = field(default_factory=list)
    sightings: list[tuple[str, Facts]] = field(default_factory=list)
    """What OpenLineage events say of each name that they hold."""
    manifests: list[Manifest] = field(default_factory=list)
    invocations: list[Invocation] = field(default_factory=list)
    contracts: list[Contract] = field(default_factory=list)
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
    """The names of the datasets that it spoke for. Only their owners may."""
    forgotten: set[str] = field(default_factory=set)
    """The names that a source no longer has."""
    renames: list[tuple[str, str, datetime]] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    incidental_results: list[Result] = field(default_factory=list)
    """A job or a dbt project also tests what it reads. Those on another domain's dataset are left out."""
    builds: list[Build] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """The items that could not be placed. The others are kept."""

    def add(self, other: "Effects") -> None:
        self.new_edges += other.new_edges
        self.touched |= other.touched
        self.forgotten |= other.forgotten
        self.renames += other.renames
        self.results += other.results
        self.incidental_results += other.incidental_results
        self.builds += other.builds
        self.notices += other.notices
        self.errors += other.errors
