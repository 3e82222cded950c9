"""Finds the column that a name in a question means."""

from difflib import get_close_matches

from sqlalchemy import Connection

from qss.model.columns import WHOLE, column_key
from qss.model.errors import NotFound
from qss.model.words import listed
from qss.service.mesh.snapshots import Snapshot
from qss.store.monitors import profiles


def find_column(db: Connection, snapshot: Snapshot, node: int, name: str) -> str:
    """The key of a column that the dataset's sources, column maps, checks or profiles name."""
    mesh, entry = snapshot.mesh, snapshot.mesh.catalog[node]
    known = {*(entry.columns or "").split(","), *mesh.structure.columns.named_in_maps(node)}
    if column_key(name) not in known and not mesh.structure.opted_out[node]:
        known.update(column_key(column) for one in snapshot.assess(db, node).checks for column in one.check.columns)
        newest = profiles.series_between(db, entry.names, snapshot.now, snapshot.now).values()
        batches = (batch for series in newest for some, _ in series for batch in some)
        known.update(
            column_key(column) for one in batches for column in (*one.profile.columns, *(one.profile.schema or ()))
        )
    if column_key(name) in (known := known - {"", WHOLE}):
        return column_key(name)
    if not known:
        raise NotFound(
            f"no column of {entry.id} is known, so {name!r} cannot be followed; `qss profile` would list them"
        )
    nearest = get_close_matches(name.casefold(), known)
    hint = f"nearest: {', '.join(nearest)}" if nearest else f"it has {listed(sorted(known))}"
    raise NotFound(f"{entry.id} has no known column {name!r}; {hint}")
