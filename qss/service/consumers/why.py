"""Says where a dataset's fault began."""

from itertools import islice

from sqlalchemy import Connection

from qss.causes.merging import Found
from qss.causes.search import Search
from qss.causes.symptoms import of_column, own_troubles, troubles_reaching
from qss.documents.causes import Why, WhyQuery
from qss.model.columns import WHOLE, column_key
from qss.service.consumers.columns import find_column
from qss.service.core import Service
from qss.service.mesh.cause_finder import CauseFinder
from qss.service.mesh.snapshots import Snapshot
from qss.views.why import explain

_UPSTREAM = 3
"""How many of the datasets whose failures or anomalies reach it are traced too."""


def why(service: Service, query: WhyQuery) -> Why:
    with service.reading() as (db, snapshot):
        node = snapshot.mesh.find(query.id)
        if query.column:
            return _of_column(db, snapshot, node, find_column(db, snapshot, node, query.column))
        return why_of(db, snapshot, node)


def why_of(db: Connection, snapshot: Snapshot, node: int) -> Why:
    finder, searches, causes = CauseFinder(db, snapshot), list[Search](), list[Found]()
    for dataset, failing in islice(troubles_reaching(snapshot.mesh, node), 1 + _UPSTREAM):
        if not any(one.accuses(dataset) for one in searches):
            diagnosis = finder.causes(dataset, failing)
            searches, causes = searches + diagnosis.searches, causes + diagnosis.causes
    return explain(snapshot.mesh, node, searches, causes)


def _of_column(db: Connection, snapshot: Snapshot, node: int, column: str) -> Why:
    finder = CauseFinder(db, snapshot)
    every = finder.symptoms(node, own_troubles(snapshot.mesh, node))
    symptoms = [one for one in every if not one.columns.isdisjoint([column_key(column), WHOLE])]
    return explain(snapshot.mesh, node, *finder.causes_of(symptoms or [of_column(node, column, snapshot.now)]))
