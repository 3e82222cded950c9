"""Lists anomalies: the open ones from the mesh, and the past ones from the stored profiles."""

from collections.abc import Collection

from sqlalchemy import Connection

from qss.documents.answers import AnomalyView
from qss.documents.monitors import AnomalyQuery
from qss.documents.operations import AnomalyPage
from qss.service.core import Service
from qss.service.mesh.past_anomalies import past_anomalies
from qss.service.mesh.snapshots import Snapshot
from qss.views.anomalies import open_anomalies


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
    found += past_anomalies(db, mesh, node) if past else ()
    return sorted(found, key=lambda one: (-one.time.timestamp(), one.dataset, one.series))
