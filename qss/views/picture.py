"""The part of the lineage around a dataset that is worth drawing."""

import heapq
from itertools import groupby, islice, pairwise

import numpy as np

from qss.documents.surroundings import GraphEdge, GraphNode, GraphQuery, GraphView
from qss.incidents import blast_radius
from qss.lineage.adjacency import UNREACHED
from qss.model.arrays import Nodes
from qss.model.limits import MAX_CAUSES
from qss.scoring.mesh import Mesh
from qss.scoring.reach import Causes, reach
from qss.views.quality import dataset_scores

EXPANDS_BY = 25
MAX_PATH = 100
MAX_EDGES = 600
"""The most edges to draw. The time that a browser takes to lay out a graph grows with its edges."""

Pair = tuple[int, int]


def picture(mesh: Mesh, focus: int, query: GraphQuery) -> GraphView:
    choice = _Choice(mesh, focus)
    if query.direction != "downstream":
        choice.add_paths_from_causes()
    choice.grow(query.limit, above=query.direction != "downstream", below=query.direction != "upstream")
    for name in query.expand:
        choice.expand(mesh.find(name))
    return choice.view(query.direction)


class _Choice:
    """The datasets chosen for drawing. Each comes with the edge by which it was found, so the graph is connected."""

    def __init__(self, mesh: Mesh, focus: int) -> None:
        self._mesh, self._graph, self._focus = mesh, mesh.graph, focus
        self._max_hops = mesh.policy.defaults.max_hops
        self._hops_below = self._graph.hops_from([focus], self._max_hops)
        self._tainted = set(reach(mesh.failures, focus).arrives.tolist())
        self._chosen = {focus: 0}
        """The chosen datasets, each with its hops from the focus (negative upstream)."""
        self._found_by: set[Pair] = set()
        self._paths: set[Pair] = set()
        self._trouble = blast_radius.levels(mesh.scores.status) + mesh.failures.failing

    def add_paths_from_causes(self) -> None:
        causes = Causes(self._mesh.propagation, self._focus)
        blocks = (
            next(some) for _, some in groupby(causes.blocking(furthest_first=True), lambda one: one.failure.dataset)
        )
        for cause in [*sorted(causes.worst(), key=lambda one: one.hops or 0)[:1], *islice(blocks, MAX_CAUSES)]:
            if cause.hops is not None:
                self._add_path([node for node, _ in causes.route(cause)])
            elif (hops := self._graph.hops_to([self._focus]))[cause.failure.dataset] != UNREACHED:
                self._add_path(self._graph.path(cause.failure.dataset, hops))

    def grow(self, limit: int, above: bool, below: bool) -> None:
        """Add neighbours up to `limit`, nearest first. Those in trouble count as nearer; ties go to lower trust."""
        offers: list[tuple[float, int, int, int, int, Pair]] = []
        rank, sides = self._graph.rank, [(-1, self._graph.parents)] * above + [(1, self._graph.children)] * below

        def offer(node: int, hops: int) -> None:
            for step, neighbours in sides:
                if step * hops >= 0 and abs(hops) < self._max_hops:
                    for other in self._worst_hidden(neighbours(node), limit):
                        cost = abs(hops) - self._trouble[other] + np.nan_to_num(self._mesh.scores.trust[other]) / 200
                        edge = (node, other) if step > 0 else (other, node)
                        heapq.heappush(offers, (cost, rank[other], hops + step, rank[node], other, edge))

        for node, hops in list(self._chosen.items()):
            offer(node, hops)
        while offers and len(self._chosen) < limit:
            _, _, hops, _, node, edge = heapq.heappop(offers)
            if node not in self._chosen:
                self._chosen[node] = hops
                self._found_by.add(edge)
                offer(node, hops)

    def expand(self, node: int) -> None:
        if node in self._chosen:
            parents = self._graph.parents(node)
            for other in self._worst_hidden(self._neighbours(node), EXPANDS_BY):
                self._chosen[other] = 0
                self._found_by.add((other, node) if other in parents else (node, other))

    def view(self, direction: str) -> GraphView:
        mesh, nodes = self._mesh, np.array(list(self._chosen))
        shown = np.zeros(self._graph.size, dtype=bool)
        shown[nodes] = True
        hidden = ~shown & ~mesh.forgotten
        edges = [(up, down) for down in self._chosen for up in self._graph.parents(down).tolist() if shown[up]]
        on_path = self._paths.union(filter(self._carries_its_failure, edges))
        needed = self._paths | self._found_by
        drawn = sorted(edges, key=lambda edge: (edge not in needed, edge not in on_path))[: max(MAX_EDGES, len(needed))]
        above = self._graph.hops_to([self._focus], self._max_hops) != UNREACHED
        related = (above & (direction != "downstream")) | ((self._hops_below != UNREACHED) & (direction != "upstream"))
        ids = dict(zip(self._chosen, mesh.catalog.ids(self._chosen), strict=True))
        return GraphView(
            dataset=ids[self._focus],
            nodes=[
                GraphNode(
                    **dict(scores),
                    fails=mesh.failures.failing[node],
                    dropped=mesh.structure.dropped[node],
                    hidden_neighbours=hidden[self._neighbours(node)].sum(),
                )
                for node, scores in zip(self._chosen, dataset_scores(mesh, nodes), strict=True)
            ],
            edges=[
                GraphEdge(upstream=ids[up], downstream=ids[down], on_path=(up, down) in on_path) for up, down in drawn
            ],
            hidden_nodes=(related & hidden).sum(),
            hidden_edges=len(edges) - len(drawn),
        )

    def _add_path(self, path: list[int]) -> None:
        path = path[-MAX_PATH:]
        self._chosen |= {node: at - len(path) for at, node in enumerate(path, 1)}
        self._paths.update(pairwise(path))

    def _neighbours(self, node: int) -> Nodes:
        return self._mesh.catalog.by_id(np.union1d(self._graph.parents(node), self._graph.children(node)))

    def _worst_hidden(self, nodes: Nodes, most: int) -> list[int]:
        nodes = nodes[~self._mesh.forgotten[nodes] & ~np.isin(nodes, list(self._chosen))]
        return list(nodes[np.lexsort((self._mesh.scores.trust[nodes], -self._trouble[nodes]))][:most].tolist())

    def _carries_its_failure(self, edge: Pair) -> bool:
        fails = self._mesh.failures.failing[self._focus] or self._focus in self._mesh.exposed
        return bool(fails and self._tainted.issuperset(edge) and self._trouble[edge[1]])
