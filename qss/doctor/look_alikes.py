"""Datasets whose ids differ only in letter case or quoting."""

from collections import defaultdict
from collections.abc import Iterator

from qss.catalog.names import folded
from qss.doctor.wording import alias, some
from qss.documents.reports import Finding
from qss.scoring.mesh import Mesh


def look_alikes(mesh: Mesh) -> Iterator[Finding]:
    alike = defaultdict(list)
    for _, entry in mesh.catalog.items():
        if entry.dropped_at is None:
            alike[folded(entry.id)].append(entry.id)
    for ids in alike.values():
        if len(ids) > 1:
            message = f"{some(ids)} count as separate datasets; if they are one, give it an alias in the policy"
            fix = alias(ids[0], ids[1:])
            yield Finding(code="look_alike_names", level="warning", message=message, datasets=ids, fix=fix)
