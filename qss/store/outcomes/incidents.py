"""Incidents and their timelines."""

from collections.abc import Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, insert, select

from qss.documents.stewardship import IncidentEvent
from qss.model.causes import LikelyCause
from qss.model.decisions import EventKind, Incident, OpenIncident
from qss.store.bulk import chunks
from qss.store.prepared import Prepared
from qss.store.tables import incident_events, incidents

_SELECT = select(*(incidents.c[field.name] for field in fields(Incident))).order_by(incidents.c.id)
_UNCLEARED = Prepared(_SELECT.where(incidents.c.cleared_at.is_(None)))
_OPEN_ON = Prepared(
    select(incidents.c.id, func.coalesce(incidents.c.echo_of, incidents.c.id), incidents.c.opened_at)
    .where(incidents.c.cleared_at.is_(None), incidents.c.dataset == bindparam("dataset"))
    .order_by(incidents.c.id)
)


def uncleared(db: Connection) -> list[Incident]:
    return list(map(_incident, _UNCLEARED.rows(db)))


def open_on(db: Connection, dataset: str) -> OpenIncident | None:
    return next((OpenIncident(*row) for row in _OPEN_ON.rows(db, dataset=dataset)), None)


def count_uncleared(db: Connection) -> int:
    return db.scalar(select(func.count()).where(incidents.c.cleared_at.is_(None))) or 0


def every(db: Connection) -> list[Incident]:
    return _load(db)


def since(db: Connection, start: datetime) -> list[Incident]:
    """Those that were open, or were found, at that time or later."""
    cleared_at = incidents.c.cleared_at
    return _load(db, cleared_at.is_(None) | (cleared_at >= start) | (incidents.c.opened_at >= start))


def on(db: Connection, datasets: Sequence[str]) -> list[Incident]:
    return [one for some in chunks(datasets) for one in _load(db, incidents.c.dataset.in_(some))]


def numbered(db: Connection, number: int) -> Incident | None:
    return next(iter(_load(db, incidents.c.id == number)), None)


def group(db: Connection, root: int) -> list[Incident]:
    return _load(db, (incidents.c.id == root) | (incidents.c.echo_of == root))


def next_number(db: Connection) -> int:
    return (db.scalar(select(func.max(incidents.c.id))) or 0) + 1


def save(db: Connection, changed: Sequence[Incident]) -> None:
    for some in chunks(changed):
        db.execute(delete(incidents).where(incidents.c.id.in_([incident.id for incident in some])))
        db.execute(insert(incidents), [vars(incident) for incident in some])


def add_events(
    db: Connection, events: Sequence[tuple[int, EventKind, str, datetime]], actor: str | None = None
) -> None:
    rows = [{"incident": number, "kind": kind, "detail": detail, "time": time} for number, kind, detail, time in events]
    if rows:
        db.execute(insert(incident_events).values(actor=actor), rows)


def timeline(db: Connection, number: int) -> list[IncidentEvent]:
    rows = db.execute(select(incident_events).where(incident_events.c.incident == number).order_by("serial"))
    return [IncidentEvent.model_validate(row._asdict()) for row in rows]


def _load(db: Connection, *conditions: ColumnElement[bool]) -> list[Incident]:
    return list(map(_incident, db.execute(_SELECT.where(*conditions))))


def _incident(row: Sequence[Any]) -> Incident:
    incident = Incident(*row)
    if incident.likely_causes:
        incident.likely_causes = [LikelyCause(*one) for one in incident.likely_causes]
    return incident
