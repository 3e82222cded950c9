"""Our working copy of an Atlas entity. Times are Atlas's own, in epoch milliseconds, to compare exactly."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from qss.model.definitions import Definition
from qss.model.records import BuildKind

Kind = Literal["dataset", "process", "suite", "result"]


class Link(NamedTuple):
    """A process's input or output, or a suite's dataset. The store keeps it as an array: add fields at the end."""

    side: str
    guid: str
    """The guid of the linked entity. It is empty if a hook's message gives only the name."""
    name: str | None
    active: bool = True
    target_deleted: bool = False
    relationship: str | None = None
    """The relationship's guid, if the link has ended. Atlas can be asked by it when that was."""
    ended_at: int | None = None


class Run(NamedTuple):
    """One execution of a process. The store keeps it as an array: add fields at the end."""

    start: int
    end: int
    kinds: dict[str, BuildKind] | None = None
    """How it wrote each table, by the name that its query gives. None if it does not say."""
    execution: str | None = None
    """The guid of its own entity, if it has one."""


class RunQuery(NamedTuple):
    """What is kept of the SQL of one run."""

    definition: Definition
    aliases: list[str]


class Workings(NamedTuple):
    """A process's column maps and runs. Queries are not kept, as they can hold data. Add fields at the end."""

    key: str
    columns: str | None
    """Its `packed` column maps, by table name as the process spells it."""
    runs: list[Run]
    """Its newest runs, in order."""
    makes_view: bool
    undated: tuple[str, ...] = ()
    """The guid suffixes of the executions already read, for those whose times the process does not give."""


@dataclass(slots=True)
class Entity:
    guid: str
    kind: Kind
    type: str
    name: str
    """Its qualifiedName; for a suite, the id of its dataset."""
    deleted: bool = False
    created_at: int = 0
    updated_at: int = 0
    owner: str | None = None
    tags: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()
    former_names: tuple[str, ...] = ()
    pulled: bool = False
    """Whether it came from the server rather than a file. Only then is it checked there, or given scores."""
    scores: dict[str, Any] | None = None
    """The scores that Atlas shows for it, or will once the outbox is empty."""
    workings: Workings | None = None
    queries: dict[int, RunQuery] | None = field(default=None, compare=False)
    """Of a process that has just been read: the SQL of each run, by its end. This is stored only as history."""


class Unreadable(NamedTuple):
    """A result in Atlas, or from Kafka, that does not count."""

    guid: str
    name: str
    dataset: str | None
    """Its dataset, or None unless its qualifiedName or Kafka key confirms the name."""
    time: datetime
    problem: str


@dataclass(frozen=True)
class PullState:
    pulled_at: datetime | None = None
    full_pull_at: datetime | None = None
    watermark: datetime | None = None
    """Atlas's clock when the last pull began."""
    selection: str | None = None
    """Identifies what the last pull left out. When that changes, the next pull is a full one."""
    hidden: int = 0
    set_up: bool = False
    publishing_since: datetime | None = None
