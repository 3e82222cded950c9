"""Datasets that are built from one another."""

from collections.abc import Iterator

from qss.doctor.wording import MAX_OF_A_KIND, some
from qss.documents.reports import Finding
from qss.scoring.mesh import Mesh


def cycles(mesh: Mesh) -> Iterator[Finding]:
    for nodes in mesh.graph.cycles():
        ids = mesh.catalog.ids(nodes)
        message = f"{some(ids)} form a cycle" if len(ids) > 1 else f"{ids[0]} is built from itself"
        yield Finding(code="cycle", level="note", message=message, datasets=ids[:MAX_OF_A_KIND])
