"""What an incident reaches, and which incident a dataset's fall is down to."""

from collections import Counter
from dataclasses import replace
from functools import cached_property

import numpy as np

from qss.model.arrays import Nodes
from qss.model.records import Status
from qss.scoring import trust
from qss.scoring.mesh import Mesh
from qss.scoring.propagation import Spread

LEVELS: dict[Status, int] = {"degraded": 1, "critical": 2}
"""How far below the thresholds; any other status is 0."""


def reach(mesh: Mesh, node: int) -> Nodes:
    reached = mesh.spread.hops_from(node) > 0
    if node in mesh.exposed:  # the lineage may no longer lead there
        reached[mesh.structure.columns.owner[mesh.exposed[node].places]] = True
    return np.flatnonzero(reached & mesh.listed)


def by_domain(mesh: Mesh, nodes: Nodes) -> dict[str, int]:
    return dict(Counter(mesh.catalog[node].domain for node in nodes).most_common())


def levels(mesh: Mesh) -> Nodes:
    return np.array([LEVELS.get(status, 0) for status in trust.STATUSES])[mesh.scores.status]


def below_threshold(mesh: Mesh, nodes: Nodes) -> Nodes:
    """The lowest trust first."""
    fallen = nodes[levels(mesh)[nodes] > 0]
    return fallen[np.argsort(mesh.scores.trust[fallen], kind="stable")]


class Blame:
    def __init__(self, mesh: Mesh) -> None:
        self._spread = mesh.spread

    def cause_of(self, node: int) -> int | None:
        """The nearest dataset that blocks it; failing that, the one that costs it most, which may be itself."""
        spread = self._spread
        if spread.blocked[node]:
            blocker = node if spread.blocking[node] else self._blockers_only.top_risk(node)
            return next(iter(spread.exposed_to(node)), None) if blocker is None else blocker
        own_costs_more = spread.own[node] < np.nan_to_num(spread.upstream[node], nan=100)
        return node if own_costs_more else spread.top_risk(node)

    @cached_property
    def _blockers_only(self) -> Spread:
        spread = self._spread
        gating = {
            node: tuple(one._replace(gating=True) for one in some if one.blocks)
            for node, some in spread.faults.items()
            if spread.blocking[node]
        }
        return replace(spread, own=np.where(spread.blocking, 0, np.nan), faults=gating)
