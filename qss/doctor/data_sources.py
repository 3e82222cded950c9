"""Datasets that have results from several GX data sources or dbt targets."""

from collections.abc import Iterator

from qss.doctor.wording import some
from qss.documents.reports import Finding
from qss.scoring.mesh import Mesh


def shared_names(mesh: Mesh) -> Iterator[Finding]:
    for node in mesh.catalog.by_id(mesh.qualities.detailed).tolist():
        entry, quality = mesh.catalog[node], mesh.qualities[node]
        if quality.data_sources:
            message = (
                f"{entry.id} has results from {some(list(quality.data_sources))}. A pass in one clears no failure in "
                "another. Give each table its own id, or forget one that is no longer used with `qss retire --suite`"
            )
            yield Finding(code="several_data_sources", level="warning", message=message, datasets=[entry.id])
