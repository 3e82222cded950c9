"""The rows of the list of datasets, each with the cause of a low status."""

from functools import cache

import numpy as np

from qss.checks.judging import CurrentCheck
from qss.documents.answers import ListedDataset, StatusCause
from qss.model.arrays import Nodes
from qss.scoring import trust
from qss.scoring.blockers import Blockers
from qss.scoring.mesh import Mesh
from qss.views.quality import score_fields

_LOW = [trust.STATUSES.index(status) for status in ("critical", "degraded")]


def listed_datasets(mesh: Mesh, nodes: Nodes) -> list[ListedDataset]:
    low = nodes[np.isin(mesh.scores.status[nodes], _LOW)]
    is_blocked = mesh.propagation.received.blocked[low]
    causes = _of_blocked(mesh, low[is_blocked]) | _of_unblocked(mesh, low[~is_blocked])
    rows = zip(nodes.tolist(), score_fields(mesh, nodes), strict=True)
    return [ListedDataset(**fields, cause=causes.get(node)) for node, fields in rows]


def _of_blocked(mesh: Mesh, nodes: Nodes) -> dict[int, StatusCause]:
    if not len(nodes):
        return {}
    shared, causes = cache(StatusCause), {}
    found = Blockers(mesh.cautious_propagation.failures, nodes).of(nodes)
    for node, (failure, arrives, count) in zip(nodes.tolist(), found, strict=True):
        dataset, code = mesh.catalog[failure.reported_on].id, "blocked" if arrives else "exposed"
        causes[node] = shared(code=code, dataset=dataset, check=failure.check.check.name, others=count - 1)
    return causes


def _of_unblocked(mesh: Mesh, nodes: Nodes) -> dict[int, StatusCause]:
    """Of a low trust, the cause is the dataset itself or its largest upstream risk, whichever scores lower."""
    shared, causes = cache(StatusCause), {}
    figures = mesh.failures.own[nodes], mesh.scores.upstream[nodes], trust.published(mesh.scores.trust[nodes])
    for node, own, upstream, score in zip(nodes.tolist(), *(one.tolist() for one in figures), strict=True):
        rules = mesh.rules(node)
        if not score < max(rules.warn_below, rules.hold_below):
            anomaly = mesh.qualities[node].anomalies[0]
            causes[node] = shared(code="anomaly", dataset=mesh.catalog[node].id, check=anomaly.check.name)
            continue
        above = None if own <= upstream else mesh.top_risk(node)
        origin = node if above is None else above
        # Of a narrowed cause, the arrays do not say which checks arrive.
        failing = mesh.qualities[origin].failing
        is_sure = origin == node or origin not in mesh.narrowed or len(failing) == 1
        check = _heaviest(failing) if is_sure else None
        others = int(own < 100 and upstream < 100)
        causes[node] = shared(code="low_trust", dataset=mesh.catalog[origin].id, check=check, others=others)
    return causes


def _heaviest(failing: tuple[CurrentCheck, ...]) -> str | None:
    return max(failing, key=lambda current: current.weight).check.name if failing else None
