"""Lists anomalies: the open ones from the mesh, and the past ones from the stored profiles."""

from collections.abc import Collection, Iterator, Sequence

from sqlalchemy import Connection

from qss.documents.answers import AnomalyView
from qss.documents.monitors import AnomalyQuery
from qss.documents.operations import AnomalyPage
from qss.model.profiles import is_by_day
from qss.monitors.series import Monitor
from qss.service.core import Service
from qss.service.mesh.snapshots import Snapshot
from qss.store.mesh import profiles
from qss.views.anomalies import open_anomalies, past_anomalies


def list_anomalies(service: Service, query: AnomalyQuery) -> AnomalyPage:
    with service.reading() as (db, snapshot):
        mesh = snapshot.mesh
        node, domain = (
            mesh.find(query.dataset) if query.dataset else None,
            query.domain and mesh.find_domain(query.domain),
        )
        found = anomalies_of(db, snapshot, node, query.past)
    if domain:
        found = [one for one in found if mesh.catalog[mesh.catalog.find(one.dataset)].domain == domain]
    return AnomalyPage.of(found[query.window], len(found), query.offset)


def anomalies_of(db: Connection, snapshot: Snapshot, node: int | None, past: bool) -> list[AnomalyView]:
    """Of one dataset, or of all. The newest are first, and of one batch the most telling."""
    mesh = snapshot.mesh
    nodes: Collection[int] = mesh.suspicion.anomalies if node is None else [node]
    found = [view for one in nodes for view in open_anomalies(mesh, one, snapshot.now)]
    found += _past(db, snapshot, node) if past else ()
    return sorted(found, key=lambda one: (-one.time.timestamp(), one.dataset, one.series))


def has_a_recent_bad_day(db: Connection, snapshot: Snapshot, node: int, monitors: Sequence[Monitor]) -> bool:
    """Whether a day shortly before its newest had an anomaly. A normal day ends that, but leaves its rows in place."""
    recent = snapshot.mesh.rules(node).stale_after
    since = {one.series: one.time - recent for one in monitors if is_by_day(one.series)}
    earlier = (one for one in _past(db, snapshot, node) if one.state == "past" and one.series in since)
    return bool(since) and any(one.time >= since[one.series] and one.metric != "schema" for one in earlier)


def _past(db: Connection, snapshot: Snapshot, node: int | None) -> Iterator[AnomalyView]:
    catalog = snapshot.mesh.catalog
    for finding in profiles.findings(db, None if node is None else catalog[node].names):
        if (its_node := catalog.node_of(finding.dataset)) is not None:
            yield from past_anomalies(snapshot.mesh, its_node, finding)
