"""The audit log, which can only grow."""

from datetime import datetime

from sqlalchemy import Connection, func, insert, select

from qss.documents.stewardship import AuditEntry
from qss.store.tables import audit


def record(
    db: Connection, time: datetime, actor: str, action: str, subject: str, detail: str = "", reason: str | None = None
) -> None:
    db.execute(
        insert(audit).values(time=time, actor=actor, action=action, subject=subject, detail=detail, reason=reason)
    )


def latest(db: Connection, actor: str, action: str) -> AuditEntry | None:
    theirs = select(audit).where(audit.c.actor == actor, audit.c.action == action)
    row = db.execute(theirs.order_by(audit.c.id.desc()).limit(1)).first()
    return AuditEntry.model_validate(row._asdict()) if row else None


def actor_of(db: Connection, entry: int) -> str | None:
    return db.execute(select(audit.c.actor).where(audit.c.id == entry)).scalar()


def page(db: Connection, offset: int, limit: int) -> tuple[list[AuditEntry], int]:
    rows = db.execute(select(audit).order_by(audit.c.id.desc()).offset(offset).limit(limit))
    entries = [AuditEntry.model_validate(row._asdict()) for row in rows]
    return entries, db.scalar(select(func.count()).select_from(audit)) or 0
