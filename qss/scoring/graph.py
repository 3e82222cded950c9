"""Lineage as arrays. Nodes are numbered from 0, in the order of their ids."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Nodes = NDArray[np.intp]

UNREACHED = -1


class _Adjacency(NamedTuple):
    """The neighbours of node n are `targets[offsets[n]:offsets[n + 1]]`."""

    offsets: Nodes
    targets: Nodes

    def of(self, node: int) -> Nodes:
        return self.targets[self.offsets[node] : self.offsets[node + 1]]

    def hops(self, starts: ArrayLike, max_hops: int | None) -> Nodes:
        hops = np.full(len(self.offsets) - 1, UNREACHED)
        frontier = np.asarray(starts, dtype=np.intp)
        hops[frontier] = distance = 0
        while len(frontier) and distance != max_hops:
            distance += 1
            first = self.offsets[frontier]
            counts = self.offsets[frontier + 1] - first
            found = self.targets[np.repeat(first - counts.cumsum() + counts, counts) + np.arange(counts.sum())]
            frontier = _distinct(found[hops[found] == UNREACHED])
            hops[frontier] = distance
        return hops

    def flood(self, starts: Sequence[int], max_hops: int) -> Iterator[NDArray[np.uint64]]:
        """Up to 64 searches at once, against the direction of this adjacency, each in a bit of its own.

        Yields, hop by hop, the searches that have come to each node so far.
        """
        marks = np.zeros(len(self.offsets) - 1, dtype="<u8")
        marks[list(starts)] = np.uint64(1) << np.arange(len(starts), dtype=np.uint64)
        linked = np.flatnonzero(np.diff(self.offsets))
        for _ in range(max_hops if len(linked) else 0):
            marks[linked] |= np.bitwise_or.reduceat(marks[self.targets], self.offsets[linked])
            yield marks


def _bits(marks: NDArray[np.uint64], count: int) -> NDArray[np.uint8]:
    """A row for each mark, a column for each search."""
    return np.unpackbits(marks.view(np.uint8).reshape(-1, 8), axis=1, count=count, bitorder="little")


def _in_64s(nodes: Sequence[int]) -> Iterator[Sequence[int]]:
    return (nodes[start : start + 64] for start in range(0, len(nodes), 64))


def _distinct(values: Nodes) -> Nodes:
    """As np.unique, which since NumPy 2.3 hashes and is many times slower on large arrays of integers."""
    values = np.sort(values)
    return values.compress(np.diff(values, prepend=-1) != 0)


class Graph:
    def __init__(self, size: int, upstream: ArrayLike, downstream: ArrayLike) -> None:
        self.size = size
        edges = _distinct(np.asarray(downstream, dtype=np.intp) * size + np.asarray(upstream, dtype=np.intp))
        # Each edge once, sorted by its downstream end.
        self.downstream, self.upstream = np.divmod(edges, max(size, 1))
        self._parents = _Adjacency(self._offsets(self.downstream), self.upstream)

    def parents(self, node: int) -> Nodes:
        return self._parents.of(node)

    def hops_to(self, nodes: ArrayLike, max_hops: int | None = None) -> Nodes:
        """For each node, the length of the shortest path from it to any of these, or UNREACHED."""
        return self._parents.hops(nodes, max_hops)

    def hops_from(self, nodes: ArrayLike, max_hops: int | None = None) -> Nodes:
        return self._children.hops(nodes, max_hops)

    def distances(self, sources: Nodes, targets: Sequence[int], max_hops: int) -> Iterator[tuple[Sequence[int], Nodes]]:
        """Some targets at a time, with a row each: its hops from every source, or 0 for itself and if out of reach."""
        for some in _in_64s(targets):
            hops = np.zeros((len(some), len(sources)), dtype=np.intp)
            for distance, marks in enumerate(self._children.flood(some, max_hops), start=1):
                hops[(hops == 0) & (_bits(marks[sources], len(some)).T == 1)] = distance
            hops[np.equal.outer(some, sources)] = 0
            yield some, hops

    def reach_counts(self, nodes: Sequence[int], max_hops: int, among: ArrayLike = True) -> dict[int, int]:
        """For each of these distinct nodes, how many others are downstream of it."""
        counted = np.broadcast_to(among, self.size).astype(bool)
        counts = dict.fromkeys(nodes, 0)
        for some in _in_64s(nodes):
            for marks in deque(self._parents.flood(some, max_hops), maxlen=1):
                totals = _bits(marks[counted], len(some)).sum(axis=0, dtype=np.intp) - counted[list(some)]
                counts.update(zip(some, totals.tolist(), strict=True))
        return counts

    def path(self, ancestor: int, hops_to_target: Nodes) -> list[int]:
        """A shortest path down to the target of `hops_to`; of several, the first by id."""
        path = [ancestor]
        for remaining in reversed(range(hops_to_target[ancestor])):
            children = self._children.of(path[-1])
            path.append(int(children[hops_to_target[children] == remaining].min()))
        return path

    def cycle_through(self, node: int) -> Nodes:
        """The node, and every node that is on a cycle with it."""
        return np.flatnonzero((self.hops_to([node]) != UNREACHED) & (self.hops_from([node]) != UNREACHED))

    def cycles(self) -> list[list[int]]:
        """The groups of nodes that feed one another, and single nodes that feed themselves."""
        import networkx as nx  # slow to import, and scoring does not need it

        graph = nx.DiGraph(zip(self.upstream.tolist(), self.downstream.tolist(), strict=True))
        groups = (sorted(group) for group in nx.strongly_connected_components(graph))
        return sorted(group for group in groups if len(group) > 1 or graph.has_edge(group[0], group[0]))

    @cached_property
    def _children(self) -> _Adjacency:
        upstream, downstream = np.divmod(np.sort(self.upstream * self.size + self.downstream), max(self.size, 1))
        return _Adjacency(self._offsets(upstream), downstream)

    def _offsets(self, sorted_ends: Nodes) -> Nodes:
        return np.searchsorted(sorted_ends, np.arange(self.size + 1))
