"""Which incidents are echoes of which."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from qss.model.decisions import Incident
from qss.scoring.mesh import Mesh

MAX_RANKED = 256
"""Ranking every cause takes a pass over the lineage for each 64 incidents."""

_ByNode = dict[int, Incident]
_Root = Callable[[Incident], Incident]


def group_echoes(mesh: Mesh, active: _ByNode, ungrouped: _ByNode) -> None:
    """Put each of the ungrouped under the root of its likeliest cause, in place."""
    by_id = {incident.id: incident for incident in active.values()}

    def root(incident: Incident) -> Incident:
        top = incident
        while top.echo_of in by_id:
            top = by_id[top.echo_of]
        if top is not incident:
            incident.echo_of = top.id
        return top

    # On a cycle the one that comes last finds only its own echoes upstream, and so stays the root.
    order = sorted(ungrouped, key=lambda node: (ungrouped[node].failed_at, node), reverse=True)
    find_causes = _ranked_causes if len(order) <= MAX_RANKED else _nearest_causes
    for node, cause in find_causes(mesh, active, order, root):
        active[node].echo_of = active[cause].id
    for incident in active.values():
        if incident.echo_of is not None:
            incident.echo_of = root(incident).root


def _ranked_causes(mesh: Mesh, active: _ByNode, order: list[int], root: _Root) -> Iterator[tuple[int, int]]:
    """Furthest upstream, then earliest, then widest in reach."""
    defaults, nodes = mesh.policy.defaults, np.array(sorted(active))
    moved = np.array([active[node].moved_at.timestamp() for node in nodes])
    failed = np.array([active[node].failed_at.timestamp() for node in nodes])
    reach: dict[int, int] = {}
    for some, distances in mesh.graph.distances(nodes, order, defaults.max_hops):
        for node, hops in zip(some, distances, strict=True):
            incident = active[node]
            if mesh.spread.faults:  # a failure that does not reach it is not its cause
                ancestry = mesh.spread.ancestry(node)
                hops = hops * np.isin(nodes, np.append(ancestry.risky, ancestry.blockers))
            recent = np.flatnonzero((hops > 0) & (moved >= (incident.failed_at - defaults.echo_window).timestamp()))
            causes = recent[np.lexsort((failed[recent], -hops[recent]))]
            others = (cause for cause in causes if root(active[nodes[cause]]) is not incident)
            if (best := next(others, None)) is None:
                continue
            tied = causes[(hops[causes] == hops[best]) & (failed[causes] == failed[best])]
            rivals = [cause for cause in nodes[tied].tolist() if root(active[cause]) is not incident]
            if len({root(active[cause]).id for cause in rivals}) > 1:
                reach |= mesh.graph.reach_counts([one for one in rivals if one not in reach], defaults.max_hops)
            yield node, max(rivals, key=lambda cause: reach.get(cause, 0))


def _nearest_causes(mesh: Mesh, active: _ByNode, order: list[int], root: _Root) -> Iterator[tuple[int, int]]:
    """In one pass. From cause to cause they too lead upstream."""
    since = active[order[0]].failed_at - mesh.policy.defaults.echo_window
    own = np.full(mesh.graph.size, np.nan)
    own[[node for node, incident in active.items() if incident.moved_at >= since]] = 0
    recent = replace(mesh.spread, own=own, decay=0.5, faults={})
    for node in order:
        if (cause := recent.top_risk(node)) is not None and root(active[cause]) is not active[node]:
            yield node, cause
