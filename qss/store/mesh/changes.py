"""The log of changes to names and lineage, by which a process brings its mesh up to date."""

import uuid
from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, delete, insert, select

from qss.store.database import Revisions, next_structure
from qss.store.prepared import Prepared
from qss.store.tables import state, structure_changes

MAX_NAMES = 100_000
"""A larger change is not logged, and readers build their mesh anew."""
REVISIONS_KEPT = 1_000_000

_NOTE = Prepared(
    insert(structure_changes).from_select(
        ["revision", "key_before", "key", "names"],
        select(
            state.c.revision + 1,
            state.c.structure_key,
            bindparam("new_key", type_=structure_changes.c.key.type),
            bindparam("changed", type_=structure_changes.c.names.type),
        ),
    )
)
_SINCE = (
    select(structure_changes.c.key_before, structure_changes.c.key, structure_changes.c.names)
    .where(structure_changes.c.revision > bindparam("since"))
    .order_by(structure_changes.c.revision)
)


def note(db: Connection, names: Iterable[str]) -> int:
    """Log that these names' records, or the jobs that write them, have changed. Returns the new revision."""
    key = uuid.uuid4().hex
    if len(changed := list(set(names))) <= MAX_NAMES:
        _NOTE.rows(db, new_key=key, changed=changed)
    return next_structure(db, key)


def names_between(db: Connection, earlier: Revisions, current: Revisions) -> set[str] | None:
    """The names that have changed, or None if the log does not lead all the way, as after a restore."""
    names, reached = set[str](), earlier.structure_key
    if reached != current.structure_key:
        for key_before, key, changed in db.execute(_SINCE, {"since": earlier.structure_revision}).all():
            if key_before != reached:
                return None
            names.update(changed)
            reached = key
    return names if reached == current.structure_key else None


def forget_old(db: Connection, revision: int) -> None:
    db.execute(delete(structure_changes).where(structure_changes.c.revision < revision - REVISIONS_KEPT))
