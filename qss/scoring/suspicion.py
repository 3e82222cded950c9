"""The anomalies in a mesh, and what they make suspect."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from qss.lineage.columns import owners
from qss.model.arrays import Flags, Index, Nodes, distinct
from qss.scoring.failures import Failure, Failures
from qss.scoring.propagation import Propagation, Received
from qss.scoring.qualities import Qualities
from qss.scoring.reach import Causes
from qss.scoring.structure import Structure


@dataclass(frozen=True)
class Suspicion:
    """An anomaly travels as a blocking failure does, by the same code. It is kept apart, so it changes no score."""

    structure: Structure
    anomalies: dict[int, tuple[Failure, ...]] = field(default_factory=dict)
    narrowed: frozenset[int] = frozenset()
    earlier: Received | None = None

    def updated(self, structure: Structure, qualities: Qualities, assessed: Collection[int], rewired: set[int]) -> Self:
        """`assessed` are the datasets whose anomalies may differ, and `rewired` those whose edges may."""
        new = {node: _on(structure, qualities, node) for node in rewired.union(assessed)}
        new = {node: some for node, some in new.items() if some != self.anomalies.get(node, ())}
        if not new and structure is self.structure:
            return self
        anomalies = {node: some for node, some in (self.anomalies | new).items() if some} if new else self.anomalies
        narrowed = {node for node, some in new.items() if any(one.is_narrowed for one in some)}
        known = self.propagation.latest if "propagation" in vars(self) else self.earlier
        earlier = known.but_for(rewired.union(new)) if known and anomalies else None
        return type(self)(structure, anomalies, self.narrowed.difference(new) | narrowed, earlier)

    def settled(self) -> Self:
        return replace(self, earlier=self.propagation.received) if self.anomalies else self

    def reaching(self, dataset: int, read_by: int | None = None) -> Causes:
        """Its `blocking()` gives the anomalies on a dataset and above it, the nearest first."""
        return Causes(self._cautious, dataset, read_by)

    def suspect(self, nodes: Nodes) -> Flags:
        """Which of these datasets are built from a column that has an anomaly."""
        if not self.anomalies:
            return np.zeros(len(nodes), dtype=bool)
        flags, has_its_own = self._cautious.received.blocked[nodes], self._cautious.failures.blocking[nodes]
        if has_its_own.any():
            flags[has_its_own] = self.read_an_anomaly(nodes[has_its_own])
        return np.asarray(flags & ~self.structure.opted_out[nodes])

    def read_an_anomaly(self, jobs: Nodes) -> Flags:
        """Which of these datasets read a column of another one that has an anomaly, or is suspect."""
        inputs = distinct(self.structure.lineage.graph.inputs(jobs).ends)
        read, fed = map(owners, self.structure.columns.below(np.sort(self._cautious.blocked_places(inputs))))
        return np.isin(jobs, fed[read != fed])

    @cached_property
    def failures(self) -> Failures:
        size, anomalies = len(self.structure.catalog), self.anomalies
        is_anomalous = np.zeros(size, dtype=bool)
        is_anomalous[list(anomalies)] = True
        unscored = np.full(size, np.nan)
        return Failures(
            self.structure.columns, 1, 0, unscored, is_anomalous, anomalies.__getitem__, self.narrowed, {}, Index()
        )

    @cached_property
    def propagation(self) -> Propagation:
        return Propagation(self.failures, self.earlier)

    @cached_property
    def _cautious(self) -> Propagation:
        failures = self.structure.with_ambiguous(self.failures)
        return self.propagation if failures is self.failures else Propagation(failures)


def _on(structure: Structure, qualities: Qualities, node: int) -> tuple[Failure, ...]:
    if node not in qualities.detailed or structure.opted_out[node]:
        return ()
    return tuple(structure.failure(node, one._replace(blocks=True)) for one in qualities[node].anomalies)
