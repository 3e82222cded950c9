"""Stewards' decisions."""

from collections.abc import Sequence
from dataclasses import fields, replace
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, insert, select, update

from qss.model.decisions import Decision, DecisionKind, Failing
from qss.store.prepared import Prepared
from qss.store.tables import decisions

_SELECT = select(*(decisions.c[field.name] for field in fields(Decision))).order_by(decisions.c.id.desc())
_UNREVOKED = _SELECT.where(decisions.c.revoked_at.is_(None))
_UNEXPIRED = decisions.c.expires_at.is_(None) | (decisions.c.expires_at > bindparam("now"))
_STANDING = Prepared(_UNREVOKED.where(decisions.c.kind == bindparam("kind"), _UNEXPIRED))
_WAIVERS = Prepared(_UNREVOKED.where((decisions.c.kind == "override") | (decisions.c.kind == "close")))


def add(db: Connection, decision: Decision) -> Decision:
    values = {name: value for name, value in vars(decision).items() if name != "id"}
    return replace(decision, id=db.scalars(insert(decisions).values(**values).returning(decisions.c.id)).one())


def revoke(db: Connection, decision: Decision, now: datetime) -> Decision:
    db.execute(update(decisions).where(decisions.c.id == decision.id).values(revoked_at=now))
    return replace(decision, revoked_at=now)


def restate(db: Connection, decision: Decision) -> None:
    """Store the names that a decision's dataset and checks have after a rename."""
    values = {"dataset": decision.dataset, "covers": decision.covers}
    db.execute(update(decisions).where(decisions.c.id == decision.id).values(values))


def numbered(db: Connection, number: int) -> Decision | None:
    return next(iter(_load(db, decisions.c.id == number)), None)


def latest(db: Connection, dataset: str, domain: str) -> Decision | None:
    row = db.execute(_SELECT.where(decisions.c.dataset == dataset, decisions.c.domain == domain).limit(1)).first()
    return None if row is None else _decision(row)


def every(db: Connection, *kinds: DecisionKind) -> list[Decision]:
    return _load(db, *([decisions.c.kind.in_(kinds)] if kinds else []))


def standing(db: Connection, kind: DecisionKind, now: datetime) -> list[Decision]:
    return list(map(_decision, _STANDING.rows(db, kind=kind, now=now)))


def waivers(db: Connection) -> list[Decision]:
    """The overrides and closes that have not been revoked."""
    return list(map(_decision, _WAIVERS.rows(db)))


def _load(db: Connection, *conditions: ColumnElement[bool]) -> list[Decision]:
    return list(map(_decision, db.execute(_SELECT.where(*conditions))))


def _decision(row: Sequence[Any]) -> Decision:
    decision = Decision(*row)
    return replace(decision, covers=tuple(map(_failing, decision.covers)))


def _failing(stored: Failing) -> Failing:
    failing = Failing(*stored)
    return failing._replace(columns=tuple(failing.columns))
