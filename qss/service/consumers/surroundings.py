"""A dataset's surroundings, as they are or as they would be."""

from dataclasses import replace
from functools import partial

from sqlalchemy import Connection

from qss.documents.surroundings import GraphQuery, GraphView, Impact, ImpactQuery, Supposition
from qss.gate.context import GateContext
from qss.model.columns import WHOLE
from qss.service.consumers.columns import UnlistedColumn, column_names, find_column
from qss.service.core import Service
from qss.service.mesh.snapshots import Snapshot
from qss.store.outcomes import incidents
from qss.views.picture import picture
from qss.views.what_if import gating_result, impact, job_outcomes, with_own_score


def what_if(service: Service, query: ImpactQuery) -> Impact:
    with service.reading() as (db, snapshot):
        node = snapshot.mesh.find(query.id)
        supposed, warnings = _with_failure(db, snapshot, node, query)
        report = impact(service.gate_context(db, snapshot), service.gate_context(db, supposed), query)
        return report.model_copy(update={"warnings": warnings, "columns": column_names(db, snapshot, node)})


def graph(service: Service, query: GraphQuery) -> GraphView:
    with service.reading() as (db, snapshot):
        node = snapshot.mesh.find(query.id)
        context, jobs = service.gate_context(db, snapshot), None
        root = _root_of_echo(db, context, node)
        if query.what_if:
            supposed = service.gate_context(db, _with_failure(db, snapshot, node, query)[0])
            context, jobs = supposed, partial(job_outcomes, context, supposed)
        return picture(context, node, query, root, jobs)


def _root_of_echo(db: Connection, context: GateContext, node: int) -> int | None:
    """The dataset of the incident that this one's is an echo of."""
    catalog = context.mesh.catalog
    incident = context.incident_on(catalog[node].id)
    root = incidents.numbered(db, incident.root) if incident and incident.root != incident.id else None
    return next(iter(catalog.with_ids([root.dataset]).tolist()), None) if root else None


def _with_failure(db: Connection, snapshot: Snapshot, node: int, failure: Supposition) -> tuple[Snapshot, list[str]]:
    """The snapshot with the failure, and a warning if it had to be widened to the whole table."""
    column, warnings = None, []
    if failure.column and failure.column != WHOLE:
        try:
            column = find_column(db, snapshot, node, failure.column)
        except UnlistedColumn as doubt:  # it would be taken for a column that nobody reads
            warnings.append(f"This is for a failure of the whole table, since {doubt}.")
    failure = failure.model_copy(update={"column": column})
    if failure.own_score is None:
        supposed = snapshot.supposing(db, gating_result(snapshot.mesh, node, failure, snapshot.now))
    else:
        mesh = with_own_score(snapshot.mesh, node, failure, failure.own_score, snapshot.now)
        supposed = replace(snapshot, mesh=mesh)
    return replace(supposed, mesh=supposed.mesh.as_worsening_of(snapshot.mesh, node)), warnings
