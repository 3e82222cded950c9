"""The part of the lineage around a dataset that is worth drawing."""

import heapq
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from qss.documents.surroundings import ColumnLink, GraphEdge, GraphNode, GraphQuery, GraphView, IncidentRole, JobOutcome
from qss.gate.context import GateContext
from qss.incidents import blast_radius
from qss.lineage.adjacency import UNREACHED
from qss.model.arrays import Nodes, numbers
from qss.model.columns import WHOLE
from qss.views import damage
from qss.views.quality import dataset_scores

EXPANDS_BY = 25
MAX_WAY = 500
"""The most datasets on the way from the main cause. The ways from other causes are cut at `MAX_PATH`."""
MAX_PATH = 100
MAX_EDGES = 600
"""The most edges to draw. The time that a browser takes to lay out a graph grows with its edges."""

Pair = tuple[int, int]
Jobs = Callable[[Nodes], dict[int, JobOutcome]]


def picture(context: GateContext, focus: int, query: GraphQuery, root: int | None, jobs: Jobs | None) -> GraphView:
    """`root` is that of the focus's incident, if that is an echo."""
    mesh, choice = context.mesh, _Choice(context, focus)
    above, below = query.direction != "downstream", query.direction != "upstream"
    if root is not None and (above or query.from_root):
        choice.add_route(damage.route_from_root(mesh, root, focus))
    for route in damage.routes_from_failures(mesh, focus) if above else ():
        choice.add_route(route)
    if not choice.way and (above or query.from_root):
        choice.add_route(damage.route_from_suspicion(mesh, focus))
    choice.grow(query.limit, above, below)
    for name in query.expand:
        choice.expand(mesh.find(name))
    return choice.view(above, below, jobs)


