"""The dbt commands that clean what incidents have exposed."""

from typing import get_args

import numpy as np
from sqlalchemy import Connection

from qss.documents.dbt import Obstacle, RebuildCommands, RebuildQuery
from qss.incidents.lifecycle import nodes_of
from qss.incidents.rebuilds.commands import commands_for
from qss.incidents.rebuilds.leftovers import Leftovers
from qss.incidents.rebuilds.plan import Plan
from qss.model.arrays import numbers
from qss.model.decisions import Incident
from qss.model.errors import NotFound
from qss.scoring.mesh import Mesh
from qss.service.core import Service
from qss.service.dbt.projects import models_in, projects_of
from qss.service.mesh.tracer import GroupTracer
from qss.service.stewards.incidents import find_incident
from qss.store.outcomes import incidents


def rebuild_commands(service: Service, query: RebuildQuery) -> RebuildCommands:
    with service.reading() as (db, snapshot):
        mesh, tracer, projects = snapshot.mesh, GroupTracer(db, snapshot.mesh), projects_of(db, query)
        models = dict(models_in(mesh.catalog, projects))
        incident, causes = _named(db, mesh, query.incident) if query.incident else (None, _above(db, mesh, [*models]))
        windows = {cause: tracer.windows(cause) for cause in mesh.catalog.by_id(causes).tolist()}
        leftovers = Leftovers(mesh, windows, tracer.trace)
        plan = Plan(service.gate_context(db, snapshot), models, leftovers, tracer.builds_of)
        return RebuildCommands(
            projects=[project.source for project in projects],
            incident=incident.id if incident else None,
            commands=list(commands_for(plan.cleaned, mesh, models, leftovers, tracer.builds_of)),
            uncleaned=sorted(plan.uncleaned.values(), key=lambda one: get_args(Obstacle).index(one.obstacle)),
        )


def _named(db: Connection, mesh: Mesh, reference: str) -> tuple[Incident | None, set[int]]:
    """An incident and its causes. A failure blocks before a scoring run has opened its incident."""
    try:
        incident = find_incident(db, mesh, reference)
    except NotFound:
        if blocking := {node for node in mesh.catalog.fits(reference) if mesh.failures.blocking[node]}:
            return None, blocking
        raise
    return incident, set(nodes_of(mesh, [incident, *incidents.group(db, incident.id)]))


def _above(db: Connection, mesh: Mesh, models: list[int]) -> set[int]:
    """The causes that bear on these models. The lineage may no longer lead from one that has exposed them."""
    upstream = set(mesh.graph.search_upstream(models).reached().tolist())
    exposing = mesh.failures.exposures_of(numbers(sorted(upstream)))
    failing = [*nodes_of(mesh, incidents.uncleared(db)), *np.flatnonzero(mesh.failures.blocking).tolist()]
    return upstream.intersection(failing) | exposing.keys()
