"""The latest time at which each table was renamed to each other name."""

from collections.abc import Iterable, Sequence
from itertools import starmap

from sqlalchemy import Connection, bindparam, delete, select

from qss.catalog.names import stem
from qss.model.sources.intake import Rename
from qss.store.bulk import chunks, upsert
from qss.store.prepared import Prepared
from qss.store.tables import renames

_ALL = select(*(renames.c[name] for name in Rename._fields))
_ANY = Prepared(_ALL.limit(1))
_OF = _ALL.where(renames.c.stem.in_(bindparam("stems", expanding=True)))


def save(db: Connection, arrivals: list[Rename]) -> None:
    every = sorted([*like(db, [one.old for one in arrivals]), *arrivals])
    upsert(db, renames, [*{one[1:]: one._asdict() | {"stem": stem(one.old)} for one in every}.values()])


def forget(db: Connection, names: Sequence[str]) -> None:
    """Forget the renames from and to these names, which have become other models'."""
    for some in chunks(names):
        db.execute(delete(renames).where(renames.c.old.in_(some) | renames.c.new.in_(some)))


def like(db: Connection, names: Iterable[str]) -> list[Rename]:
    """The renames whose old name may mean the same table as one of these names."""
    stems = [*set(map(stem, names))] if _ANY.rows(db) else []
    return [rename for some in chunks(stems) for rename in starmap(Rename, db.execute(_OF, {"stems": some}))]