class _Choice:
    """The datasets chosen for drawing. Each comes with the edge by which it was found, so the graph is connected."""

    def __init__(self, context: GateContext, focus: int) -> None:
        self._context, self._mesh, self._graph, self._focus = context, (mesh := context.mesh), mesh.graph, focus
        self._max_hops = mesh.policy.defaults.max_hops
        self._chosen: dict[int, int] = {}
        """The chosen datasets, each with its hops from the focus (negative upstream)."""
        self._hidden = ~mesh.forgotten
        self._found_by: set[Pair] = set()
        self._links_above: list[damage.Link] = []
        self._trouble = blast_radius.levels(mesh.scores.status) + mesh.failures.failing
        self.way: list[int] = []
        """The first route that was added."""
        self._choose(focus, 0)

    def add_route(self, route: list[damage.Step]) -> None:
        if len(route := route[-(MAX_PATH if self.way else MAX_WAY) :]) > 1:
            self.way = self.way or [node for node, _ in route]
            self._links_above += pairwise(route)
            for at, (node, _) in enumerate(route, 1):
                self._choose(node, at - len(route))

    def grow(self, limit: int, above: bool, below: bool) -> None:
        """Add neighbours up to `limit`, nearest first. Those in trouble count as nearer; ties go to lower trust."""
        offers: list[tuple[float, int, int, int, int, Pair]] = []
        rank, sides = self._graph.rank, [(-1, self._graph.parents)] * above + [(1, self._graph.children)] * below
        trusts = np.nan_to_num(self._mesh.scores.trust)

        def offer(node: int, hops: int) -> None:
            for step, neighbours in sides:
                if step * hops >= 0 and abs(hops) < self._max_hops:
                    for other in self._worst_hidden(neighbours(node), limit):
                        cost = abs(hops) - self._trouble[other] + trusts[other] / 200
                        edge = (node, other) if step > 0 else (other, node)
                        heapq.heappush(offers, (cost, rank[other], hops + step, rank[node], other, edge))

        for node, hops in list(self._chosen.items()):
            offer(node, hops)
        while offers and len(self._chosen) < limit:
            _, _, hops, _, node, edge = heapq.heappop(offers)
            if node not in self._chosen:
                self._choose(node, hops)
                self._found_by.add(edge)
                offer(node, hops)

    def expand(self, node: int) -> None:
        if node in self._chosen:
            parents = self._graph.parents(node)
            neighbours = self._mesh.catalog.by_id(self._hidden_neighbours(node))
            for other in self._worst_hidden(neighbours, EXPANDS_BY):
                self._choose(other, 0)
                self._found_by.add((other, node) if other in parents else (node, other))

    def view(self, above: bool, below: bool, jobs: Jobs | None) -> GraphView:
        mesh, nodes = self._mesh, numbers(self._chosen)
        ids = dict(zip(self._chosen, mesh.catalog.ids(self._chosen), strict=True))
        outcomes = jobs(nodes) if jobs else {}
        edges, hidden_edges = self._edges(ids)
        related = np.zeros(self._graph.size, dtype=bool)
        for search in [self._graph.search_upstream] * above + [self._graph.search_downstream] * below:
            related |= search([self._focus]).finish(self._max_hops) != UNREACHED
        return GraphView(
            dataset=ids[self._focus],
            way=[ids[node] for node in self.way],
            nodes=[
                GraphNode(
                    **dict(scores),
                    fails=mesh.failures.failing[node],
                    dropped=mesh.structure.dropped[node],
                    hidden_neighbours=len(self._hidden_neighbours(node)),
                    incident=self._role(node, ids[node]),
                    job=outcomes.get(node),
                )
                for node, scores in zip(self._chosen, dataset_scores(mesh, nodes), strict=True)
            ],
            edges=edges,
            hidden_nodes=(related & self._hidden).sum(),
            hidden_edges=hidden_edges,
        )

    def _edges(self, ids: dict[int, str]) -> tuple[list[GraphEdge], int]:
        """Those to draw, the ones that carry damage first and in its order; and how many are left out."""
        shown = np.zeros(self._graph.size, dtype=bool)
        shown[list(ids)] = True
        carried: dict[Pair, set[tuple[str, str]]] = defaultdict(set)
        for (up, read), (down, fed) in [*self._links_above, *damage.links_below(self._mesh, self._focus, shown)]:
            carried[up, down].add((read, fed))
        every = [(up, down) for down in ids for up in self._graph.parents(down).tolist() if up in ids]
        routes = {(up, down) for (up, _), (down, _) in self._links_above}
        needed = routes | self._found_by
        in_order = dict.fromkeys([*carried, *every])
        optional = [edge for edge in in_order if edge not in needed]
        left_out = set(optional[max(MAX_EDGES - len(needed), 0) :])
        by_column = any(read != WHOLE for pairs in carried.values() for read, _ in pairs)
        edges = [
            GraphEdge(
                upstream=ids[up],
                downstream=ids[down],
                on_path=(up, down) in routes or ((up, down) in carried and bool(self._trouble[down])),
                columns=[
                    ColumnLink(read=read, feeds=fed) for read, fed in sorted(carried.get((up, down), ())) if by_column
                ],
            )
            for up, down in in_order
            if (up, down) not in left_out
        ]
        return edges, len(left_out)

    def _role(self, node: int, dataset: str) -> IncidentRole | None:
        """The store is asked only about the few datasets that may have an incident."""
        mesh = self._mesh
        is_troubled = mesh.failures.failing[node] or node in mesh.exposed or node in mesh.suspicion.anomalies
        if (is_troubled or node in (self._focus, *self.way[:1])) and (incident := self._context.incident_on(dataset)):
            return "root" if incident.root == incident.id else "echo"
        return None

    def _choose(self, node: int, hops: int) -> None:
        self._chosen[node], self._hidden[node] = hops, False

    def _hidden_neighbours(self, node: int) -> set[int]:
        neighbours = np.append(self._graph.parents(node), self._graph.children(node))
        return set(neighbours[self._hidden[neighbours]].tolist())

    def _worst_hidden(self, nodes: Nodes, most: int) -> list[int]:
        nodes = nodes[self._hidden[nodes]]
        return list(nodes[np.lexsort((self._mesh.scores.trust[nodes], -self._trouble[nodes]))][:most].tolist())
