"""Short ways to read a dataset's history of SQL and schema."""

from datetime import timedelta

from qss.store.mesh.definitions import histories
from tests.world import START


def history(world, name, since=None):
    with world.service.store.read() as db:
        return histories(db, [name], since).get(name)


def changes(world, name, kind="sql"):
    """Each change's hour, and its columns."""
    found = (one for one in history(world, name).changes if one.kind == kind)
    return [((one.time - START) / timedelta(hours=1), " ".join(one.columns)) for one in found]
