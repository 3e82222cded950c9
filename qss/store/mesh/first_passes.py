"""When each of a dataset's checks first passed."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, select

from qss.checks.first_passes import FirstPasses
from qss.store.bulk import upsert
from qss.store.prepared import Prepared, among
from qss.store.tables import first_passes

_OF = Prepared(select(first_passes).where(among(first_passes.c.name, "names")))


def of(db: Connection, names: Sequence[str]) -> dict[str, FirstPasses]:
    return dict(_OF.rows(db, names=names)) if names else {}


def save(db: Connection, by_name: Mapping[str, FirstPasses]) -> None:
    upsert(db, first_passes, [{"name": name, "checks": checks} for name, checks in by_name.items()])
