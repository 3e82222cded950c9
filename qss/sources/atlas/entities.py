"""Atlas entities: from its API, from its export zips, and from JSON files."""

import re
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from sys import intern
from typing import Any

from ge_actions.gx_checks import section
from qss.model.errors import InvalidInput, TooLarge
from qss.model.limits import MAX_EDGES_OF_A_RUN
from qss.model.sources.entities import Entity, Kind, Link
from qss.model.sources.intake import Records
from qss.model.validation import checked_name
from qss.sources.atlas.processes import is_part, owner_of, partitioned_tables, read_queries, read_workings
from qss.sources.atlas.results import read_atlas_result
from qss.sources.atlas.types import Types
from qss.sources.context import Context
from qss.sources.syntax import storable

Json = Mapping[str, Any]

SCORE_KEYS = ("cqs", "upstream_score", "trust_score", "status", "top_risk")
HIDDEN_GUID = "-1"
"""What search shows in place of an entity that our user may not read."""

_TEMPORARY_GUID = re.compile(r"-\d+")
_LAST_MILLISECOND = 2**47


def is_atlas(document: Any) -> bool:
    if not isinstance(document, Mapping):
        return False
    return "entity" in document or "entities" in document or {"typeName", "attributes"} <= document.keys()


def entities_in(document: Json) -> Iterator[Any]:
    """Yield the entities in an API reply, a member of an export, or a hook's message."""
    if "typeName" in document:
        yield document
    for inner in (document.get("entity"), document.get("entities")):
        if isinstance(inner, Mapping):
            yield from entities_in(inner) if is_atlas(inner) else [inner]
        elif inner is not None:
            yield from inner if isinstance(inner, list) else [inner]
    yield from section(document, "referredEntities").values()


def read_atlas(documents: Iterable[tuple[str, Json]], types: Types, context: Context, records: Records) -> None:
    """Add the entities and results in Atlas documents to `records`. Each document comes with its place, for errors."""
    processes = []
    partitioned: dict[str, str] = {}
    for place, document in documents:
        # A hook refers to the entities of its own message by temporary guids, which mean nothing outside it.
        found = list(entities_in(document))
        try:
            local = {raw["guid"]: _name(raw) for raw in found if _is_temporary(_mapping(raw).get("guid"))}
            here = partitioned_tables(found)
            partitioned |= {guid: name for guid, name in here.items() if not _is_temporary(guid)}
            parts, its_processes = defaultdict(list), []
            for part in filter(is_part, found):
                parts[owner_of(part)].append(part)
            for raw in found:
                kind = types.kind_of(raw)
                if kind == "result" and raw.get("status") != "DELETED":
                    _read_result(raw, place, context, records)
                elif kind in ("dataset", "process"):
                    records.entities.append(entity := read_entity(raw, kind, types, local))
                    if kind == "process":
                        _check_size(entity)
                        its_processes.append((entity, raw))
            # Of a process that is listed twice, the newest is stored, so the parts are read for that one alone.
            for entity, raw in sorted(its_processes, key=lambda pair: pair[0].updated_at)[::-1]:
                processes.append((entity, raw, parts.pop(str(raw.get("guid")), []), here))
        except InvalidInput as error:
            raise type(error)(f"{place.rstrip('.: ') or 'top level'}: {error}") from None
    # Last, since an export can hold a table after the process that writes it.
    for entity, raw, its_parts, here in processes:
        entity.workings = read_workings(raw, its_parts, context.reserve, ChainMap(here, partitioned))
        entity.queries = read_queries(raw, its_parts)


def _check_size(process: Entity) -> None:
    inputs = sum(link.side == "inputs" for link in process.links)
    if inputs * (len(process.links) - inputs) > MAX_EDGES_OF_A_RUN:
        raise TooLarge(f"the process {process.guid[:100]} has more than {MAX_EDGES_OF_A_RUN:,} inputs times outputs")


def _read_result(raw: Json, place: str, context: Context, records: Records) -> None:
    faults: list[str] = []
    try:
        records.results.append(read_atlas_result(raw, context, faults))
    except InvalidInput as error:
        faults.append(str(error))
    records.errors += [f"{place.rstrip('.: ') or 'top level'}: {fault}" for fault in faults]


