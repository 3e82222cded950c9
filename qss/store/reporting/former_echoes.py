"""The echoes that had stopped failing when their root cause cleared.

Such an incident leaves its group while it waits to clear, and would then pass for a root cause.
"""

from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, select

from qss.model.decisions import Incident
from qss.store.bulk import upsert
from qss.store.prepared import Prepared
from qss.store.tables import former_echoes, incidents

_GROUPED = Prepared(
    select(incidents.c.id, incidents.c.echo_of).where(
        incidents.c.cleared_at.is_(None), incidents.c.echo_of.is_not(None)
    )
)


def present_roots(db: Connection) -> dict[int, int]:
    """The root of each uncleared echo."""
    return dict(_GROUPED.rows(db))


def note(db: Connection, roots_before: Mapping[int, int], uncleared: Iterable[Incident]) -> None:
    left = (one.id for one in uncleared if one.id in roots_before and one.clearing_since and not one.echo_of)
    upsert(db, former_echoes, [{"incident": id_, "root": roots_before[id_]} for id_ in left])


def roots(db: Connection) -> dict[int, int]:
    return {row.incident: row.root for row in db.execute(select(former_echoes))}
