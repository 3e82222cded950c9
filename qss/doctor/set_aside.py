"""Datasets with a stored record that the rules could not handle."""

from collections.abc import Iterable, Iterator

from qss.documents.reports import Finding
from qss.scoring.mesh import Mesh

_LOG = "The log has the error; please report it"


def set_aside(mesh: Mesh, untraced: Iterable[int]) -> Iterator[Finding]:
    unjudged = {node for node, quality in mesh.qualities.detailed.items() if quality.is_set_aside}
    for node in mesh.catalog.by_id(unjudged.union(untraced)).tolist():
        id_ = mesh.catalog[node].id
        if node in unjudged:
            message = f"the results of {id_} cannot be judged, so it is held until a new run replaces them. {_LOG}"
        else:
            message = f"the past failures of {id_} cannot be traced, so all below it is held or warned of. {_LOG}"
        yield Finding(code="set_aside", level="error", message=message, datasets=[id_])
