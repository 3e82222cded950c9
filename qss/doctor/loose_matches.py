"""Results and readers that count for a dataset although their name for it is not its own."""

from collections.abc import Iterator

from qss.catalog.names import bare
from qss.doctor.wording import some
from qss.documents.reports import Finding
from qss.model.sources.runs import as_sent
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
        for name, meant in entry.meanings.items():
            ids = mesh.catalog.ids(map(mesh.catalog.node, meant))
            message = f"what reads {as_sent(name)} counts as reading all of {some(ids)}; settle it with an alias"
            yield Finding(code="ambiguous_input", level="warning", message=message, datasets=ids)
        if names := [
            name for name in entry.references if "/" not in name and bare(name) not in map(bare, entry.known_as)
        ]:
            message = f"what reads {some(names)} counts as reading {entry.id}"
            yield Finding(code="loose_match", level="note", message=message, datasets=[entry.id])
