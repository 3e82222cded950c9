"""Lineage as arrays. Nodes are numbered from 0, in the order of their ids."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qss.model.arrays import Nodes

UNREACHED = -1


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

    def rings(self, starts: ArrayLike, max_hops: int | None) -> Iterator[tuple[Nodes, Nodes]]:
        """Breadth first. Yields every node's hops as far as they are known, and the nodes that were reached last."""
        hops = np.full(len(self.offsets) - 1, UNREACHED)
        ring = np.asarray(starts, dtype=np.intp)
        hops[ring] = distance = 0
        yield hops, ring
        while len(ring) and distance != max_hops:
            distance += 1
            found = self.targets[self.positions(ring)]
            found = found.compress(hops[found] == UNREACHED)
            hops[found] = distance
            ring = distinct(found) if len(found) * 10 < len(hops) else np.flatnonzero(hops == distance)
            yield hops, ring

    def hops(self, starts: ArrayLike, max_hops: int | None) -> Nodes:
        return deque(self.rings(starts, max_hops), maxlen=1)[0][0]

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

    def hops_to(self, nodes: ArrayLike, max_hops: int | None = None) -> Nodes:
        """For each node, the length of the shortest path from it to any of these, or UNREACHED."""
        return self._parents.hops(nodes, max_hops)

    def rings_above(self, node: int, max_hops: int) -> Iterator[tuple[Nodes, Nodes]]:
        return self._parents.rings([node], max_hops)

    def hops_from(self, nodes: ArrayLike, max_hops: int | None = None) -> Nodes:
        return self._children.hops(nodes, max_hops)

    def pushed(self, marks: NDArray[np.uint64], frontier: Nodes) -> NDArray[np.uint64]:
        """By node: the marks of its parents. The frontier is the nodes that have any."""
        offsets, arrived = self._children.offsets, np.zeros_like(marks)
        if len(frontier) * 5 > self.size and len(self.upstream):  # then it is quicker for every node to ask its parents
            linked = np.flatnonzero(np.diff(self._parents.offsets))
            arrived[linked] = np.bitwise_or.reduceat(marks.take(self.upstream), self._parents.offsets[linked])
            return arrived
        children = self._children.targets[self._children.positions(frontier)]
        np.bitwise_or.at(arrived, children, marks[frontier].repeat(offsets[frontier + 1] - offsets[frontier]))
        return arrived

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

    def cycle_through(self, node: int) -> Nodes:
        """The node, and every node that is on a cycle with it."""
        return np.flatnonzero(self.components == self.components[node])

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
