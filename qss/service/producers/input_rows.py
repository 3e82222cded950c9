"""Notes on each profile how many rows its table's largest input had, so that a monitor can compare the two."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection

from qss.lineage.builds import ALWAYS_RUNNING, EVER, NEVER
from qss.model.profiles import BY, WHOLE_TABLE, Profile
from qss.model.records import Build
from qss.scoring.mesh import Mesh
from qss.store.mesh import builds
from qss.store.monitors import profiles


def add_input_rows(db: Connection, mesh: Mesh, arrivals: Sequence[Profile]) -> None:
    """They are of one series."""
    first, newest = min(one.time for one in arrivals), max(one.time for one in arrivals)
    name, series = arrivals[0].dataset, arrivals[0].series
    if not (names := _input_names(mesh, name)):
        return
    of_inputs = (some for its in profiles.series_between(db, names, first, newest).values() for some, _ in its)
    alike = (some for some in of_inputs if _is_alike(some[0].profile.series, series))
    if not (largest := max(alike, key=lambda some: some[0].profile.table.get("rows", 0), default=None)):
        return
    last_at = max((one.profile.time for one in profiles.batches_before(db, (name, series), first, 1)), default=None)
    own_build, input_build = (_last_build(db, mesh, one) for one in (name, largest[0].profile.dataset))
    for profile in sorted(arrivals, key=lambda one: one.time):
        if series.startswith(WHOLE_TABLE):
            since = _comparable_since(profile.time, last_at, own_build, input_build)
            read = [one for one in largest if since <= one.profile.time <= profile.time]
        else:
            read = [one for one in largest if one.profile.time == profile.time]
        if read and all(one.metric != "rows" for one in read[-1].outliers):  # else the input's is the anomaly
            profile.input_rows = read[-1].profile.table.get("rows")
        last_at = profile.time


def _input_names(mesh: Mesh, name: str) -> list[str]:
    fits = mesh.catalog.fits(name)
    parents = [one for one in mesh.graph.parents(min(fits)).tolist() if one not in fits] if len(fits) == 1 else []
    return [name for one in parents if not mesh.structure.opted_out[one] for name in mesh.catalog[one].names]


def _last_build(db: Connection, mesh: Mesh, name: str) -> Build | None:
    newest = builds.newest(db, mesh.catalog.stored_names(name))
    return max(newest.values(), key=lambda one: one.finished_at, default=None)


def _is_alike(series: str, other: str) -> bool:
    """A day's column may have another name in the input."""
    return series == other or all(one.startswith(BY) and " for " not in one for one in (series, other))


def _comparable_since(time: datetime, last_at: datetime | None, own: Build | None, of_input: Build | None) -> datetime:
    """From when the input's profiles show the rows that a table, profiled at `time`, was built from."""
    if of_input and of_input.finished_at <= time:
        is_behind = own and own.kind not in ALWAYS_RUNNING and own.finished_at < of_input.started_at
        return NEVER if is_behind else of_input.finished_at
    # A profile that came just after the table's last one is of that run.
    return last_at + (time - last_at) / 2 if last_at else EVER
