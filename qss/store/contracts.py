"""Data contracts, each in the one version that stands."""

from sqlalchemy import Connection, select

from qss.model.contracts import Contract
from qss.store.database import upsert
from qss.store.tables import contracts


def in_force(db: Connection) -> list[Contract]:
    stored = map(Contract.model_validate_json, db.scalars(select(contracts.c.contract).order_by(contracts.c.id)))
    return [contract for contract in stored if not contract.retired]


def by_id(db: Connection, id_: str) -> Contract | None:
    stored = db.scalar(select(contracts.c.contract).where(contracts.c.id == id_))
    return Contract.model_validate_json(stored) if stored else None


def save(db: Connection, contract: Contract) -> None:
    upsert(db, contracts, [{"id": contract.id, "contract": contract.model_dump_json()}])
