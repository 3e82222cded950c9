"""Datasets that the patterns of two domains claim."""

from collections import defaultdict
from collections.abc import Iterator

from qss.doctor.wording import some
from qss.documents.reports import Finding
from qss.scoring.mesh import Mesh


def double_claims(mesh: Mesh) -> Iterator[Finding]:
    claims = defaultdict(set)
    for name, domain in mesh.policy.domains.items():
        for pattern in domain.datasets:
            for node in mesh.catalog.matching(pattern):
                claims[node].add(name)
    for node, domains in sorted(claims.items(), key=lambda claim: mesh.catalog.rank[claim[0]]):
        if len(domains) > 1:
            entry = mesh.catalog[node]
            message = f"{entry.id} is claimed by the domains {some(sorted(domains))}"
            yield Finding(code="double_claim", level="error", message=message, datasets=[entry.id])
