"""The edges that jobs have given up, between datasets."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple, Self

from qss.catalog.datasets import Catalog
from qss.lineage.builds import EVER, NEVER
from qss.lineage.edges import ignored
from qss.lineage.maps import Names
from qss.model.arrays import Nodes, numbers
from qss.model.columns import WHOLE
from qss.model.edges import EndedEdge

_FIRST_VANISHED = 2**31


class End(NamedTuple):
    until: datetime
    last_run_at: datetime

    def or_later(self, other: "End | None") -> "End":
        return End(*map(max, self, other or self))


@dataclass
class Ended:
    """What one dataset used to read of another."""

    links: dict[tuple[str, str], End] = field(default_factory=dict)
    """From column to column, each with the last time that it was used."""
    unmapped: End | None = None
    """Likewise, for when every column fed all."""


@dataclass(frozen=True)
class EndedEdges:
    """They are kept by name, and matched to datasets when a trace comes by.

    Some lead through datasets that no source names any longer. Those are numbered far past the catalog's.
    """

    catalog: Catalog
    _into: dict[str, list[EndedEdge]] = field(default_factory=dict)
    _readers: dict[str, frozenset[str]] = field(default_factory=dict)
    """Like `inputs`, it may offer too many, and never too few."""
    inputs: frozenset[int] = frozenset()
    """The datasets that some job has stopped reading, in whole or in part."""
    _vanished: Names = field(default_factory=Names)

    def updated(self, catalog: Catalog, names: Collection[str], stored: Sequence[EndedEdge]) -> Self:
        """With another catalog, which differs at most in these names, and with these as all the edges into them."""
        into, readers = self._into, self._readers
        if stored or not into.keys().isdisjoint(names):
            into, readers = into | {name: [] for name in names if name in into}, readers.copy()
        for edge in stored:
            into.setdefault(edge.downstream, []).append(edge)
            readers[edge.upstream] = readers.get(edge.upstream, frozenset()) | {edge.downstream}
        read = {edge.upstream for edge in stored}.union(name for name in names if name in readers)
        new = replace(self, catalog=catalog, _into=into, _readers=readers)
        return replace(new, inputs=self.inputs.union(*map(new._meant, read))) if read else new

    def names(self, node: int) -> Sequence[str]:
        return self.catalog[node].names if self.is_known(node) else [self._vanished.spelled[node - _FIRST_VANISHED]]

    def is_known(self, node: int) -> bool:
        return node < _FIRST_VANISHED

    def out_of(self, node: int) -> dict[int, Ended]:
        """By the dataset that read it."""
        if node not in self.inputs:
            return {}
        names = self._read_as(node)
        readers = {reader for name in names for reader in self._readers.get(name, ())}
        stored = (edge for reader in readers for edge in self._into[reader] if edge.upstream in names)
        return {down: ended for (up, down), ended in self._counted(stored).items() if up == node}

    def columns_of(self, node: int) -> set[str]:
        """Those of a dataset's that an ended edge read or fed, WHOLE among them."""
        into = self._counted(self._stored_into(node)).values() if self._into else ()
        read = {column for one in self.out_of(node).values() for column, _ in one.links}
        return read.union(column for one in into for _, column in one.links)

    def neighbours(self, names: Collection[str]) -> set[int]:
        """The datasets at the other end of these names' ended edges."""
        others = {edge.upstream for name in names for edge in self._into.get(name, ())}
        others.update(reader for name in names for reader in self._readers.get(name, ()))
        return {node for name in others for node in self._meant(name) if self.is_known(node)}

    def has_lost_a_reader(self, nodes: Nodes, since: datetime) -> bool:
        ended = (one for node in self.inputs.intersection(nodes.tolist()) for one in self.out_of(node).values())
        return any(one.links[WHOLE, WHOLE].until > since for one in ended)

    def widened_at(self, up: int, down: int) -> datetime:
        """Of a present edge: the builds until then read only what an ended edge says."""
        if up not in self.inputs:
            return EVER
        outgrown = (edge for edge in self._stored_into(down) if edge.was_all and edge.upstream in self._read_as(up))
        return max((edge.until for edge in outgrown), default=EVER)

    def _stored_into(self, node: int) -> list[EndedEdge]:
        return [edge for name in self.names(node) for edge in self._into.get(name, ())]

    def _node(self, name: str) -> int:
        node = self.catalog.node_of(name)
        return _FIRST_VANISHED + self._vanished[name] if node is None else node

    def _meant(self, name: str) -> list[int]:
        """The datasets that a job reads under this name."""
        return list(map(self._node, self.catalog.meanings.get(name, [name])))

    def _read_as(self, node: int) -> list[str]:
        names = self.names(node)
        return [*names, *(name for name, meant in self.catalog.meanings.items() if names and names[0] in meant)]

    def _counted(self, stored: Iterable[EndedEdge]) -> dict[tuple[int, int], Ended]:
        """By the datasets at their ends, less those that the policy cuts."""
        edges = [(up, self._node(one.downstream), one) for one in stored for up in self._meant(one.upstream)]
        is_cut = ignored(numbers(edge[0] for edge in edges), numbers(edge[1] for edge in edges), self.catalog)
        found: dict[tuple[int, int], Ended] = {}
        for up, down, one in (edge for edge, cut in zip(edges, is_cut, strict=True) if edge[0] != edge[1] and not cut):
            pairs = json.loads(one.columns) if one.columns and self.catalog.policy.defaults.column_aware else None
            ended, end = found.setdefault((up, down), Ended()), End(one.until, one.last_run_at or NEVER)
            for column, fed in [(WHOLE, WHOLE), *(pairs or ())]:
                ended.links[column, fed] = end.or_later(ended.links.get((column, fed)))
            if pairs is None:
                ended.unmapped = end.or_later(ended.unmapped)
        return found
