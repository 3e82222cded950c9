"""Notes on each profile how many rows its table's largest input had, so that a monitor can compare the two."""

from collections.abc import Sequence
from datetime import datetime

from qss.model.profiles import BY, WHOLE_TABLE, Profile
from qss.monitors.series import Batch
from qss.scoring.mesh import Mesh
from qss.service.core import Service
from qss.store.mesh import builds
from qss.store.monitors import profiles


def add_input_rows(service: Service, arrivals: Sequence[Profile]) -> None:
    """They are of one series. That input must have been profiled since its last build, or else since the last batch."""
    first, newest = min(one.time for one in arrivals), max(one.time for one in arrivals)
    name, series = arrivals[0].dataset, arrivals[0].series
    with service.reading() as (db, snapshot):
        if not (names := _input_names(snapshot.mesh, name)):
            return
        of_inputs = (some for its in profiles.series_between(db, names, first, newest).values() for some, _ in its)
        alike = (some for some in of_inputs if _is_alike(some[0].profile.series, series))
        if not (largest := max(alike, key=lambda some: some[0].profile.table.get("rows", 0), default=None)):
            return
        since = max((one.profile.time for one in profiles.batches_before(db, (name, series), first, 1)), default=None)
        of_largest = snapshot.mesh.catalog[snapshot.mesh.catalog.node(largest[0].profile.dataset)].names
        built_at = max((one.finished_at for one in builds.newest(db, of_largest).values()), default=None)
    for profile in sorted(arrivals, key=lambda one: one.time):
        batch = _read_for(profile, largest, since if built_at is None or built_at > profile.time else built_at)
        if batch and all(one.metric != "rows" for one in batch.outliers):  # else the input's is the anomaly
            profile.input_rows = batch.profile.table.get("rows")
        since = profile.time


def _input_names(mesh: Mesh, name: str) -> list[str]:
    fits = mesh.catalog.fits(name)
    parents = [one for one in mesh.graph.parents(min(fits)).tolist() if one not in fits] if len(fits) == 1 else []
    return [name for one in parents if not mesh.structure.opted_out[one] for name in mesh.catalog[one].names]


def _is_alike(series: str, other: str) -> bool:
    """A day's column may have another name in the input."""
    return series == other or all(one.startswith(BY) and " for " not in one for one in (series, other))


def _read_for(profile: Profile, batches: Sequence[Batch], since: datetime | None) -> Batch | None:
    if not profile.series.startswith(WHOLE_TABLE):
        return next((one for one in batches if one.profile.time == profile.time), None)
    newer = [one for one in batches if one.profile.time <= profile.time and (not since or since <= one.profile.time)]
    return newer[-1] if newer else None
