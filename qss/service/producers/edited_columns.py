"""Notes on a profile which columns' SQL has changed since the last one, so that a monitor looks at them closely."""

from sqlalchemy import Connection

from qss.catalog.datasets import Catalog
from qss.model.columns import column_key
from qss.model.profiles import Profile
from qss.store.mesh import definitions
from qss.store.monitors import profiles


def add_edited_columns(db: Connection, catalog: Catalog, newest: Profile) -> None:
    if edits := definitions.sql_changes(db, catalog.stored_names(newest.dataset)):
        for before in profiles.batches_before(db, (newest.dataset, newest.series), newest.time, 1):
            edited = {name for one in edits if one.time >= before.profile.received_at for name in one.columns}
            newest.edited = frozenset(name for name in newest.columns if column_key(name) in edited)
