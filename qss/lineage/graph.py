"""Lineage as arrays. Nodes are numbered from 0."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qss.lineage.adjacency import UNREACHED, Adjacency, Edges, Search
from qss.model.arrays import Flags, Nodes, distinct, located

Marks = NDArray[np.uint64]
"""A bit for each of up to 64 searches that are made at once."""

SEARCHES_AT_ONCE = 64
_BITS_IN_BYTE = np.array([byte.bit_count() for byte in range(256)], dtype=np.uint8)


class Graph:
    """Never changed once made. Each node's neighbours are in the order of their `rank`, and each edge has a label."""

    def __init__(self, rank: Nodes, parents: Adjacency) -> None:
        self.size, self.rank, self._parents = len(rank), rank, parents

    @classmethod
    def of(cls, size: int, upstream: Nodes, downstream: Nodes) -> "Graph":
        """With no labels, and ranked by number."""
        downstream, upstream = np.divmod(distinct(downstream * size + upstream), max(size, 1))
        return cls(np.arange(size), Adjacency.from_sorted(size, Edges(downstream, upstream, np.zeros_like(upstream))))

    @classmethod
    def ranked(cls, rank: Nodes, inputs: Edges) -> "Graph":
        """`inputs` go from a node to its parents, each once."""
        return cls(rank, Adjacency.from_sorted(len(rank), _sorted(inputs, rank)))

    def rewired(self, rank: Nodes, nodes: Nodes, inputs: Edges) -> "Graph":
        """With these as the only inputs of some nodes, which are sorted. A longer `rank` adds nodes."""
        parents, children = self._parents.grown(len(rank)), self._children.grown(len(rank))
        before = parents.edges(nodes)
        feeding = distinct(np.append(before.ends, inputs.ends))
        outputs = children.edges(feeding)
        outputs = outputs._replace(starts=feeding[outputs.starts]).where(~located(outputs.ends, nodes)[1])
        outputs = Edges(*map(np.append, outputs, (inputs.ends, inputs.starts, inputs.labels)))

        graph = Graph(rank, parents.replaced(nodes, _sorted(inputs, rank)) if len(feeding) else parents)
        vars(graph)["_children"] = children.replaced(feeding, _sorted(outputs, rank)) if len(feeding) else children
        if "components" in vars(self) and not self.on_cycle[nodes[nodes < self.size]].any():
            is_new = ~np.isin(inputs.starts << 32 | inputs.ends, nodes[before.starts] << 32 | before.ends)
            if (graph.hops_from(inputs.starts[is_new])[inputs.ends[is_new]] == UNREACHED).all():  # so no new cycle
                added = np.arange(self.size, graph.size)
                vars(graph)["components"] = np.append(self.components, added)
                vars(graph)["on_cycle"] = np.append(self.on_cycle, np.zeros(len(added), dtype=bool))
        return graph

    def among(self, nodes: Nodes) -> "Graph":
        """The edges between some nodes, which are in the order of their rank. Each is numbered by its position."""
        number = np.full(self.size, UNREACHED, dtype=np.int32)
        number[nodes] = np.arange(len(nodes))
        edges = self.inputs(nodes)
        edges = edges._replace(ends=number[edges.ends].astype(np.intp))
        return Graph(np.arange(len(nodes)), Adjacency.from_sorted(len(nodes), edges.where(edges.ends != UNREACHED)))

    @property
    def upstream(self) -> Nodes:
        """With `downstream`, the ends of each edge. They are sorted by the downstream one."""
        return self._parents.targets

    @cached_property
    def downstream(self) -> Nodes:
        return np.arange(self.size).repeat(np.diff(self._parents.offsets))

    def parents(self, node: int) -> Nodes:
        return self._parents.of(node)

    def children(self, node: int) -> Nodes:
        return self._children.of(node)

    def inputs(self, nodes: Nodes) -> Edges:
        return self._parents.edges(nodes)

    def outputs(self, nodes: Nodes) -> Edges:
        return self._children.edges(nodes)

    def search_upstream(self, nodes: ArrayLike, among: Flags | None = None) -> Search:
        return Search(self._parents, nodes, among)

    def search_downstream(self, nodes: ArrayLike, among: Flags | None = None) -> Search:
        return Search(self._children, nodes, among)

    def hops_to(self, nodes: ArrayLike, max_hops: int | None = None) -> Nodes:
        """For each node, the length of the shortest path from it to any of these, or UNREACHED."""
        return self.search_upstream(nodes).finish(max_hops)

    def hops_from(self, nodes: ArrayLike, max_hops: int | None = None) -> Nodes:
        return self.search_downstream(nodes).finish(max_hops)

    def nearest_above(self, nodes: Nodes, values: Nodes) -> tuple[Nodes, Nodes]:
        """For each node, the value of the nearest of these at or above it (of several, the lowest), and its hops."""
        search, nearest = self.search_downstream(nodes), np.full(self.size, np.iinfo(np.intp).max)
        nearest[nodes] = values
        for hops, ring in enumerate(search.rings()):
            edges = self.inputs(ring if hops else ring[:0])
            edges = edges.where(search.hops[edges.ends] == hops - 1)
            np.minimum.at(nearest, ring[edges.starts], nearest[edges.ends])
        return nearest, search.hops

    def rings_below(self, starts: Sequence[ArrayLike]) -> Iterator[tuple[Nodes, Marks]]:
        """A search from each group of nodes. For each hop, from 0: the nodes that some come to first, and which."""
        marks = np.zeros(self.size, dtype="<u8")
        for bit, group in enumerate(starts):
            marks[np.asarray(group)] |= np.uint64(1 << bit)
        fresh = marks[nodes := np.flatnonzero(marks)]
        while len(nodes):
            yield nodes, fresh
            nodes, fresh = self.passed_down(nodes, fresh)
            fresh &= ~marks.take(nodes)
            nodes, fresh = nodes.compress(is_new := fresh != 0), fresh.compress(is_new)
            marks[nodes] |= fresh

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
            path.append(int(children[hops_to_target[children] == remaining][0]))
        return path

    def cycles(self) -> list[list[int]]:
        """The groups of nodes that feed one another, and single nodes that feed themselves."""
        groups = defaultdict(list)
        for node in sorted(np.flatnonzero(self.on_cycle).tolist(), key=self.rank.__getitem__):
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
    def _children(self) -> Adjacency:
        outputs = Edges(self.upstream, self.downstream, self._parents.labels)
        return Adjacency.from_sorted(self.size, _sorted(outputs, self.rank))

    def __getstate__(self) -> dict[str, Any]:
        """What is slow to work out is saved with it."""
        return {name: value for name, value in vars(self).items() if name != "downstream"}


def count_searches(marks: Marks) -> Nodes:
    """How many bits each mark has. NumPy has a function for it only from 2.0."""
    in_bytes = _BITS_IN_BYTE.take(marks.view(np.uint8)).view(np.uint64)
    return np.asarray((in_bytes * np.uint64(0x0101010101010101)) >> np.uint64(56), dtype=np.intp)  # adds up the bytes


def first_search(marks: Marks) -> Nodes:
    """The number of each mark's lowest bit."""
    return count_searches(~marks & (marks - np.uint64(1)))


def _sorted(edges: Edges, rank: Nodes) -> Edges:
    return edges.where(np.argsort(edges.starts << 32 | rank[edges.ends]))
