"""The doubts in a mesh, which are anomalies and the likely causes of incidents, and what they make suspect."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Self

import numpy as np

from qss.checks.judging import CurrentCheck
from qss.checks.quality import DatasetQuality
from qss.lineage.columns import owners
from qss.model.arrays import Flags, Index, Nodes, distinct
from qss.model.causes import Suspected
from qss.model.records import Check
from qss.scoring.failures import Failure, Failures
from qss.scoring.propagation import Propagation, Received
from qss.scoring.qualities import Qualities
from qss.scoring.reach import Causes
from qss.scoring.structure import Structure


@dataclass(frozen=True)
class Suspicion(ABC):
    """A doubt travels as a blocking failure does, by the same code. It is kept apart, so it changes no score."""

    structure: Structure
    origins: dict[int, tuple[Failure, ...]] = field(default_factory=dict)
    narrowed: frozenset[int] = frozenset()
    earlier: Received | None = None

    def updated(self, structure: Structure, qualities: Qualities, assessed: Collection[int], rewired: set[int]) -> Self:
        """`assessed` are the datasets whose doubts may differ, and `rewired` those whose edges may."""
        new = {node: self._on(structure, qualities, node) for node in rewired.union(assessed)}
        new = {node: some for node, some in new.items() if some != self.origins.get(node, ())}
        if not new and structure is self.structure:
            return self
        origins = {node: some for node, some in (self.origins | new).items() if some} if new else self.origins
        narrowed = {node for node, some in new.items() if any(one.is_narrowed for one in some)}
        known = self.propagation.latest if "propagation" in vars(self) else self.earlier
        earlier = known.but_for(rewired.union(new)) if known and origins else None
        return type(self)(structure, origins, self.narrowed.difference(new) | narrowed, earlier)

    def settled(self) -> Self:
        return replace(self, earlier=self.propagation.received) if self.origins else self

    def reaching(self, dataset: int, read_by: int | None = None) -> Causes:
        """Its `blocking()` gives the doubts on a dataset and above it, the nearest first."""
        return Causes(self._cautious, dataset, read_by)

    def reached(self, nodes: Nodes) -> Flags:
        """Which of these datasets have a doubt, or are built from a column that has."""
        if not self.origins:
            return np.zeros(len(nodes), dtype=bool)
        return np.asarray(self._cautious.received.blocked[nodes] & ~self.structure.opted_out[nodes])

    @cached_property
    def failures(self) -> Failures:
        size, origins = len(self.structure.catalog), self.origins
        is_origin = np.zeros(size, dtype=bool)
        is_origin[list(origins)] = True
        unscored = np.full(size, np.nan)
        return Failures(
            self.structure.columns, 1, 0, unscored, is_origin, origins.__getitem__, self.narrowed, {}, Index()
        )

    @cached_property
    def propagation(self) -> Propagation:
        return Propagation(self.failures, self.earlier)

    @cached_property
    def _cautious(self) -> Propagation:
        failures = self.structure.with_ambiguous(self.failures)
        return self.propagation if failures is self.failures else Propagation(failures)

    def _on(self, structure: Structure, qualities: Qualities, node: int) -> tuple[Failure, ...]:
        if node not in qualities.detailed or structure.opted_out[node]:
            return ()
        return tuple(structure.failure(node, one._replace(blocks=True)) for one in self._doubts(qualities[node]))

    @abstractmethod
    def _doubts(self, quality: DatasetQuality) -> Iterable[CurrentCheck]: ...


class Anomalies(Suspicion):
    @property
    def anomalies(self) -> dict[int, tuple[Failure, ...]]:
        return self.origins

    def suspect(self, nodes: Nodes) -> Flags:
        """Which of these datasets are built from a column that has an anomaly."""
        flags = self.reached(nodes)
        if flags.any() and (has_its_own := flags & self._cautious.failures.blocking[nodes]).any():
            flags[has_its_own] = self.read_an_anomaly(nodes[has_its_own])
        return flags

    def read_an_anomaly(self, jobs: Nodes) -> Flags:
        """Which of these datasets read a column of another one that has an anomaly, or is suspect."""
        inputs = distinct(self.structure.lineage.graph.inputs(jobs).ends)
        read, fed = map(owners, self.structure.columns.below(np.sort(self._cautious.blocked_places(inputs))))
        return np.isin(jobs, fed[read != fed])

    def _doubts(self, quality: DatasetQuality) -> Iterable[CurrentCheck]:
        return quality.anomalies


class LikelyCauses(Suspicion):
    """The datasets on which incidents most likely began. Nothing that decides a hold reads these."""

    def _doubts(self, quality: DatasetQuality) -> Iterable[CurrentCheck]:
        return map(stand_in, quality.suspected)


def stand_in(reason: Suspected) -> CurrentCheck:
    """The check that would have failed, had there been one. Its result names the reason's incident."""
    check = Check("suspected", tuple(reason.columns), "failed", weight=0)
    return CurrentCheck(check, 0, "", None, datetime.fromtimestamp(reason.since, UTC), str(reason.incident), True)
