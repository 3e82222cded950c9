"""The datasets and their lineage: what a new result for a known dataset leaves as it is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qss.catalog.datasets import Catalog
from qss.checks.judging import CurrentCheck
from qss.lineage.adjacency import UNREACHED
from qss.lineage.columns import ColumnGraph
from qss.lineage.edges import Lineage
from qss.lineage.ended import EndedEdges
from qss.model.arrays import Flags
from qss.policy.rules import Policy
from qss.scoring.failures import Failure, Failures


@dataclass(frozen=True)
class Structure:
    catalog: Catalog
    lineage: Lineage
    ended_edges: EndedEdges

    @property
    def policy(self) -> Policy:
        return self.catalog.policy

    @cached_property
    def columns(self) -> ColumnGraph:
        return ColumnGraph(self.lineage, self.catalog, self.ended_edges)

    def failure(self, node: int, current: CurrentCheck, share: float = 0) -> Failure:
        places = self.columns.places_of(node, current.check) if self.has_column_maps else (node,)
        also_reads = tuple(min(fits) for fits in map(self.catalog.fits, current.check.also_reads) if len(fits) == 1)
        return Failure(current, node, places, node, share, also_reads)

    def with_ambiguous(self, failures: Failures) -> Failures:
        """These failures, with those under an ambiguous name on each dataset that it may mean."""
        names = self.catalog.ambiguous
        failing = names[failures.failing[names]].tolist() if len(names) else ()
        meant = {name: [node for node in self.catalog.candidates(name) if not self.opted_out[node]] for name in failing}
        return failures.also_on(meant) if meant else failures

    @property
    def has_column_maps(self) -> bool:
        """An edge that has ended may have had one."""
        return bool(self.lineage.maps or self.ended_edges.inputs)

    @property
    def appended_bytes(self) -> int:
        """Of the parts that only grow."""
        return self.catalog.row_bytes + self.lineage.maps.size_in_bytes

    @cached_property
    def opted_out(self) -> Flags:
        by_domain = np.array([not self.policy.rules(domain).scoring for domain in self.catalog.domains], dtype=bool)
        return by_domain[self.catalog.domain_numbers] if by_domain.any() else np.zeros(len(self.catalog), dtype=bool)

    @cached_property
    def below_a_gap(self) -> Flags:
        """At or downstream of a name that two sources share, and that could not be joined."""
        return np.asarray(self.lineage.graph.hops_from(self.catalog.torn) != UNREACHED)

    @property
    def dropped(self) -> Flags:
        return self.catalog.dropped
