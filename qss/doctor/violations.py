"""Critical datasets that have no suite."""

from collections.abc import Iterator

from qss.documents.reports import Finding
from qss.scoring.mesh import Mesh


def violations(mesh: Mesh) -> Iterator[Finding]:
    for dataset in mesh.catalog.ids(mesh.violations(mesh.catalog.nodes)):
        message = f"{dataset} is marked critical, and has no suite"
        yield Finding(code="violation", level="warning", message=message, datasets=[dataset])
