"""A dataset's surroundings, as they are or as they would be."""

from qss.documents.surroundings import GraphQuery, GraphView, Impact, ImpactQuery
from qss.service.core import Service
from qss.views.picture import picture
from qss.views.what_if import impact, with_failure


def what_if(service: Service, query: ImpactQuery) -> Impact:
    with service.reading() as (db, snapshot):
        return impact(service.circumstances(db, snapshot), query)


def graph(service: Service, query: GraphQuery) -> GraphView:
    snapshot = service.snapshot()
    node = snapshot.mesh.find(query.id)
    mesh = with_failure(snapshot.mesh, node, query, snapshot.now) if query.what_if else snapshot.mesh
    return picture(mesh, node, query)
