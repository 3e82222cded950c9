"""Tokens, by their hashes."""

from datetime import datetime

from sqlalchemy import Connection, bindparam, insert, select, update

from qss.documents.stewardship import TokenView
from qss.model.access import Caller
from qss.store.prepared import Prepared
from qss.store.tables import tokens

_ANY = Prepared(select(tokens.c.hash).limit(1))
_CALLER = Prepared(
    select(tokens.c.name, tokens.c.role, tokens.c.domains).where(
        tokens.c.hash == bindparam("hashed"), tokens.c.revoked_at.is_(None)
    )
)


def any_ever(db: Connection) -> bool:
    return bool(_ANY.rows(db))


def caller_with(db: Connection, hashed: str) -> Caller | None:
    """Whose token this is, unless it is unknown or revoked."""
    rows = _CALLER.rows(db, hashed=hashed)
    return next((Caller(name, role, tuple(domains), over_api=True) for name, role, domains in rows), None)


def every(db: Connection) -> list[TokenView]:
    rows = db.execute(select(tokens).order_by(tokens.c.created_at, tokens.c.name))
    return [TokenView.model_validate(row._asdict()) for row in rows]


def hashes_in_use(db: Connection) -> dict[str, str]:
    """The hashes of the tokens that are not revoked, by token name."""
    return {row.name: row.hash for row in db.execute(select(tokens).where(tokens.c.revoked_at.is_(None)))}


def add(db: Connection, hashed: str, token: TokenView) -> None:
    db.execute(insert(tokens).values(hash=hashed, **dict(token)))


def revoke(db: Connection, name: str, now: datetime) -> None:
    db.execute(update(tokens).where(tokens.c.name == name, tokens.c.revoked_at.is_(None)).values(revoked_at=now))
