"""Our working copy of an Atlas entity. Times are Atlas's own, in epoch milliseconds, to compare exactly."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from qss.model.records import BuildKind

Kind = Literal["dataset", "process", "suite", "result"]


class Link(NamedTuple):
    """A process's input or output, or a suite's dataset. The store keeps it as an array: add fields at the end."""

    side: str
    guid: str
    """Empty where a hook's message refers to it by name alone."""
    name: str | None
    active: bool = True
    target_deleted: bool = False
    relationship: str | None = None
    """The guid of one that has ended, by which Atlas tells when."""
    ended_at: int | None = None


class Run(NamedTuple):
    """One execution of a process. The store keeps it as an array: add fields at the end."""

    start: int
    end: int
    kinds: dict[str, BuildKind] | None = None
    """How it wrote each table, by the name that its query gives. None if it does not say."""
    execution: str | None = None
    """The guid of its own entity, if it has one."""


class Workings(NamedTuple):
    """Of a process. Its queries are not kept, since they can hold data. Add fields at the end."""

    key: str
    columns: str | None
    """Its `packed` maps, by the tables' names as it windows them."""
    runs: list[Run]
    """The newest, in order."""
    makes_view: bool
    undated: tuple[str, ...] = ()
    """The ends of the guids of the executions that have been read, where the process does not tell their times."""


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
    """It came from the server, not from a file: only then is it checked there, or given scores."""
    scores: dict[str, Any] | None = None
    """What Atlas shows for it, or will once the outbox is empty."""
    workings: Workings | None = None


class Unreadable(NamedTuple):
    """A result in Atlas, or from Kafka, that does not count."""

    guid: str
    name: str
    dataset: str | None
    """None unless its qualifiedName or key bears this out."""
    time: datetime
    problem: str


@dataclass(frozen=True)
class PullState:
    pulled_at: datetime | None = None
    full_pull_at: datetime | None = None
    watermark: datetime | None = None
    """Atlas's clock when the last pull began."""
    selection: str | None = None
    """What was left out. When that changes, the next pull is a full one."""
    hidden: int = 0
    set_up: bool = False
    publishing_since: datetime | None = None
