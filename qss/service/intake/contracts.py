"""Store data contracts, and judge one that need not be stored."""

from sqlalchemy import Connection

from qss.catalog.datasets import Catalog, ambiguity
from qss.documents.answers import ContractReport, Promise
from qss.documents.requests import Upload
from qss.model.errors import InvalidInput, NotFound
from qss.model.sources.contracts import Contract
from qss.model.sources.intake import Effects
from qss.service.core import Service
from qss.service.producers.uploads import read_upload
from qss.store.mesh.changes import next_structure
from qss.store.sources import contracts
from qss.views.promises import promises


def store_contract(db: Connection, contract: Contract) -> Effects:
    stored = contracts.by_id(db, contract.id)
    if stored and stored.rank > contract.rank:
        return Effects(
            notices=[f"version {stored.version} of the contract {stored.id} stands, so this was passed over"]
        )
    if contract == stored:
        return Effects()
    names = (name for one in (contract, stored) if one for subject in one.subjects for name in subject.names)
    contracts.save(db, contract, next_structure(db, names))
    return Effects(notices=[f"stored the contract {contract.id}"])


def check(service: Service, upload: Upload) -> ContractReport:
    given = read_upload(service, upload).contracts
    if not given:
        raise InvalidInput(f"{upload.filename}: not a data contract; expected `kind: DataContract`")
    found, unmatched = [], []
    with service.reading() as (db, snapshot):
        mesh = snapshot.mesh
        for contract in given:
            for subject in contract.subjects:
                nodes = mesh.catalog.covered(subject)
                for node in nodes:
                    found += promises(mesh, node, [(contract, subject)], snapshot.assess(db, node).checks, snapshot.now)
                if not nodes:
                    unmatched.append(why := _why_unmatched(mesh.catalog, subject.names))
                    said = {"contract": contract.id, "dataset": None, "status": "not_judged", "detail": why}
                    found += [Promise.model_validate(said | {"term": term.text}) for term in subject.terms]
    if len(unmatched) == sum(len(contract.subjects) for contract in given):
        raise NotFound(f"{upload.filename}: {unmatched[0]}; name its dataset with --dataset ID or --map NAME=ID")
    statuses = [promise.status for promise in found]
    counts = {status: statuses.count(status) for status in ("kept", "broken", "not_judged")}
    return ContractReport(**counts, promises=found, unmatched=unmatched)


def _why_unmatched(catalog: Catalog, names: tuple[str, ...]) -> str:
    for name in names:
        if fits := catalog.fits(name):
            return str(ambiguity(name, sorted(catalog.ids(fits))))
    nearest = catalog.nearest(names[0])
    return f"no dataset matches {' or '.join(names)}" + f" (nearest: {', '.join(nearest)})" * bool(nearest)
