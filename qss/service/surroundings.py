"""A dataset's surroundings, as they are or as they would be."""

from qss.model.surroundings import GraphQuery, GraphView, Impact, ImpactQuery
from qss.scoring.impact import impact, with_failure
from qss.scoring.picture import picture
from qss.service.core import Service


def what_if(service: Service, query: ImpactQuery) -> Impact:
    with service.reading() as (db, snapshot):
        return impact(service.circumstances(db, snapshot), query)


def graph(service: Service, query: GraphQuery) -> GraphView:
    snapshot = service.snapshot()
    node = snapshot.mesh.find(query.id)
    mesh = with_failure(snapshot.mesh, node, query, snapshot.now) if query.what_if else snapshot.mesh
    return picture(mesh, node, query)
