"""Lineage as arrays. Nodes are numbered from 0, in the order of their ids."""

from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qss.model.arrays import Nodes

UNREACHED = -1

Marks = NDArray[np.uint64]
"""A bit for each of up to 64 searches that are made at once."""


class _Adjacency(NamedTuple):
    """The neighbours of node n are `targets[offsets[n]:offsets[n + 1]]`."""

    offsets: Nodes
    targets: Nodes

    def of(self, node: int) -> Nodes:
        return self.targets[self.offsets[node] : self.offsets[node + 1]]

    def positions(self, nodes: Nodes) -> Nodes:
        """Where in `targets` the neighbours of all these are."""
        first = self.offsets[nodes]
        return ranges(first, self.offsets[nodes + 1] - first)


class Search:
    """A breadth-first search that goes only as far as it is asked to."""

    def __init__(self, adjacency: _Adjacency, starts: ArrayLike) -> None:
        self._adjacency, self._rings = adjacency, [np.asarray(starts, dtype=np.intp)]
        self.hops = np.full(len(adjacency.offsets) - 1, UNREACHED)
        """By node, as far as the search has gone."""
        self.hops[self._rings[0]] = 0

    def rings(self, max_hops: int | None = None) -> Iterator[Nodes]:
        """The starts, then the nodes one hop away, and so on."""
        for hops in count() if max_hops is None else range(max_hops + 1):
            if hops == len(self._rings):
                found = self._adjacency.targets[self._adjacency.positions(self._rings[-1])]
                found = found.compress(self.hops[found] == UNREACHED)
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


def ranges(firsts: Nodes, counts: Nodes) -> Nodes:
    """So many numbers from each first, end to end."""
    return np.asarray(np.repeat(firsts - counts.cumsum() + counts, counts) + np.arange(counts.sum()))


def distinct(values: Nodes) -> Nodes:
    """As np.unique, which since NumPy 2.3 hashes and is many times slower on large arrays of integers."""
    values, first = np.sort(values), np.ones(len(values), dtype=bool)
    first[1:] = values[1:] != values[:-1]
    return values.compress(first)


class Graph:
    def __init__(self, size: int, upstream: ArrayLike, downstream: ArrayLike) -> None:
        self.size = size
        edges = distinct(np.asarray(downstream, dtype=np.intp) * size + np.asarray(upstream, dtype=np.intp))
        # Each edge once, sorted by its downstream end.
        self.downstream, self.upstream = np.divmod(edges, max(size, 1))
        self._parents = _Adjacency(self._offsets(self.downstream), self.upstream)

    def parents(self, node: int) -> Nodes:
        return self._parents.of(node)

    def children(self, node: int) -> Nodes:
        return self._children.of(node)

    def edges_into(self, nodes: Nodes) -> Nodes:
        """Positions in `upstream` and `downstream`."""
        return self._parents.positions(nodes)

    def search_upstream(self, nodes: ArrayLike) -> Search:
        return Search(self._parents, nodes)

    def hops_to(self, nodes: ArrayLike, max_hops: int | None = None) -> Nodes:
        """For each node, the length of the shortest path from it to any of these, or UNREACHED."""
        return Search(self._parents, nodes).finish(max_hops)

    def hops_from(self, nodes: ArrayLike, max_hops: int | None = None) -> Nodes:
        return Search(self._children, nodes).finish(max_hops)

    def nearest_above(self, nodes: Nodes) -> tuple[Nodes, Nodes]:
        """For each node, the nearest of these at or above it (of several, the first), and its hops."""
        search, nearest = Search(self._children, nodes), np.full(self.size, self.size)
        nearest[nodes] = nodes
        for hops, ring in enumerate(search.rings()):
            edges = self.edges_into(ring)
            edges = edges[search.hops[self.upstream[edges]] == hops - 1] if hops else edges[:0]
            np.minimum.at(nearest, self.downstream[edges], nearest[self.upstream[edges]])
        return nearest, search.hops

    def passed_down(self, nodes: Nodes, marks: Marks) -> tuple[Nodes, Marks]:
        """The children of these nodes, each with the marks of its parents among them."""
        offsets, by_node = self._children.offsets, np.zeros(self.size, dtype=marks.dtype)
        if len(nodes) * 5 > self.size:  # then it is quicker for every node to ask its parents
            by_node[nodes], children = marks, np.flatnonzero(np.diff(self._parents.offsets))
            return children, np.bitwise_or.reduceat(by_node.take(self.upstream), self._parents.offsets[children])
        children = self._children.targets[self._children.positions(nodes)]
        np.bitwise_or.at(by_node, children, marks.repeat(offsets[nodes + 1] - offsets[nodes]))
        children = distinct(children) if len(children) * 10 < self.size else np.flatnonzero(by_node)
        return children, by_node[children]

    def minima(self, values: NDArray[np.int16], max_hops: int) -> list[NDArray[np.int16]]:
        """For each number of hops, from 0: the lowest value at each node or within that many hops above it."""
        rounds, offsets = [values], self._parents.offsets
        linked = np.flatnonzero(np.diff(offsets))
        while len(linked) and len(rounds) <= max_hops:
            lowest = rounds[-1].copy()
            lowest[linked] = np.minimum(lowest[linked], np.minimum.reduceat(lowest[self.upstream], offsets[linked]))
            rounds.append(lowest)
        return rounds

    def path_from_minimum(self, node: int, minima: list[NDArray[np.int16]]) -> list[int]:
        """From the nearest node with the lowest value down to this one."""
        lowest, path = minima[-1][node], [node]
        for nearer in reversed([values for values in minima if values[node] > lowest]):
            parents = self.parents(path[-1])
            path.append(int(parents[nearer[parents].argmin()]))
        return path[::-1]

    def path(self, ancestor: int, hops_to_target: Nodes) -> list[int]:
        """A shortest path down to the target of `hops_to`; of several, the first by id."""
        path = [ancestor]
        for remaining in reversed(range(hops_to_target[ancestor])):
            children = self._children.of(path[-1])
            path.append(int(children[hops_to_target[children] == remaining].min()))
        return path

    def cycles(self) -> list[list[int]]:
        """The groups of nodes that feed one another, and single nodes that feed themselves."""
        groups = defaultdict(list)
        for node in np.flatnonzero(self.on_cycle).tolist():
            groups[self.components[node]].append(node)
        return list(groups.values())

    @cached_property
    def on_cycle(self) -> NDArray[np.bool_]:
        flags = np.bincount(self.components)[self.components] > 1
        flags[self.upstream[self.upstream == self.downstream]] = True
        return flags

    @cached_property
    def components(self) -> Nodes:
        """By node, a number that it shares with those that are on a cycle with it."""
        from scipy.sparse import csgraph, csr_array  # slow to import, and scoring does not need it

        weights = np.ones(len(self.upstream), dtype=np.int8)
        matrix = csr_array((weights, self.upstream, self._parents.offsets), shape=(self.size, self.size))
        return np.asarray(csgraph.connected_components(matrix, connection="strong")[1], dtype=np.intp)

    @cached_property
    def _children(self) -> _Adjacency:
        upstream, downstream = np.divmod(np.sort(self.upstream * self.size + self.downstream), max(self.size, 1))
        return _Adjacency(self._offsets(upstream), downstream)

    def _offsets(self, sorted_ends: Nodes) -> Nodes:
        return np.searchsorted(sorted_ends, np.arange(self.size + 1))