def read_entity(raw: Json, kind: Kind, types: Types, local: Mapping[str, str | None] = {}) -> Entity:
    """Read a whole Atlas entity, or a header from a search."""
    attributes, guid = section(raw, "attributes"), _text(raw.get("guid"))
    name = attributes.get("dataset_id") if kind == "suite" else _name(raw)
    type_name = _text(raw["typeName"]) or ""
    if guid is None or _is_temporary(guid):
        guid = f"{type_name}:{_text(name)}"
    try:
        # A process's name can be its whole query, and we do not use it.
        name = guid if kind == "process" else checked_name(_text(name) or "")
    except ValueError as error:
        raise InvalidInput(f"the name of the {type_name} {guid[:100]} {error}") from None
    sides = {"process": ("inputs", "outputs"), "suite": ("dataset",)}.get(kind, ())
    return Entity(
        guid=guid,
        kind=kind,
        type=intern(type_name),
        name=name,
        deleted=raw.get("status") == "DELETED",
        created_at=_milliseconds(raw.get("createTime") or attributes.get("__timestamp")),
        updated_at=updated_at(raw),
        owner=_text(attributes.get("owner")) if kind == "dataset" else None,
        tags=_direct_tags(raw) if kind == "dataset" else (),
        links=tuple(link for side in sides for link in _links(raw, side, types, local)),
        scores=_scores(raw) if kind == "dataset" else None,
    )


def updated_at(raw: Json) -> int:
    return _milliseconds(raw.get("updateTime") or section(raw, "attributes").get("__modificationTimestamp"))


def references(raw: Json, where: str, side: str) -> list[Json]:
    """The entities that one attribute refers to, without the nulls that Atlas 2.3+ lists for damaged links."""
    found = section(raw, where).get(side) or []
    return [_mapping(one) for one in (found if isinstance(found, list) else [found]) if one is not None]


def _links(raw: Json, side: str, types: Types, local: Mapping[str, str | None]) -> list[Link]:
    # `attributes` has the names, but lists removed links unmarked. Only old exports lack the other list.
    plain = references(raw, "attributes", side)
    names = {str(reference.get("guid")): _name(reference) for reference in plain}
    links = []
    for reference in references(raw, "relationshipAttributes", side) or plain:
        if types.is_ignored(_text(reference.get("typeName")) or ""):
            continue
        guid = _text(reference.get("guid"))
        name = _name(reference) or (guid and local.get(guid, names.get(guid)))
        guid = "" if guid is None or _is_temporary(guid) else intern(guid)
        if not (guid or name):
            raise InvalidInput(f"one of the {side} of {_name(raw)} has neither a guid nor a qualifiedName")
        active = reference.get("relationshipStatus") != "DELETED"
        relationship = None if active else _text(reference.get("relationshipGuid"))
        target_deleted = reference.get("entityStatus") == "DELETED"
        links.append(Link(side, guid, intern(name) if name else None, active, target_deleted, relationship))
    # One end can be listed as both deleted and active: the active one counts.
    live = {link.guid for link in links if link.active and link.guid}
    return sorted({link for link in links if link.active or link.guid not in live}, key=repr)


def _direct_tags(raw: Json) -> tuple[str, ...]:
    """The entity's own classifications, without inherited ones: a table is not critical because its source is."""
    listed = raw.get("classifications")
    tags = [_mapping(tag) for tag in listed] if isinstance(listed, list) else []
    direct = [tag for tag in tags if tag.get("entityGuid") in (None, raw.get("guid"))]
    return tuple(sorted({name for tag in direct if (name := _text(tag.get("typeName")))}))


def _scores(raw: Json) -> dict[str, Any]:
    whole, header = section(section(raw, "businessAttributes"), "qss"), section(raw, "attributes")
    values = {key: whole.get(key, header.get(f"qss.{key}")) for key in SCORE_KEYS}
    return {key: value for key, value in values.items() if isinstance(value, str | int | float)}


def _name(raw: Json) -> str | None:
    holders = (section(raw, "attributes"), section(raw, "uniqueAttributes"), raw)
    return next((name for holder in holders if (name := _text(holder.get("qualifiedName")))), None)


def _text(value: object) -> str | None:
    """The value as text that the store can hold, or None if it is blank or not a string."""
    if not isinstance(value, str) or not value.strip():
        return None
    return storable(value.strip())


def _mapping(value: object) -> Json:
    if not isinstance(value, Mapping):
        raise InvalidInput("expected an Atlas entity or a reference to one, which is an object")
    return value


def _milliseconds(value: object) -> int:
    return value if type(value) is int and 0 < value < _LAST_MILLISECOND else 0


def _is_temporary(guid: object) -> bool:
    return isinstance(guid, str) and _TEMPORARY_GUID.fullmatch(guid) is not None
