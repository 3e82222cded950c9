"""Contracts whose table matches no dataset, or several."""

from collections.abc import Iterator

from qss.doctor.wording import MAX_SUGGESTED, alias, nearest
from qss.documents.reports import Finding
from qss.scoring.mesh import Mesh


def unmatched_contracts(mesh: Mesh) -> Iterator[Finding]:
    for count, (contract, subject) in enumerate(mesh.catalog.uncovered):
        name = subject.names[0]
        guesses = mesh.catalog.ids(sorted(mesh.catalog.fits(name)))
        guesses = guesses or (mesh.catalog.nearest(name) if count < MAX_SUGGESTED else [])
        message = f"{name} in the contract {contract.id} matches no one dataset, so it is not judged{nearest(guesses)}"
        fix = alias(guesses[0], [name]) if guesses else None
        yield Finding(code="unmatched_contract", level="warning", message=message, datasets=guesses, fix=fix)
