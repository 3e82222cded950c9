"""Results whose name fits no dataset in the lineage, or several."""

from collections.abc import Iterator

from qss.doctor.wording import MAX_SUGGESTED, alias, nearest, some
from qss.documents.reports import Finding
from qss.scoring.mesh import Mesh


def unmatched_results(mesh: Mesh) -> Iterator[Finding]:
    strays = [entry for node, entry in mesh.catalog.items() if not entry.in_lineage and mesh.listed[node]]
    for count, entry in enumerate(strays):
        if entry.candidates:
            code, guesses = "ambiguous_name", entry.candidates
            message = f"results for {entry.id} fit {some(guesses)}; say which with an alias in the policy"
        else:
            code = "unmatched_name"
            guesses = mesh.catalog.nearest(entry.id, in_lineage=True) if count < MAX_SUGGESTED else []
            message = f"results for {entry.id} match no lineage, so its failures reach nothing{nearest(guesses)}"
        fix = alias(guesses[0], entry.names) if guesses else None
        yield Finding(code=code, level="warning", message=message, datasets=[entry.id, *guesses], fix=fix)
