"""Domains whose producers have tokens, and whose names the policy leaves to whoever sends them first."""

from collections import defaultdict
from collections.abc import Iterator

from qss.doctor.wording import some
from qss.documents.reports import Finding
from qss.model.words import count
from qss.scoring.mesh import Mesh


def unclaimed(mesh: Mesh) -> Iterator[Finding]:
    by_domain = defaultdict(list)
    for node, entry in mesh.catalog.items():
        if entry.by_producer and mesh.listed[node] and not mesh.catalog.domain_rules.claim(entry):
            by_domain[entry.domain].append(entry.id)
    for domain, ids in sorted(by_domain.items()):
        message = (
            f"no pattern claims {count(len(ids), 'dataset')} of {domain}, such as {some(ids)}, so another domain's "
            f"producer could take such a name first; list them under domains.{domain}.datasets in the policy"
        )
        yield Finding(code="unclaimed_names", level="warning", message=message, datasets=ids[:10])
