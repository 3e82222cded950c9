"""An incident's recovery: its plan of rebuilds, and forgetting the failures that have left nothing behind."""

from collections.abc import Callable
from datetime import datetime, timedelta

from sqlalchemy import Connection

from qss.documents.stewardship import Recovery, RecoveryQuery
from qss.incidents.lifecycle import node_of
from qss.incidents.recovery import rebuild_plan
from qss.model.decisions import Incident
from qss.model.words import count
from qss.scoring.mesh import Mesh
from qss.service.core import Service
from qss.service.intake.lineage_history import forget_old
from qss.service.mesh.snapshots import Snapshot
from qss.service.mesh.tracer import GroupTracer
from qss.service.stewards.incidents import find_incident, summaries
from qss.store.mesh import results, unsettled
from qss.store.mesh.changes import next_revision
from qss.store.monitors import profiles
from qss.store.outcomes import incidents

LATE_BUILDS = timedelta(days=1)
"""How long after a failure has cleared the news of a build can still show that something was exposed to it."""

_UNSEEN = (
    "Rebuilds cannot be seen for {datasets} within its reach, because nothing reports their builds. Nothing holds "
    "them once the checks pass, even if they still have the bad rows: rebuild them yourself."
)


def recovery(service: Service, query: RecoveryQuery) -> Recovery:
    with service.reading() as (db, snapshot):
        mesh, tracer = snapshot.mesh, GroupTracer(db, snapshot.mesh)
        incident = find_incident(db, mesh, query.id)
        group = incidents.group(db, incident.id)
        causes = [node for one in group if (node := node_of(mesh, one)) is not None]
        traces = {cause: tracer.trace(cause) for cause in causes} if snapshot.knows_builds else {}
        reach = {node for trace in traces.values() for node in trace.downstream.tolist()}
        unknown = len(reach - tracer.tables_among(reach))
    (summary,) = summaries(mesh, [incident], group)
    unknown = unknown if snapshot.knows_builds else summary.reach
    rebuilds = rebuild_plan(mesh, traces, incident)
    return Recovery.of(
        rebuilds[query.window],
        len(rebuilds),
        query.offset,
        incident=incident.id,
        dataset=incident.dataset,
        state=summary.state,
        remaining=sum(one.state != "rebuilt" for one in rebuilds),
        unknown=unknown,
        warning=_UNSEEN.format(datasets=count(unknown, "dataset")) if unknown else None,
    )


def exposure_check(db: Connection, snapshot: Snapshot) -> Callable[[int], set[int]]:
    """Finds the datasets that still hold a dataset's bad data."""
    tracer = snapshot.tracer(db)

    def exposed(node: int) -> set[int]:
        if (known := snapshot.contamination.by_cause.get(node)) and known.tables is not None:
            return known.tables
        return tracer.trace(node).exposed if snapshot.knows_builds else set()

    return exposed


def past_failures(db: Connection, mesh: Mesh, uncleared: list[Incident], now: datetime) -> list[str]:
    """The names whose old failures have left no bad data behind."""
    failed = unsettled.names_with_failures(db, received_before=now - LATE_BUILDS)
    nodes = {name: mesh.catalog.node_of(name) for name, is_retested in failed.items() if is_retested}
    in_hand = {incident.dataset for incident in uncleared}  # this run has given each its dataset's present id
    return [name for name, node in nodes.items() if node is None or mesh.catalog[node].id not in in_hand]


def settle(db: Connection, names: list[str], now: datetime) -> None:
    """Mark past failures as settled, so that they are not traced again. It needs the write lock."""
    if settled := unsettled.settle(db, names, received_before=now - LATE_BUILDS):
        results.mark_changed(db, [*settled], {}, revision := next_revision(db))
        profiles.mark_changed(db, [*settled], revision)
    forget_old(db, now)
