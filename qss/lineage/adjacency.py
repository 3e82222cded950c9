"""Each node's neighbours as flat arrays, and the search through them."""

from collections import deque
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from qss.model.arrays import Flags, Nodes, distinct, ranges

UNREACHED = -1


class Edges(NamedTuple):
    """Each from a node, or from a position among the nodes that were asked about, to a neighbour."""

    starts: Nodes
    ends: Nodes
    labels: Nodes

    def where(self, chosen: Flags | Nodes) -> "Edges":
        return Edges(self.starts[chosen], self.ends[chosen], self.labels[chosen])


class Adjacency(NamedTuple):
    """The neighbours of node n are `targets[offsets[n]:offsets[n + 1]]`."""

    offsets: Nodes
    targets: Nodes
    labels: Nodes

    @classmethod
    def from_sorted(cls, size: int, edges: Edges) -> "Adjacency":
        return cls(np.append(0, np.bincount(edges.starts, minlength=size).cumsum()), edges.ends, edges.labels)

    def of(self, node: int) -> Nodes:
        return self.targets[self.offsets[node] : self.offsets[node + 1]]

    def positions(self, nodes: Nodes) -> Nodes:
        """Where in `targets` the neighbours of all these are."""
        first = self.offsets[nodes]
        return ranges(first, self.offsets[nodes + 1] - first)

    def edges(self, nodes: Nodes) -> Edges:
        first = self.offsets[nodes]
        at = ranges(first, counts := self.offsets[nodes + 1] - first)
        return Edges(np.arange(len(nodes)).repeat(counts), self.targets[at], self.labels[at])

    def grown(self, size: int) -> "Adjacency":
        more = np.full(size + 1 - len(self.offsets), self.offsets[-1])
        return self._replace(offsets=np.append(self.offsets, more)) if len(more) else self

    def replaced(self, nodes: Nodes, edges: Edges) -> "Adjacency":
        """With other neighbours for some nodes. Both are sorted."""
        firsts, ends = self.offsets[nodes], self.offsets[nodes + 1]
        cuts = edges.starts.searchsorted(nodes, side="right")
        kept = list(map(slice, [0, *ends.tolist()], [*firsts.tolist(), None]))

        def spliced(old: Nodes, new: Nodes) -> Nodes:
            pairs = zip(kept, np.split(new, cuts), strict=True)
            return np.concatenate([piece for part, inserted in pairs for piece in (old[part], inserted)])

        shifts = np.append(0, cuts - (ends - firsts).cumsum())
        offsets = shifts.repeat(np.diff(nodes + 1, prepend=0, append=len(self.offsets)))
        offsets += self.offsets
        return Adjacency(offsets, spliced(self.targets, edges.ends), spliced(self.labels, edges.labels))


class Search:
    """A breadth-first search that goes only as far as it is asked to, and only through `among`."""

    def __init__(self, adjacency: Adjacency, starts: ArrayLike, among: Flags | None = None) -> None:
        self._adjacency, self._among = adjacency, among
        self._rings = [distinct(np.asarray(starts, dtype=np.intp))]
        self.hops: Nodes = np.full(len(adjacency.offsets) - 1, UNREACHED, dtype=np.int32)
        """By node, as far as the search has gone."""
        self.hops[self._rings[0]] = 0

    def rings(self, max_hops: int | None = None) -> Iterator[Nodes]:
        """The starts, then the nodes one hop away, and so on."""
        for hops in count() if max_hops is None else range(max_hops + 1):
            if hops == len(self._rings):
                found = self._adjacency.targets[self._adjacency.positions(self._rings[-1])]
                found = found.compress(self.hops[found] == UNREACHED)
                found = found if self._among is None else found.compress(self._among[found])
                self.hops[found] = hops
                is_sparse = len(found) * 10 < len(self.hops)
                self._rings.append(distinct(found) if is_sparse else np.flatnonzero(self.hops == hops))
            if not len(self._rings[hops]):
                return
            yield self._rings[hops]

    def finish(self, max_hops: int | None = None) -> Nodes:
        """`hops`, once the search has gone at least this far."""
        if len(self._rings[-1]):
            deque(self.rings(max_hops), maxlen=0)
        return self.hops

    def reached(self, max_hops: int | None = None) -> Nodes:
        """The starts and what they lead to, nearest first."""
        return np.concatenate([self._rings[0][:0], *self.rings(max_hops)])
