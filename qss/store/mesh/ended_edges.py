"""What jobs no longer read."""

from collections.abc import Sequence
from datetime import datetime
from itertools import starmap

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from qss.model.edges import EndedEdge
from qss.store.prepared import Prepared, among
from qss.store.tables import former_feeds

_ENDS = [former_feeds.c[name] for name in ("upstream", "downstream", "columns")]
_LAST_RUN = func.max(func.coalesce(former_feeds.c.last_run_at, former_feeds.c.until))
_EVERY = select(*_ENDS, func.max(former_feeds.c.until), former_feeds.c.was_all, _LAST_RUN).group_by(
    *_ENDS, former_feeds.c.was_all
)
_INTO = Prepared(_EVERY.where(among(former_feeds.c.downstream, "names")))


def add(db: Connection, new: Sequence[EndedEdge]) -> None:
    db.execute(insert(former_feeds), [feed._asdict() for feed in new])


def every(db: Connection) -> list[EndedEdge]:
    return list(starmap(EndedEdge, db.execute(_EVERY)))


def into(db: Connection, names: Sequence[str]) -> list[EndedEdge]:
    return list(starmap(EndedEdge, _INTO.rows(db, names=names)))


def remove(db: Connection, some: Sequence[EndedEdge]) -> None:
    """Remove all that is stored between the ends of each of these."""
    if rows := [{"up": edge.upstream, "down": edge.downstream} for edge in some]:
        db.execute(delete(former_feeds).where(_ENDS[0] == bindparam("up"), _ENDS[1] == bindparam("down")), rows)


def forget(db: Connection, before: datetime) -> set[str]:
    """Returns the names at the ends of the edges that went."""
    gone = db.execute(delete(former_feeds).where(former_feeds.c.until < before).returning(*_ENDS[:2]))
    return {name for ends in gone for name in ends}
