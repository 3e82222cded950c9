"""The datasets that incidents have made suspect. A row outlasts its reasons, so that every mesh hears of their end."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, select

from qss.model.causes import Suspected
from qss.store.bulk import upsert
from qss.store.prepared import Prepared, among
from qss.store.tables import suspicions

_STANDING = select(suspicions.c.dataset, suspicions.c.reasons).where(suspicions.c.reasons.is_not(None))
_ALL = Prepared(_STANDING)
_OF = Prepared(_STANDING.where(among(suspicions.c.dataset, "names")))
_NAMES_SINCE = Prepared(select(suspicions.c.dataset).where(suspicions.c.revision > bindparam("since")))


def standing(db: Connection, names: Sequence[str] | None = None) -> dict[str, list[Suspected]]:
    """Of these names, or of all."""
    rows = _ALL.rows(db) if names is None else _OF.rows(db, names=names)
    return {name: list(map(_suspected, reasons)) for name, reasons in rows}


def save(db: Connection, changed: Mapping[str, Sequence[Suspected]], revision: int) -> None:
    rows = [{"dataset": name, "reasons": reasons or None, "revision": revision} for name, reasons in changed.items()]
    upsert(db, suspicions, rows)


def names_changed_since(db: Connection, revision: int) -> list[str]:
    return _NAMES_SINCE.scalars(db, since=revision)


def _suspected(stored: Sequence[Any]) -> Suspected:
    one = Suspected(*stored)
    return one._replace(columns=tuple(one.columns), cause_columns=tuple(one.cause_columns))
