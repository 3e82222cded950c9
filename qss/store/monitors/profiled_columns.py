"""What tells which columns the profiles of a dataset have."""

from collections.abc import Sequence

from sqlalchemy import Connection, Text, cast, select

from qss.store.prepared import Prepared, among
from qss.store.tables import monitors

Stamp = tuple[str, str, str]
"""A dataset's name, and two times that change when one of its series gets a newer batch."""

_TIMES = [cast(monitors.c[name], Text) for name in ("time", "received_at")]  # as text, since they are only compared
_STAMPS = Prepared(select(monitors.c.dataset, *_TIMES))
_HISTORIES = Prepared(
    select(monitors.c.dataset, monitors.c.history)
    .where(among(monitors.c.dataset, "names"))
    .order_by(monitors.c.time, monitors.c.series)
)


def stamps(db: Connection) -> set[Stamp]:
    return set(map(tuple, _STAMPS.rows(db)))


def histories(db: Connection, names: Sequence[str]) -> list[tuple[str, bytes]]:
    """The packed history of each series of these names. The one with the newest batch is last."""
    return _HISTORIES.rows(db, names=names) if names else []
