"""Which datasets the incidents' likely causes make suspect, while they fail and until what they fed is rebuilt."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta

from sqlalchemy import Connection

from qss.causes.exposure import built_meanwhile
from qss.model.causes import Suspected
from qss.model.decisions import Incident
from qss.scoring.mesh import Mesh
from qss.service.mesh.bad_records import setting_aside
from qss.service.mesh.snapshots import Snapshot
from qss.store.mesh.changes import next_revision
from qss.store.outcomes import suspicions

_LONGEST_WAIT = timedelta(days=35)
"""For a rebuild, after the fault is mended. A monthly job has run by then."""

_ByNode = Iterator[tuple[int, Suspected]]


def changed_suspicions(
    db: Connection, snapshot: Snapshot, incidents: Sequence[Incident], work_seen: int | None
) -> dict[str, list[Suspected]]:
    """The rows to store. `work_seen` is how far the last run had got, if that is known."""
    mesh, stored = snapshot.mesh, suspicions.standing(db)
    failing = [one for one in incidents if not (one.clearing_since or one.cleared_at)]
    wanted = defaultdict(list)
    for node, reason in (*_of_causes(mesh, failing), *_left_behind(db, snapshot, stored, failing, work_seen)):
        wanted[min(mesh.catalog[node].names)].append(reason)
    return {
        name: sorted(wanted[name], key=repr)
        for name in {*wanted, *stored}
        if {*wanted[name]} != {*stored.get(name, ())}
    }


def record(db: Connection, changed: Mapping[str, Sequence[Suspected]]) -> None:
    """It needs the write lock."""
    if changed:
        suspicions.save(db, changed, next_revision(db))


def _of_causes(mesh: Mesh, failing: Sequence[Incident]) -> _ByNode:
    """A failure on the incident's own dataset is handed on by the scores."""
    for incident in failing:
        for cause in incident.likely_causes or ():
            if cause.is_suspected and cause.dataset != incident.dataset:
                columns, about = tuple(cause.columns), (cause.certainty, incident.id, incident.dataset)
                for node in mesh.catalog.with_ids([cause.dataset]).tolist():
                    yield node, Suspected(columns, cause.dataset, columns, *about, cause.since)


def _left_behind(
    db: Connection,
    snapshot: Snapshot,
    stored: Mapping[str, list[Suspected]],
    failing: Sequence[Incident],
    work_seen: int | None,
) -> _ByNode:
    """The tables that were built from a likely cause before its incident's checks passed again, and not since."""
    mesh, now, still_failing = snapshot.mesh, snapshot.now, {one.id for one in failing}
    by_fault: dict[Suspected, dict[int, Suspected]] = defaultdict(dict)
    for name, reasons in stored.items():
        for one in reasons:
            is_over = one.incident not in still_failing and one.certainty == "likely"
            if is_over and (node := mesh.catalog.node_of(name)) is not None:
                by_fault[one._replace(columns=())][node] = one
    for fault, known in by_fault.items():
        if fault.until is None:
            is_accepted = any(mesh.qualities[node].overridden for node in mesh.catalog.fits(fault.seen_on))
            yield from () if is_accepted else _traced(db, snapshot, fault._replace(until=now.timestamp()))
        elif now.timestamp() - fault.until < _LONGEST_WAIT.total_seconds():
            is_same = work_seen is not None and snapshot.changed_at[list(known)].max() <= work_seen
            yield from known.items() if is_same else _traced(db, snapshot, fault)


def _traced(db: Connection, snapshot: Snapshot, fault: Suspected) -> _ByNode:
    with setting_aside(f"what was built from {fault.cause}"):
        for cause in snapshot.mesh.catalog.with_ids([fault.cause]).tolist() if snapshot.knows_builds else ():
            left = built_meanwhile(snapshot.mesh, cause, fault, snapshot.tracer(db).builds_of)
            yield from ((node, fault._replace(columns=columns)) for node, columns in left.items())
