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


def page(db: Connection, offset: int, limit: int) -> tuple[list[AuditEntry], int]:
    rows = db.execute(select(audit).order_by(audit.c.id.desc()).offset(offset).limit(limit))
    entries = [AuditEntry.model_validate(row._asdict()) for row in rows]
    return entries, db.scalar(select(func.count()).select_from(audit)) or 0
