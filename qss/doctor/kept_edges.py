"""Lineage edges that are kept although the dataset at one end was dropped."""

from collections.abc import Iterator

from qss.documents.reports import Finding
from qss.scoring.mesh import Mesh


def kept_edges(mesh: Mesh) -> Iterator[Finding]:
    for edge in sorted(mesh.structure.lineage.kept, key=mesh.catalog.ids):
        if not mesh.forgotten[list(edge)].any():
            ids = mesh.catalog.ids(edge)
            message = f"{ids[0]} -> {ids[1]} is kept, although one of them was dropped; `qss retire` of that ends it"
            yield Finding(code="kept_edge", level="note", message=message, datasets=ids)
