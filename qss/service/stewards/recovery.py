"""What has to be built again after an incident, and in which order."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from graphlib import CycleError

from sqlalchemy import Connection

from qss.documents.stewardship import Rebuild, Recovery, RecoveryQuery
from qss.incidents.lifecycle import node_of
from qss.model.decisions import Incident
from qss.model.records import BuildKind
from qss.scoring.exposure import Trace, rebuild_order
from qss.scoring.mesh import Mesh
from qss.service.core import Service
from qss.service.intake.lineage_history import forget_old
from qss.service.mesh.exposure import Tracer
from qss.service.mesh.snapshots import Snapshot
from qss.service.stewards.incidents import find_incident, summaries
from qss.store.mesh import results
from qss.store.outcomes import incidents

LATE_BUILDS = timedelta(days=1)
"""How long after a failure has cleared the news of a build can still show that something was exposed to it."""
_REMEDIES: dict[BuildKind | None, str] = {
    "snapshot": "it cannot be refreshed: correct its rows, then `qss close {incident}`",
    **dict.fromkeys(
        ("stream", "streamed"), "a stream keeps its rows: correct or replay them, then `qss close {incident}`"
    ),
}


def recovery(service: Service, query: RecoveryQuery) -> Recovery:
    with service.reading() as (db, snapshot):
        mesh, tracer = snapshot.mesh, Tracer(db, snapshot.mesh)
        incident = find_incident(db, mesh, query.id)
        group = incidents.group(db, incident.id)
        causes = [node for one in group if (node := node_of(mesh, one)) is not None]
        traces = {cause: tracer.trace(cause) for cause in causes} if snapshot.knows_builds else {}
        reach = {node for trace in traces.values() for node in trace.reach.tolist()}
        unknown = len(reach - tracer.tables_among(reach))
    (summary,) = summaries(mesh, [incident], group)
    rebuilds = _rebuilds(mesh, traces, incident)
    return Recovery.of(
        rebuilds[query.window],
        len(rebuilds),
        query.offset,
        incident=incident.id,
        dataset=incident.dataset,
        state=summary.state,
        remaining=sum(one.state != "rebuilt" for one in rebuilds),
        unknown=unknown if snapshot.knows_builds else summary.reach,
    )


def exposure_check(db: Connection, snapshot: Snapshot) -> Callable[[int], set[int]]:
    """Finds the datasets that still hold a dataset's bad data."""
    tracer = Tracer(db, snapshot.mesh)
    return lambda node: tracer.trace(node).exposed if snapshot.knows_builds else set()


def settle(db: Connection, mesh: Mesh, uncleared: list[Incident], now: datetime) -> None:
    """So that the failures which have left nothing behind are not looked at again."""
    if past := results.names_with_past_failures(db, received_before=now - LATE_BUILDS):
        in_hand = {node_of(mesh, incident) for incident in uncleared}
        done = [name for name in past if mesh.catalog.node_of.get(name) not in in_hand]
        results.settle(db, done, received_before=now - LATE_BUILDS)
    forget_old(db, now)


def _rebuilds(mesh: Mesh, traces: dict[int, Trace], incident: Incident) -> list[Rebuild]:
    exposed = {node for trace in traces.values() for node in trace.exposed}
    rebuilt = {node: time for trace in traces.values() for node, time in trace.rebuilt.items()}
    rebuilt = {node: time for node, time in rebuilt.items() if node not in exposed and time >= incident.failed_at}
    waits_for: dict[int, set[int]] = defaultdict(set)
    for trace in traces.values():
        for node, inputs in trace.waits_for().items():
            waits_for[node] |= inputs
    try:
        steps = rebuild_order(waits_for, exposed | rebuilt.keys())
    except CycleError:  # two causes on one cycle each see it from their own side; the root's side decides
        return _rebuilds(mesh, dict([next(iter(traces.items()))]), incident)
    unmended = {cause for cause in traces if mesh.spread.failing[cause]} - exposed
    still_to_do = rebuild_order(waits_for, exposed | (unmended & {n for some in waits_for.values() for n in some}))
    kept_by = {node: kind for trace in traces.values() for node in trace.exposed if (kind := trace.kept_by(node))}
    return [
        Rebuild(
            step=steps[node],
            dataset=mesh.catalog[node].id,
            domain=mesh.catalog[node].domain,
            owners=mesh.owners(node),
            state="rebuilt" if node in rebuilt else "ready" if still_to_do[node] == 1 else "waiting",
            rebuilt_at=rebuilt.get(node),
            full_refresh=kept_by.get(node) == "increment",
            remedy=_REMEDIES.get(kept_by.get(node), "").format(incident=incident.id) or None,
        )
        for node in sorted(steps, key=lambda node: (steps[node], node))
    ]
