"""Which datasets' SQL or schema may have changed lately."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, bindparam, func, select

from qss.store.prepared import Prepared, among
from qss.store.tables import definitions

_SINCE = Prepared(
    select(definitions.c.dataset)
    .where(among(definitions.c.dataset, "names"))
    .group_by(definitions.c.dataset, definitions.c.kind, definitions.c.writer)
    .having(func.count() > 1, func.max(definitions.c.first_at) >= bindparam("since"))
)


def names_since(db: Connection, names: Sequence[str], since: datetime) -> set[str]:
    return set(_SINCE.scalars(db, names=names, since=since))
