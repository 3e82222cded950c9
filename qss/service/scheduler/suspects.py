"""Which datasets are suspect: an incident's likely causes, and what a mended fault has left until it is rebuilt."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from itertools import chain

from sqlalchemy import Connection

from qss.causes.exposure import built_meanwhile
from qss.checks.quality import judged_outlier
from qss.model.causes import Suspected
from qss.model.decisions import Incident
from qss.monitors.series import EndedOutlier
from qss.scoring.mesh import Mesh
from qss.service.mesh.bad_records import setting_aside
from qss.service.mesh.snapshots import Snapshot
from qss.store.mesh import results
from qss.store.mesh.changes import next_revision
from qss.store.monitors import untraced_anomalies
from qss.store.outcomes import suspicions

_LONGEST_WAIT = timedelta(days=35)
"""For a rebuild, after the fault is mended. A monthly job has run by then."""

_ByNode = Iterator[tuple[int, Suspected]]


class Suspects:
    """One scoring run's changes to the stored suspicions."""

    def __init__(
        self, db: Connection, snapshot: Snapshot, incidents: Sequence[Incident], work_seen: int | None
    ) -> None:
        """`work_seen` is how far the last run had got, if that is known."""
        mesh, stored, self._ended = snapshot.mesh, suspicions.standing(db), untraced_anomalies.waiting(db)
        failing = [one for one in incidents if not (one.clearing_since or one.cleared_at)]
        wanted = defaultdict(set)
        for node, reason in chain(
            _of_causes(mesh, failing),
            _left_behind(db, snapshot, stored, failing, work_seen),
            *(_traced(db, snapshot, fault) for fault in _of_anomalies(mesh, self._ended.values())),
        ):
            wanted[min(mesh.catalog[node].names)].add(reason)
        changed = (name for name in {*wanted, *stored} if wanted[name] != set(stored.get(name, ())))
        self._changed = {name: sorted(wanted[name], key=repr) for name in changed}

    def record(self, db: Connection) -> None:
        """It needs the write lock."""
        untraced_anomalies.remove(db, [*self._ended])
        if self._changed:
            suspicions.save(db, self._changed, next_revision(db))


def _of_causes(mesh: Mesh, failing: Sequence[Incident]) -> _ByNode:
    """A failure on the incident's own dataset is handed on by the scores."""
    for incident in failing:
        for cause in incident.likely_causes or ():
            if cause.is_suspected and cause.dataset != incident.dataset:
                columns = tuple(cause.columns)
                reason = Suspected(
                    columns, cause.dataset, columns, cause.certainty, incident.id, incident.dataset, cause.since
                )
                yield from ((node, reason) for node in mesh.catalog.with_ids([cause.dataset]).tolist())


def _left_behind(
    db: Connection,
    snapshot: Snapshot,
    stored: Mapping[str, list[Suspected]],
    failing: Sequence[Incident],
    work_seen: int | None,
) -> _ByNode:
    """The tables that were built from a likely cause or an anomaly before it was mended, and not since."""
    mesh, now, still_failing = snapshot.mesh, snapshot.now.timestamp(), {one.id for one in failing}
    by_fault: dict[Suspected, dict[int, Suspected]] = defaultdict(dict)
    for name, reasons in stored.items():
        for one in reasons:
            is_over = one.incident not in still_failing and one.certainty == "likely"
            if is_over and (node := mesh.catalog.node_of(name)) is not None:
                by_fault[one._replace(columns=())][node] = one
    for fault, known in by_fault.items():
        if fault.until is None:  # its incident has only just stopped failing
            if not _was_dismissed(db, mesh, fault):
                yield from _traced(db, snapshot, fault._replace(until=now))
        elif now - fault.until < _LONGEST_WAIT.total_seconds():
            is_same = work_seen is not None and snapshot.changed_at[list(known)].max() <= work_seen
            yield from known.items() if is_same else _traced(db, snapshot, fault)


def _was_dismissed(db: Connection, mesh: Mesh, fault: Suspected) -> bool:
    """Whether its incident has stopped failing because somebody said that the failure does not count."""
    nodes = mesh.catalog.fits(fault.seen_on)
    retired = results.retirements_by_name(db, mesh.catalog.stored_names(fault.seen_on))
    is_retired = any(one.time.timestamp() > fault.since for some in retired.values() for one in some)
    return is_retired or any(mesh.qualities[node].overridden or mesh.structure.opted_out[node] for node in nodes)


def _traced(db: Connection, snapshot: Snapshot, fault: Suspected) -> _ByNode:
    causes = snapshot.mesh.catalog.fits(fault.cause)
    if snapshot.knows_builds and len(causes) == 1:
        with setting_aside(f"what was built from {fault.cause}"):
            left = built_meanwhile(snapshot.mesh, min(causes), fault, snapshot.tracer(db).builds_of)
            yield from ((node, fault._replace(columns=columns)) for node, columns in left.items())


def _of_anomalies(mesh: Mesh, ended: Iterable[EndedOutlier]) -> Iterator[Suspected]:
    """A mended fault for each dataset and period. What a gating anomaly has left is blocked instead."""
    columns = defaultdict(set)
    for one in ended:
        node = mesh.catalog.node_of(one.dataset)
        if node is not None and one.outlier.metric != "duration" and not mesh.structure.opted_out[node]:
            judged = judged_outlier(mesh.catalog, node, one.outlier, one.series, one.time, mesh.policy)
            if any(not current.blocks for current in judged):
                columns[node, one.passed_at.timestamp(), one.mended_at.timestamp()].add(one.outlier.column or "")
    for (node, since, until), names in columns.items():
        name, its_columns = mesh.catalog[node].id, () if "" in names else tuple(sorted(names))
        yield Suspected((), name, its_columns, "likely", None, name, since, until)
