"""Results that count for a dataset although their name has parts that its id lacks."""

from collections.abc import Iterator

from qss.doctor.wording import some
from qss.documents.reports import Finding
from qss.scoring.mesh import Mesh


def loose_matches(mesh: Mesh) -> Iterator[Finding]:
    for _, entry in mesh.catalog.items():
        if names := entry.extended_names:
            message = f"what is reported for {some(names)} counts for {entry.id}"
            if len(entry.names_by_table()) == 1:
                yield Finding(code="loose_match", level="note", message=message, datasets=[entry.id])
            else:
                message += ". These may be different tables, so the worst counts; settle it with aliases in the policy"
                yield Finding(code="conflicting_names", level="warning", message=message, datasets=[entry.id])
