"""Which incidents are echoes of which.

An incident is an echo if another's failure reaches it, and that one opened or worsened within `echo_window` before.
It goes under the root that is furthest upstream, then the earliest, then the widest in reach. An incident that is
no echo of a failure can still be one of an anomaly, whichever opened first.
"""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

import numpy as np

from qss.lineage.adjacency import UNREACHED
from qss.model.arrays import Nodes
from qss.model.decisions import Incident
from qss.scoring.mesh import Mesh
from qss.scoring.reach import Causes, reach

_ByNode = dict[int, Incident]


def group_echoes(mesh: Mesh, active: _ByNode, ungrouped: _ByNode) -> None:
    """Sets `echo_of` on the ungrouped, which are among the active."""
    by_id = {incident.id: incident for incident in active.values()}

    def root(incident: Incident) -> Incident:
        while incident.echo_of in by_id:
            incident = by_id[incident.echo_of]
        return incident

    for node, cause in _reached_by_roots(mesh, active, ungrouped):
        active[node].echo_of = active[cause].id

    # A root's failure may stop short of what its echo's reaches. On a cycle, the earliest stays the root.
    is_echo = np.zeros(mesh.graph.size, dtype=bool)
    is_echo[[node for node, incident in active.items() if incident.echo_of]] = True
    below_an_echo = mesh.graph.hops_from(np.flatnonzero(is_echo)) > 0
    for node in sorted(ungrouped, key=lambda node: (active[node].failed_at, mesh.graph.rank[node]), reverse=True):
        if below_an_echo[node] and (incident := active[node]).echo_of is None:
            causes, since = Causes(mesh.propagation, node), _window_start(mesh, incident)
            above = (one for one in causes.ancestors(is_echo, furthest_first=True) if active[one].moved_at >= since)
            others = (active[one].id for one in above if root(active[one]) is not incident and causes.on(one))
            incident.echo_of = next(others, None)

    for incident in (one for one in active.values() if one.echo_of):
        incident.echo_of = root(incident).root


def group_under_anomalies(
    mesh: Mesh, active: _ByNode, causes: Mapping[int, int], stored: Iterable[Incident]
) -> list[int]:
    """Make each root that an anomaly explains an echo of that anomaly's incident. Returns their datasets."""
    moved, by_id = [], {incident.id: incident for incident in (*stored, *active.values())}
    for node in mesh.catalog.by_id(causes).tolist():
        incident, root = active[node], by_id[active[causes[node]].root]
        if incident.echo_of is None and root is not incident:
            for member in [one for one in by_id.values() if one.root == incident.id]:
                member.echo_of = root.id
            for domain, told in incident.told.items():  # it is the root that says when these have recovered
                root.told[domain] = root.told.get(domain, {}) | told
            incident.told = {}
            moved.append(node)
    return moved


def _reached_by_roots(mesh: Mesh, active: _ByNode, ungrouped: _ByNode) -> Iterator[tuple[int, int]]:
    """Each ungrouped incident that a root reaches, with the likeliest such root. It takes a search for each root."""
    graph, nodes = mesh.graph, mesh.catalog.by_id(ungrouped)
    starts = np.array([_window_start(mesh, active[node]).timestamp() for node in nodes.tolist()])
    is_above = (graph.hops_to(graph.inputs(nodes).ends) != UNREACHED) & mesh.failures.failing
    candidates = (node for node, incident in active.items() if incident.echo_of is None and is_above[node])

    is_echo = np.zeros(graph.size, dtype=bool)
    found: list[tuple[datetime, int, int, Nodes, Nodes]] = []
    for cause in sorted(candidates, key=lambda node: (node in ungrouped, active[node].failed_at, graph.rank[node])):
        if not is_echo[cause]:
            hops = (reached := reach(mesh.failures, cause)).hops_to(nodes)
            is_its = (hops > 0) & (starts <= active[cause].moved_at.timestamp())
            is_echo[nodes[is_its]] = True
            found.append((active[cause].failed_at, -len(reached.affected), cause, nodes[is_its], hops[is_its]))

    best, furthest = np.full(graph.size, UNREACHED), np.zeros(graph.size, dtype=np.intp)
    for *_, cause, echoes, hops in sorted(found, key=lambda one: (*one[:2], graph.rank[one[2]])):
        rank = hops + graph.size * (not is_echo[cause])  # one that has turned out to be an echo comes after any root
        better = rank > furthest[echoes]
        best[echoes[better]], furthest[echoes[better]] = cause, rank[better]
    return ((node, int(best[node])) for node in nodes.tolist() if is_echo[node])


def _window_start(mesh: Mesh, incident: Incident) -> datetime:
    return incident.failed_at - mesh.policy.defaults.echo_window
