"""What OpenLineage events say. Each merges with the others in any order, and any number of times."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, InstanceOf

from ge_actions.identity import digest
from qss.model.columns import Maps, column_map, packed
from qss.model.errors import TooLarge
from qss.model.limits import CLOCK_TOLERANCE, MAX_EDGES_OF_A_RUN
from qss.model.profiles import Profile
from qss.model.records import Build, BuildKind

SOURCE = "openlineage"
ALL_INPUTS = "*"
EVERY_DOMAIN = frozenset("*")

Columns = tuple[tuple[str, str], ...]
"""Each column's name and type."""
RunState = Literal["began", "completed", "failed"]
WriteMode = Literal[
    "snapshot", "merge", "drop", "overwrite of some partitions", "overwrite, perhaps dynamic", "overwrite", "append"
]

_KINDS: dict[WriteMode, BuildKind] = {
    "snapshot": "snapshot",
    "merge": "increment",
    "drop": "unknown",  # an external table's files outlive it
    "overwrite of some partitions": "unknown",
    "overwrite, perhaps dynamic": "overwrite",
    "overwrite": "copy",
    "append": "increment",
}
"""The kind of build for each write mode, in order of precedence. An append may only mean that an event did not say."""


def qualified(name: str, by: Iterable[str]) -> str:
    """A name that is kept apart from its namesakes. Nobody can send it, since input loses the space at its end."""
    return f"{name} ({','.join(sorted(by))}) "


def as_sent(name: str) -> str:
    """A name without what `qualified` has added, if it has."""
    return name.rpartition(" (")[0] if name.endswith(") ") else name


def _newest_by_output(said: Iterable[tuple[str, datetime, Any]]) -> frozenset[tuple[str, datetime, Any]]:
    return frozenset({one[0]: one for one in sorted(said)}.values())


class Try(NamedTuple):
    """One attempt at a run. A scheduler that is told to run a task again may give it the same id."""

    started_at: datetime
    ended_at: datetime | None = None
    failed: bool = False


class Write(NamedTuple):
    """What one run of a job says of the lineage of one of its outputs."""

    run: str
    parent: str | None
    time: datetime
    replaces_at: datetime | None
    """When it completed, if it then named all that it read."""
    inputs: list[str]
    columns: str | None
    """Its `packed` column maps."""


