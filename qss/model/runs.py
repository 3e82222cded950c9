"""What OpenLineage events say. Each merges with the others in any order, and any number of times."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict

from ge_actions.identity import digest
from qss.model.columns import Maps, column_map
from qss.model.records import Build

SOURCE = "openlineage"
ALL_INPUTS = "*"
LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)


class Run(BaseModel):
    """One event, or all of a run's so far. A job's or a dataset's event is a run that completes at once."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    job: str
    id: str
    time: datetime
    """Of its newest event."""
    started_at: datetime | None = None
    """Of its oldest event; None for a job's or a dataset's event, which builds nothing."""
    completed_at: datetime | None = None
    partial: bool = False
    """It failed, or may have read more than it names."""
    streaming: bool = False
    inputs: frozenset[str] = frozenset()
    outputs: frozenset[str] = frozenset()
    stated: frozenset[tuple[str | None, str]] = frozenset()
    """An output's own sources, from the `lineage` facet: a dataset, ALL_INPUTS, or None for no source at all."""
    columns: frozenset[tuple[str, str, str, str]] = frozenset()
    """An input, its column, an output, and the column that it feeds there."""
    covered: frozenset[str] = frozenset()
    """The outputs whose column lineage reports indirect influence, and so can be taken for complete."""
    views: frozenset[str] = frozenset()
    altered: frozenset[str] = frozenset()
    """The outputs whose definition it changed, and not their rows."""
    drops: frozenset[str] = frozenset()
    renames: frozenset[tuple[str, str]] = frozenset()
    tests: tuple[dict[str, Any], ...] = ()
    """Plain results that lack a dataset."""

    def merged(self, other: Self) -> Self:
        sets = ("inputs", "outputs", "stated", "columns", "covered", "views", "altered", "drops", "renames")
        return self.model_copy(
            update={
                **{name: getattr(self, name) | getattr(other, name) for name in sets},
                "time": max(self.time, other.time),
                "started_at": min(filter(None, [self.started_at, other.started_at]), default=None),
                "completed_at": max(filter(None, [self.completed_at, other.completed_at]), default=None),
                "partial": self.partial or other.partial,
                "streaming": self.streaming or other.streaming,
                "tests": (*self.tests, *(test for test in other.tests if test not in self.tests)),
            }
        )

    @property
    def written(self) -> frozenset[str]:
        return self.outputs - self.drops

    @property
    def replaces_at(self) -> datetime | None:
        """When it replaced its job's edges. One that names no output says nothing of what the job builds."""
        return self.completed_at if self.written and not self.partial else None

    def flows(self) -> dict[str, list[str]]:
        """Each output's inputs. An output is not its own input, under its present name or its former one."""
        stated: dict[str, set[str]] = defaultdict(set)
        for source, output in self.stated:
            stated[output] |= self.inputs if source == ALL_INPUTS else set(filter(None, [source]))
        former = {new: old for old, new in self.renames}
        flows = {name: set(stated.get(name, self.inputs)) - {name, former.get(name)} for name in sorted(self.written)}
        return {output: sorted(inputs) for output, inputs in flows.items() if inputs}

    def column_maps(self) -> dict[str, Maps]:
        """By output."""
        pairs: dict[str, dict[str, list[tuple[str, str]]]] = defaultdict(lambda: defaultdict(list))
        for source, column, output, target in self.columns:
            pairs[output][source].append((column, target))
        return {
            output: {source: column_map(some, output in self.covered) for source, some in inputs.items()}
            for output, inputs in pairs.items()
        }

    def builds(self) -> list[Build]:
        run, live = digest([self.job, self.id], 16), self.written if self.streaming else self.written & self.views
        began, former = self.started_at or self.time, {new: old for old, new in self.renames}
        builds = [Build(name, run, began, began, "live") for name in live]
        if self.started_at and self.completed_at:
            times = min(self.started_at, self.completed_at), self.completed_at
            for name in self.written - live:
                unbuilt = self.partial or (name in self.altered and not self.inputs - {name})
                renamed_from = None if self.inputs - {name, former.get(name)} else former.get(name)
                builds.append(Build(name, run, *times, "void" if unbuilt else "copy", renamed_from))
        return builds


class Flows(NamedTuple):
    """What some runs of a job agree on."""

    inputs: dict[str, list[str]]
    """By output."""
    maps: dict[str, Maps]
    replaces: bool
    time: datetime


class Fact(NamedTuple):
    time: float
    """Epoch seconds."""
    value: tuple[str, ...] = ()


Facts = dict[str, Fact]
"""What is known of one name, by topic. The newest word on a topic stands."""

LINK = "link to "
"""Starts the topic of one symlink, whose value is the link's name without its namespace."""


def newest_facts(sightings: Iterable[Facts]) -> Facts:
    newest: Facts = {}
    for facts in sightings:
        for topic, fact in facts.items():
            newest[topic] = max(fact, newest.get(topic, fact))
    return newest
