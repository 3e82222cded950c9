"""The log of revisions, by which a process brings its mesh up to date."""

import secrets
from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from qss.store.database import Revisions
from qss.store.prepared import Prepared
from qss.store.tables import changes, state

MAX_NAMES = 100_000
"""The names of a larger change are not logged, and readers build their mesh anew."""
REVISIONS_KEPT = 1_000_000

_REVISE = update(state).values(revision=state.c.revision + 1).returning(state.c.revision)
_NEXT_REVISION = Prepared(_REVISE)
_NEXT_STRUCTURE = Prepared(_REVISE.values(structure_revision=state.c.revision + 1, structure_key=bindparam("key")))
_LOG = Prepared(insert(changes).values({column.name: bindparam(column.name) for column in changes.c}))
_FROM = Prepared(
    select(changes.c.key, changes.c.names).where(changes.c.revision >= bindparam("first")).order_by(changes.c.revision)
)


def next_revision(db: Connection) -> int:
    """For new results or builds, which carry the revision themselves."""
    return _logged(db, _NEXT_REVISION.scalars(db)[0], [])


def next_structure(db: Connection, names: Iterable[str] | None = None) -> int:
    """For a change to these names' records, or to the jobs that write them. With None, every mesh is built anew."""
    changed = None if names is None else list(set(names))
    revision = _NEXT_STRUCTURE.scalars(db, key=secrets.token_hex(16))[0]
    return _logged(db, revision, None if len(changed or ()) > MAX_NAMES else changed)


def names_between(db: Connection, earlier: Revisions, current: Revisions) -> set[str] | None:
    """The names that have changed, or None if the log does not lead all the way, as after a restore."""
    if (earlier.revision, earlier.key) == (current.revision, current.key):
        return set()
    rows = _FROM.rows(db, first=earlier.revision)
    is_complete = rows and len(rows) == current.revision - earlier.revision + 1  # an older release logs nothing
    if not is_complete or rows[0][0] != earlier.key or any(names is None for _, names in rows[1:]):
        return None
    return {name for _, names in rows[1:] for name in names}


def forget_old(db: Connection, revision: int) -> None:
    db.execute(delete(changes).where(changes.c.revision < revision - REVISIONS_KEPT))


def _logged(db: Connection, revision: int, names: list[str] | None) -> int:
    _LOG.rows(db, revision=revision, key=secrets.randbits(63), names=names)
    return revision