class Run(BaseModel):
    """One event, or all of a run's so far. A job's or a dataset's event is a run that completes at once."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    job: str
    id: str
    parent: str | None = None
    time: datetime
    """The time of its newest event."""
    started_at: datetime | None = None
    """The time of its oldest event. None for a job's or a dataset's event, which builds nothing."""
    completed_at: datetime | None = None
    transitions: frozenset[tuple[datetime, RunState]] = frozenset()
    stamp: str = Field(default="", exclude=True)
    """Identifies a single event by its type and the time that it states."""
    redated: frozenset[str] = frozenset()
    """The stamps of the events that lay in the future, and so were dated by their arrival."""
    partial: bool = False
    """Whether it may have read more than it names."""
    streaming: bool = False
    inputs: frozenset[str] = frozenset()
    outputs: frozenset[str] = frozenset()
    stated: frozenset[tuple[str | None, str]] = frozenset()
    """An output's own sources, from the `lineage` facet: a dataset, ALL_INPUTS, or None for no source at all."""
    columns: frozenset[tuple[str, str, str, str]] = frozenset()
    """Its column lineage, as (input, input column, output, output column)."""
    covered: frozenset[str] = frozenset()
    uncovered: frozenset[str] = frozenset()
    """The outputs whose column lineage is complete in some event, and those whose is not."""
    modes: frozenset[tuple[str, WriteMode]] = frozenset()
    partitions: frozenset[tuple[str, str]] = frozenset()
    """By output: how it was written, and which of its partitions."""
    row_counts: frozenset[tuple[str, datetime, int]] = frozenset()
    schemas: frozenset[tuple[str, datetime, Columns]] = frozenset()
    """By output, from the newest event that says: how many rows it wrote, and which columns."""
    queries: frozenset[tuple[str, datetime, tuple[str, str]]] = frozenset()
    """By output, from the newest event that says: the digest and the shape of the SQL that wrote it."""
    copies: frozenset[tuple[str, str, str, str]] = frozenset()
    """The columns that it only copied, as (output, its column, input, its column)."""
    application: str | None = None
    """What its job is a part of, if the job's own name may change from run to run."""
    refreshed: frozenset[str] = frozenset()
    """The outputs that are usually added to, and that it built anew."""
    metrics: tuple[InstanceOf[Profile], ...] = Field(default=(), exclude=True)
    """The profiles in a single event's data quality metrics."""
    views: frozenset[str] = frozenset()
    altered: frozenset[str] = frozenset()
    """The outputs whose definition it changed, and not their rows."""
    drops: frozenset[str] = frozenset()
    renames: frozenset[tuple[str, str]] = frozenset()
    domains: frozenset[str] = frozenset()
    """Those of the tokens that sent it, or EVERY_DOMAIN. A run that an earlier release stored has none."""
    replaces_only: frozenset[str] = frozenset()
    """Of a job's event from a domain's producer: the outputs that it speaks for. Another's speaks for all the job's."""
    tests: tuple[dict[str, Any], ...] = ()
    """Plain results that lack a dataset."""
    thinned: bool = False
    """Whether it is so old that its lineage is not kept. Its events then change nothing if they are sent again."""

    def merged(self, other: Self) -> Self:
        if other.stamp in self.redated:  # it has come again, and keeps the time of its first arrival
            dated = dict.fromkeys(("transitions", "row_counts", "schemas", "queries"), frozenset[Any]())
            other = other.model_copy(update={"time": self.time, "completed_at": None, **dated})
        if self.thinned and other.time <= self.time:
            return self
        return self.model_copy(
            update={
                **{name: value | getattr(other, name) for name, value in self if isinstance(value, frozenset)},
                "row_counts": _newest_by_output(self.row_counts | other.row_counts),
                "schemas": _newest_by_output(self.schemas | other.schemas),
                "queries": _newest_by_output(self.queries | other.queries),
                "application": self.application or other.application,
                "parent": max(filter(None, [self.parent, other.parent]), default=None),
                "time": max(self.time, other.time),
                "started_at": min(filter(None, [self.started_at, other.started_at]), default=None),
                "completed_at": max(filter(None, [self.completed_at, other.completed_at]), default=None),
                "thinned": False,
                "domains": self.domains and self.domains | other.domains,  # so that an old event sent again is no news
                "partial": self.partial or other.partial,
                "streaming": self.streaming or other.streaming,
                "tests": (*self.tests, *(test for test in other.tests if test not in self.tests)),
            }
        )

    def refuse_too_many_edges(self) -> None:
        if len(self.inputs) * len(self.outputs) > MAX_EDGES_OF_A_RUN:
            raise TooLarge(f"a run of {self.job} has more than {MAX_EDGES_OF_A_RUN:,} inputs times outputs")

    def continues(self, stored: Self) -> bool:
        """Whether a stored run of the same job and id is this one, and not another domain's."""
        if not stored.domains and (self.domains == EVERY_DOMAIN or not (stored.outputs or stored.has_ended)):
            return True
        return bool(self.domains & stored.domains or self.outputs & stored.outputs)

    @property
    def id_apart(self) -> str:
        """The id that it is stored under if another domain's run has its own."""
        return qualified(self.id, self.domains)

    def reading(self, names: Mapping[str, str]) -> Self:
        """The run with other names for some of its inputs."""
        inputs = {names.get(name, name) for name in self.inputs}
        stated = {(name and names.get(name, name), output) for name, output in self.stated}
        columns = {(names.get(name, name), *pair) for name, *pair in self.columns}
        return self.model_copy(
            update={"inputs": frozenset(inputs), "stated": frozenset(stated), "columns": frozenset(columns)}
        )

    def without_lineage(self) -> Self:
        """The run as it is kept once thinned. A later try under its id then leaves its builds as they are."""
        kept = ["job", "id", "time", "started_at", "completed_at", "transitions", "redated"]
        kept += ["partial", "streaming", "modes", "partitions", "views", "domains"]
        return type(self)(**{name: getattr(self, name) for name in kept}, thinned=True)

    @property
    def written(self) -> frozenset[str]:
        return self.outputs - self.drops

    @property
    def has_ended(self) -> bool:
        return self.partial or any(one.ended_at for one in self.tries())

    def tries(self) -> list[Try]:
        """Split the run into attempts. A start after an end begins a new one, and so does a much later completion. A
        completion right after a failure, as Spark sends, does not undo the failure."""
        tries = [Try(self.started_at or self.time)]
        completion = {(self.completed_at, "completed")} if self.completed_at else set()
        for time, state in sorted(self.transitions | completion):
            ended_at = tries[-1].ended_at
            if ended_at and (state == "began" or (state == "completed" and time > ended_at + CLOCK_TOLERANCE)):
                tries.append(Try(time))
            if state != "began":
                tries[-1] = Try(tries[-1].started_at, time, tries[-1].failed or state == "failed")
        return tries

    def writes(self) -> dict[str, Write]:
        """What the run says of each output's lineage. An output is not its own input, even under its old name."""
        stated: dict[str, set[str]] = defaultdict(set)
        for source, output in self.stated:
            stated[output] |= self.inputs if source == ALL_INPUTS else set(filter(None, [source]))
        former, maps = {new: old for old, new in self.renames}, self._column_maps()
        completions = [one.ended_at for one in self.tries() if one.ended_at and not one.failed and not self.partial]
        said = self.id, self.parent, self.time, max(completions, default=None)
        return {
            name: Write(
                *said, sorted(stated.get(name, self.inputs) - {name, former.get(name)}), packed(maps.get(name, {}))
            )
            for name in sorted(self.written)
        }

    def builds(self) -> list[Build]:
        former, modes = {new: old for old, new in self.renames}, defaultdict(set)
        partitions = defaultdict(list)
        for name, mode in self.modes:
            modes[name].add(mode)
        for name, partition in sorted(self.partitions):
            partitions[name].append(partition)
        builds = []
        for number, one in enumerate(self.tries()):
            run = digest([self.job, self.id, *[number] * bool(number)], 16)
            for name in self.written | modes.keys():
                kind = self._kind(
                    name, one, next((_KINDS[mode] for mode in _KINDS if mode in modes.get(name, ())), None)
                )
                if kind != "void" or self.completed_at:  # an earlier event may have made it seem a build
                    finished_at = one.started_at if kind in ("live", "stream") else one.ended_at or one.started_at
                    renamed_from = None if self.inputs - {name, former.get(name)} else former.get(name)
                    builds.append(
                        Build(name, run, one.started_at, finished_at, kind, renamed_from, partitions.get(name))
                    )
        return builds

    def _kind(self, output: str, one: Try, stated: BuildKind | None) -> BuildKind:
        if self.streaming:  # even one that fails has written rows
            return "streamed" if one.ended_at and self.started_at else "stream"
        if output in self.views:
            return "live"
        only_altered = output in self.altered and not self.inputs - {output}
        if not (self.started_at and one.ended_at) or one.failed or only_altered:
            return "void"
        if self.partial and stated in ("copy", "overwrite"):  # the part that its producer missed may have kept rows
            return "unknown"
        return stated or ("copy" if any(new == output for _, new in self.renames) else "unknown")

    def _column_maps(self) -> dict[str, Maps]:
        """The run's column maps, by output."""
        pairs: dict[str, dict[str, list[tuple[str, str]]]] = defaultdict(lambda: defaultdict(list))
        for source, column, output, target in self.columns:
            pairs[output][source].append((column, target))
        complete = self.covered - self.uncovered
        return {
            output: {source: column_map(some, output in complete) for source, some in inputs.items()}
            for output, inputs in pairs.items()
        }


class Fact(NamedTuple):
    time: float
    """When this was reported, in epoch seconds."""
    value: tuple[str, ...] = ()


Facts = dict[str, Fact]
"""What is known of one dataset name, by topic. The newest fact on a topic wins."""

LINK = "link to "
"""Starts the topic of one symlink, whose value is the link's name without its namespace."""

COLUMNS = "columns"
"""The topic of a dataset's columns. These add up, since an event may list only those that its job reads."""
LISTED_COLUMNS = "listed columns"
"""The same, of an input of a job whose column lineage is not complete. Only advice reads these."""


def newest_facts(facets: Iterable[Facts]) -> Facts:
    newest: Facts = {}
    for facts in facets:
        for topic, fact in facts.items():
            known = newest.get(topic, fact)
            newest[topic] = (
                Fact(0, tuple(sorted({*known.value, *fact.value})))
                if topic in (COLUMNS, LISTED_COLUMNS)
                else max(fact, known)
            )
    return newest
