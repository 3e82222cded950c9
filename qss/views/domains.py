"""The trust index of each domain."""

from collections.abc import Mapping
from datetime import datetime

import numpy as np

from qss.documents.answers import DomainScores
from qss.model.arrays import Nodes
from qss.scoring import trust
from qss.scoring.mesh import Mesh


def domain_scores(
    mesh: Mesh, column_coverage: Mapping[str, float] = {}, as_of: datetime | None = None
) -> list[DomainScores]:
    """`as_of` is the time of the column coverage, if that is not current."""
    members = {domain: nodes[mesh.listed[nodes]] for domain, nodes in mesh.catalog.members.items()}
    domains = {*mesh.policy.domains, *(domain for domain, nodes in members.items() if len(nodes))}
    nobody = np.array([], dtype=np.intp)
    return [
        _scores(mesh, domain, members.get(domain, nobody), column_coverage.get(domain), as_of)
        for domain in sorted(domains)
    ]


def count_statuses(mesh: Mesh, nodes: Nodes) -> dict[str, int]:
    counts = np.bincount(mesh.scores.status[nodes], minlength=len(trust.STATUSES))
    return {status: int(count) for status, count in zip(trust.STATUSES, counts, strict=True) if count}


def _scores(
    mesh: Mesh, domain: str, nodes: Nodes, column_coverage: float | None, as_of: datetime | None
) -> DomainScores:
    rules = mesh.policy.rules(domain)
    verified = nodes[~np.isnan(mesh.failures.own[nodes])]
    return DomainScores(
        domain=domain,
        trust_index=trust.shown(mesh.scores.trust[verified].mean()) if len(verified) else None,
        coverage=round(len(verified) / len(nodes), 4) if len(nodes) and rules.scoring else None,
        column_coverage=column_coverage if len(nodes) and rules.scoring else None,
        column_coverage_at=as_of,
        datasets=len(nodes),
        statuses=count_statuses(mesh, nodes),
        stale=np.count_nonzero(mesh.stale[nodes]),
        violations=mesh.catalog.ids(mesh.violations(nodes)),
        owners=rules.owners,
        scoring=rules.scoring,
    )
