"""Finds the datasets that an incident reaches, and the dataset to blame for a low score."""

from collections import Counter

import numpy as np

from qss.model.arrays import Nodes
from qss.model.records import Score, Status
from qss.scoring import trust
from qss.scoring.mesh import Mesh
from qss.scoring.reach import Causes, reach

LEVELS: dict[Status, int] = {"degraded": 1, "critical": 2}
"""How far below the thresholds each status is. Any other status is 0."""


def affected(mesh: Mesh, node: int) -> Nodes:
    """The listed datasets that a dataset's failures reach, or that are still exposed to them."""
    nodes = reach(mesh.troubles(node), node).affected
    return mesh.catalog.by_id(nodes[mesh.listed[nodes]])


def by_domain(mesh: Mesh, nodes: Nodes) -> dict[str, int]:
    return dict(
        Counter(mesh.catalog.domains[number] for number in mesh.catalog.domain_numbers[nodes].tolist()).most_common()
    )


def levels(statuses: Nodes) -> Nodes:
    return np.asarray(np.array([LEVELS.get(status, 0) for status in trust.STATUSES])[statuses])


def level(mesh: Mesh, score: Score) -> int:
    """How far below the thresholds a dataset is. An anomaly makes it degraded, and leaves it above them."""
    is_low = score.trust_score is not None and score.trust_score < mesh.policy.rules(score.domain).warn_below
    return LEVELS.get(score.status, 0) if is_low or score.status != "degraded" else 0


def below_threshold(mesh: Mesh, nodes: Nodes) -> Nodes:
    """The given datasets that have a `level`, lowest trust first; ties go by id."""
    scores = mesh.scores_of(nodes)
    is_low = levels(scores.status) > 0
    anomalous = np.flatnonzero(mesh.qualities.columns["anomalous"][nodes])
    is_low[anomalous] = [level(mesh, score) > 0 for score in mesh.published(nodes[anomalous])]
    order = np.lexsort((mesh.catalog.rank[nodes], scores.trust))
    return nodes[order[is_low[order]]]


def cause_of(mesh: Mesh, node: int) -> int | None:
    """The nearest dataset that blocks this one; failing that, the one that costs it most, which may be itself."""
    propagation = mesh.propagation
    if propagation.received.blocked[node]:
        blocker = propagation.nearest_blocker(node)
        return Causes(propagation, node).exposed_to()[0] if blocker is None else blocker
    own_costs_more = mesh.failures.own[node] < np.nan_to_num(propagation.upstream(node), nan=100)
    return node if own_costs_more else mesh.top_risk(node)
