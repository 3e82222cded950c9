"""The working copy of Atlas's entities, and how far it has been read."""

from collections.abc import Collection, Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from qss.model.sources.entities import Entity, Kind, Link, PullState, Run, Unreadable, Workings
from qss.store.bulk import chunks
from qss.store.prepared import Prepared
from qss.store.tables import atlas_entities, atlas_state, atlas_unreadable

_FIELDS = [field.name for field in fields(Entity) if field.compare]
_LISTS = ("tags", "links", "former_names")
_STATE = Prepared(select(*(atlas_state.c[field.name] for field in fields(PullState))))
_UNREADABLE = Prepared(
    select(*(atlas_unreadable.c[name] for name in Unreadable._fields)).order_by(atlas_unreadable.c.name)
)


def state(db: Connection) -> PullState:
    return PullState(*_STATE.rows(db)[0])


def update_state(db: Connection, **changes: Any) -> None:
    db.execute(update(atlas_state).values(**changes))


def of_kind(db: Connection, *kinds: Kind) -> dict[str, Entity]:
    return _load(db, atlas_entities.c.kind.in_(kinds))


def by_guid(db: Connection, guids: Collection[str]) -> dict[str, Entity]:
    return _load_any(db, "guid", guids)


def by_name(db: Connection, names: Collection[str]) -> dict[str, Entity]:
    return _load_any(db, "name", names)


def pulled_guids(db: Connection) -> list[str]:
    return list(db.scalars(select(atlas_entities.c.guid).where(atlas_entities.c.pulled)))


def types(db: Connection) -> list[str]:
    return list(db.scalars(select(atlas_entities.c.type).distinct()))


def save(db: Connection, entities: Sequence[Entity]) -> None:
    for some in chunks(entities):
        db.execute(delete(atlas_entities).where(atlas_entities.c.guid.in_([entity.guid for entity in some])))
        rows = [{name: getattr(entity, name) for name in _FIELDS} for entity in some]
        db.execute(insert(atlas_entities), [row | {name: row[name] or None for name in _LISTS} for row in rows])


def remove_types(db: Connection, names: Sequence[str]) -> None:
    db.execute(delete(atlas_entities).where(atlas_entities.c.type.in_(names)))


def unreadable(db: Connection) -> list[Unreadable]:
    return [Unreadable(*row) for row in _UNREADABLE.rows(db)]


def replace_unreadable(db: Connection, settled: Sequence[str], found: Sequence[Unreadable]) -> None:
    for guids in chunks([*settled, *(one.guid for one in found)]):
        db.execute(delete(atlas_unreadable).where(atlas_unreadable.c.guid.in_(guids)))
    if found:
        db.execute(insert(atlas_unreadable), [one._asdict() for one in found])


def _load_any(db: Connection, column: str, values: Collection[str]) -> dict[str, Entity]:
    batches = (_load(db, atlas_entities.c[column].in_(some)) for some in chunks(list(values)))
    return {guid: entity for batch in batches for guid, entity in batch.items()}


def _load(db: Connection, condition: ColumnElement[bool]) -> dict[str, Entity]:
    entities = {}
    for row in db.execute(select(*(atlas_entities.c[name] for name in _FIELDS)).where(condition)):
        entity = entities[row[0]] = Entity(*row)
        entity.tags, entity.former_names = tuple(entity.tags or ()), tuple(entity.former_names or ())
        entity.links = tuple(Link(*link) for link in entity.links or ())
        if entity.workings:
            stored = Workings(*entity.workings)
            entity.workings = stored._replace(runs=[Run(*run) for run in stored.runs], undated=tuple(stored.undated))
    return entities
