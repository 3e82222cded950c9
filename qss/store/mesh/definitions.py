"""The versions of each dataset's SQL and schema, and the outlines of its queries."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from pydantic_core import from_json, to_json
from sqlalchemy import Connection, bindparam, delete, exists, func, select

from qss.lineage.definitions.history import history_of
from qss.model.definitions import Copied, Definition, DefinitionChange, DefinitionHistory, Outline, Outlines, Version
from qss.store.bulk import upsert
from qss.store.prepared import Prepared, among
from qss.store.tables import definitions, outlines

IS_IN_USE = exists().where(definitions.c.dataset == outlines.c.dataset, definitions.c.digest == outlines.c.digest)
"""The SQL condition that a version refers to an outline."""

_VERSIONS = Prepared(
    select(*(definitions.c[name] for name in Version._fields))
    .where(among(definitions.c.dataset, "names"))
    .order_by(definitions.c.first_at)
)
_CHANGED_SINCE = Prepared(
    select(definitions.c.dataset)
    .where(among(definitions.c.dataset, "names"))
    .group_by(definitions.c.dataset, definitions.c.kind, definitions.c.writer)
    .having(func.count() > 1, func.max(definitions.c.first_at) >= bindparam("since"))
)
_NAMED = among(outlines.c.dataset, "names")
_OUTLINES = Prepared(
    select(outlines.c.dataset, outlines.c.digest, outlines.c.outline).where(_NAMED).order_by(outlines.c.stored_at)
)
_OUTLINED = Prepared(select(outlines.c.dataset, outlines.c.digest).where(_NAMED))
_ALIASES = Prepared(select(outlines.c.dataset, outlines.c.aliases).where(outlines.c.aliases.is_not(None)))
_REMOVE = Prepared(delete(definitions).where(*(key == bindparam(key.name) for key in definitions.primary_key)))
_REMOVE_OUTLINE = Prepared(
    delete(outlines).where(*(key == bindparam(key.name) for key in outlines.primary_key), ~IS_IN_USE)
)


def histories(db: Connection, names: Collection[str], since: datetime | None = None) -> dict[str, DefinitionHistory]:
    """The history of each of these names that has one, with its changes at or after `since`."""
    stored: dict[str, dict[str | None, str]] = defaultdict(dict)
    for name, digest, outline in _OUTLINES.rows(db, names=list(names)):
        stored[name][digest] = outline
    versions = versions_of(db, list(names))
    found = {name: history_of(own, partial(_outline_of, stored[name]), since) for name, own in versions.items()}
    for name in stored.keys() - found.keys():  # a dbt model of which no build is known
        found[name] = DefinitionHistory({}, [], _outline([*stored[name].values()][-1]).copies)
    return found


def sql_changes(db: Connection, names: Sequence[str], since: datetime | None = None) -> list[DefinitionChange]:
    return [one for history in histories(db, names, since).values() for one in history.changes if one.kind == "sql"]


def names_changed(db: Connection, names: Sequence[str], since: datetime) -> set[str]:
    """Those of these names whose SQL or schema may have changed since then."""
    return set(_CHANGED_SINCE.scalars(db, names=names, since=since))


def versions_of(db: Connection, names: Sequence[str]) -> dict[str, list[Version]]:
    """Each name's versions, oldest first."""
    by_name = defaultdict(list)
    for name, kind, writer, first_at, last_at, fields in _VERSIONS.rows(db, names=names):
        definition = Definition(*fields)
        if definition.copies:
            definition = definition._replace(copies=_copies(definition.copies))
        by_name[name].append(Version(name, kind, writer, first_at, last_at, definition))
    return by_name


def save(db: Connection, changed: Iterable[Version], removed: Iterable[Version]) -> None:
    """Store versions, and remove others with the outlines that only they used."""
    gone = [*map(_row, removed)]
    _REMOVE.run_each(db, gone)
    upsert(db, definitions, [*map(_row, changed)])
    _REMOVE_OUTLINE.run_each(db, gone)


def outlined(db: Connection, names: Sequence[str]) -> set[tuple[str, str]]:
    """The dataset and digest of each outline that these names have."""
    return {(name, digest) for name, digest in _OUTLINED.rows(db, names=names)}


def save_outlines(db: Connection, new: Outlines, time: datetime) -> None:
    rows = [
        {"dataset": name, "digest": digest, "stored_at": time, "aliases": ",".join(one.aliases) or None}
        | {"outline": to_json((one.rows, one.columns, one.copies)).decode()}
        for (name, digest), one in new.items()
    ]
    upsert(db, outlines, rows)


def aliases(db: Connection) -> set[tuple[str, str]]:
    """Each name whose outlines have `aliases`, with those joined by commas."""
    return {(name, joined) for name, joined in _ALIASES.rows(db)}


def _row(version: Version) -> dict[str, Any]:
    return version._asdict() | {"digest": version.definition.digest}


def _outline_of(stored: Mapping[str | None, str], definition: Definition) -> Outline:
    return _outline(stored[definition.digest]) if definition.holds_query and definition.digest in stored else Outline()


def _outline(text: str) -> Outline:
    rows, columns, copies = from_json(text)
    return Outline(rows, columns, _copies(copies))


def _copies(stored: Mapping[str, Any]) -> dict[str, Copied]:
    return {column: Copied(*fields) for column, fields in stored.items()}
