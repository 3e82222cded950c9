"""All of a mesh's columns and their checks, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qss.advice.coverage.facts import DatasetFacts
from qss.advice.coverage.links import ColumnLinks
from qss.advice.coverage.reach import weights_below
from qss.advice.coverage.shares import checked_shares
from qss.model.arrays import Flags, Nodes, numbers
from qss.scoring.structure import Structure


@dataclass(frozen=True)
class Inventory:
    """Never changed once made. The next one takes over what is slow to work out, if that is still the same."""

    structure: Structure
    facts: Sequence[DatasetFacts]
    """By dataset."""

    def updated(self, structure: Structure, facts: Sequence[DatasetFacts]) -> "Inventory":
        if structure is self.structure and facts == self.facts:
            return self
        new, known = Inventory(structure, facts), vars(self)
        if structure.lineage is self.structure.lineage and len(facts) == len(self.facts):
            if "links" in known and [one.columns for one in facts] == [one.columns for one in self.facts]:
                vars(new)["links"] = self.links
            if "table_reach" in known and np.array_equal(new.weights, self.weights):
                vars(new)["table_reach"] = self.table_reach
        return new

    @cached_property
    def links(self) -> ColumnLinks:
        return ColumnLinks(self.structure.lineage, [one.columns for one in self.facts])

    @cached_property
    def strengths(self) -> Nodes:
        """By column."""
        return self.links.strengths([one.checked for one in self.facts])

    @cached_property
    def weights(self) -> Nodes:
        return numbers(one.weight for one in self.facts)

    @cached_property
    def table_reach(self) -> Nodes:
        """By dataset, the weight of all that a fault of the whole table would reach."""
        return weights_below(self.structure.lineage.graph, self.weights)

    @cached_property
    def gets_advice(self) -> Flags:
        return np.array([one.gets_advice for one in self.facts], dtype=bool)

    @cached_property
    def column_coverage(self) -> dict[str, float]:
        """Of each domain that has a dataset to check."""
        catalog = self.structure.catalog
        domains = np.where(self.gets_advice, catalog.domain_numbers, -1)
        unplaced = numbers(one.checked.unplaced for one in self.facts)
        shares = checked_shares(self.links, self.strengths, unplaced, self.weights, domains)
        return {catalog.domains[number]: share for number, share in shares.items()}

    def unowned(self, among: Flags) -> Nodes:
        """The datasets that nobody owns, those with most below them first."""
        nodes = np.flatnonzero(among & np.array([one.is_unowned for one in self.facts], dtype=bool))
        return self.by_reach(nodes)

    def by_reach(self, nodes: Nodes) -> Nodes:
        return nodes[np.lexsort((self.structure.catalog.rank[nodes], -self.table_reach[nodes]))]
