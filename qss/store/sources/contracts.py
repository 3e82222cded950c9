"""Data contracts, each in its current version only."""

from sqlalchemy import Connection, bindparam, select

from qss.model.sources.contracts import Contract
from qss.store.bulk import upsert
from qss.store.prepared import Prepared
from qss.store.tables import contracts

_SINCE = select(contracts.c.contract).where(contracts.c.revision > bindparam("since")).order_by(contracts.c.id)
_ANY_SINCE = Prepared(select(contracts.c.id).where(contracts.c.revision > bindparam("since")).limit(1))


def in_force(db: Connection, changed_since: int = -1) -> list[Contract]:
    stored = map(Contract.model_validate_json, db.scalars(_SINCE, {"since": changed_since}))
    return [contract for contract in stored if not contract.retired]


def any_changed(db: Connection, since: int) -> bool:
    return bool(_ANY_SINCE.rows(db, since=since))


def by_id(db: Connection, id_: str) -> Contract | None:
    stored = db.scalar(select(contracts.c.contract).where(contracts.c.id == id_))
    return Contract.model_validate_json(stored) if stored else None


def save(db: Connection, contract: Contract, revision: int) -> None:
    upsert(db, contracts, [{"id": contract.id, "contract": contract.model_dump_json(), "revision": revision}])
