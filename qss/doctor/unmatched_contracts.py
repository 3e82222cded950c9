"""Contracts whose table matches no dataset, or several."""

from collections.abc import Iterator

from qss.doctor.wording import MAX_SUGGESTED, alias, nearest
from qss.documents.reports import Finding
from qss.scoring.mesh import Mesh


def unmatched_contracts(mesh: Mesh) -> Iterator[Finding]:
    promised = ((contract, subject) for contract in mesh.catalog.contracts.values() for subject in contract.subjects)
    for count, (contract, subject) in enumerate(one for one in promised if not mesh.catalog.covered(one[1])):
        name = subject.names[0]
        guesses = sorted(mesh.catalog.ids(mesh.catalog.fits(name)))
        guesses = guesses or (mesh.catalog.nearest(name) if count < MAX_SUGGESTED else [])
        message = f"{name} in the contract {contract.id} matches no one dataset, so it is not judged{nearest(guesses)}"
        fix = alias(guesses[0], [name]) if guesses else None
        yield Finding(code="unmatched_contract", level="warning", message=message, datasets=guesses, fix=fix)
