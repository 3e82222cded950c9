"""A dataset's surroundings, as they are or as they would be."""

from dataclasses import replace

from sqlalchemy import Connection

from qss.documents.surroundings import GraphQuery, GraphView, Impact, ImpactQuery, Supposition
from qss.service.core import Service
from qss.service.mesh.snapshots import Snapshot
from qss.views.picture import picture
from qss.views.what_if import gating_result, impact, with_own_score


def what_if(service: Service, query: ImpactQuery) -> Impact:
    with service.reading() as (db, snapshot):
        supposed = _with_failure(db, snapshot, snapshot.mesh.find(query.id), query)
        return impact(service.gate_context(db, snapshot), service.gate_context(db, supposed), query)


def graph(service: Service, query: GraphQuery) -> GraphView:
    with service.reading() as (db, snapshot):
        node = snapshot.mesh.find(query.id)
        mesh = (_with_failure(db, snapshot, node, query) if query.what_if else snapshot).mesh
    return picture(mesh, node, query)


def _with_failure(db: Connection, snapshot: Snapshot, node: int, failure: Supposition) -> Snapshot:
    if failure.own_score is None:
        return snapshot.supposing(db, gating_result(snapshot.mesh, node, failure, snapshot.now))
    return replace(snapshot, mesh=with_own_score(snapshot.mesh, node, failure, failure.own_score, snapshot.now))
