"""Stewards' decisions."""

from dataclasses import fields, replace
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, insert, select, update

from qss.model.decisions import Decision, DecisionKind, Failing
from qss.store.tables import decisions

_SELECT = select(*(decisions.c[field.name] for field in fields(Decision))).order_by(decisions.c.id.desc())


def add(db: Connection, decision: Decision) -> Decision:
    values = {name: value for name, value in vars(decision).items() if name != "id"}
    return replace(decision, id=db.scalars(insert(decisions).values(**values).returning(decisions.c.id)).one())


def revoke(db: Connection, decision: Decision, now: datetime) -> Decision:
    db.execute(update(decisions).where(decisions.c.id == decision.id).values(revoked_at=now))
    return replace(decision, revoked_at=now)


def numbered(db: Connection, number: int) -> Decision | None:
    return next(iter(_load(db, decisions.c.id == number)), None)


def every(db: Connection, *kinds: DecisionKind) -> list[Decision]:
    return _load(db, *([decisions.c.kind.in_(kinds)] if kinds else []))


def standing(db: Connection, kind: DecisionKind, now: datetime) -> list[Decision]:
    unexpired = decisions.c.expires_at.is_(None) | (decisions.c.expires_at > now)
    return _load(db, decisions.c.kind == kind, decisions.c.revoked_at.is_(None), unexpired)


def _load(db: Connection, *conditions: ColumnElement[bool]) -> list[Decision]:
    loaded = (Decision(*row) for row in db.execute(_SELECT.where(*conditions)))
    return [replace(one, covers=tuple(map(_failing, one.covers))) for one in loaded]


def _failing(stored: Failing) -> Failing:
    failing = Failing(*stored)
    return failing._replace(columns=tuple(failing.columns))
