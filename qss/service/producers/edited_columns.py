"""Notes on a profile which columns' SQL has changed since the last one, so that a monitor looks at them closely."""

from qss.model.columns import column_key
from qss.model.profiles import Profile
from qss.service.core import Service
from qss.store.mesh import definitions
from qss.store.monitors import profiles


def add_edited_columns(service: Service, newest: Profile) -> None:
    with service.reading() as (db, snapshot):
        catalog, key = snapshot.mesh.catalog, (newest.dataset, newest.series)
        for before in profiles.batches_before(db, key, newest.time, 1):
            names = [name for node in catalog.fits(newest.dataset) for name in catalog[node].names]
            histories = definitions.histories(db, names, since=before.profile.received_at).values()
            edited = {
                name for one in histories for change in one.changes if change.kind == "sql" for name in change.columns
            }
            newest.edited = frozenset(name for name in newest.columns if column_key(name) in edited)
