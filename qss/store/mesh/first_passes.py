"""When each of a dataset's checks first passed."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, bindparam, select

from qss.checks.first_passes import FirstPasses
from qss.store.bulk import chunks, upsert
from qss.store.tables import first_passes

_OF = select(first_passes).where(first_passes.c.name.in_(bindparam("names", expanding=True)))


def of(db: Connection, names: Sequence[str]) -> dict[str, FirstPasses]:
    return {name: checks for some in chunks(names) for name, checks in db.execute(_OF, {"names": some})}


def save(db: Connection, by_name: Mapping[str, FirstPasses]) -> None:
    upsert(db, first_passes, [{"name": name, "checks": checks} for name, checks in by_name.items()])
