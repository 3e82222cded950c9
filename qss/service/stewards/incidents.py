"""Reading incidents."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np
from sqlalchemy import Connection

from qss.documents.operations import IncidentPage
from qss.documents.stewardship import IncidentQuery, IncidentRequest, IncidentSummary, IncidentView
from qss.incidents import blast_radius
from qss.incidents.evidence import has_anomalies
from qss.incidents.lifecycle import evidence_digest, node_of, nodes_of
from qss.model.decisions import Incident
from qss.model.errors import NotFound
from qss.model.limits import MAX_LISTED
from qss.scoring import trust
from qss.scoring.mesh import Mesh
from qss.scoring.reach import reach_counts
from qss.service.consumers.why import why_of
from qss.service.core import Service
from qss.store.outcomes import incidents
from qss.views.quality import check_view, dataset_scores
from qss.views.why import as_recorded


def list_incidents(service: Service, query: IncidentQuery) -> IncidentPage:
    """One row per root cause: the open ones first, and of those the widest in reach."""
    with service.reading() as (db, snapshot):
        found = incidents.every(db) if query.cleared else incidents.uncleared(db)
    mesh = snapshot.mesh
    domain = query.domain and mesh.find_domain(query.domain)
    concerned = {incident.root for incident in found if domain in (None, incident.domain)}
    roots = summaries(mesh, [incident for incident in found if incident.id in concerned], found)
    roots.sort(key=by_urgency)
    return IncidentPage.of(roots[query.window], len(roots), query.offset)


def by_urgency(one: IncidentSummary) -> tuple[bool, bool, int, int]:
    return one.cleared_at is not None, not (one.blocking or one.blocking_echoes), -one.reach, -one.id


def show_incident(service: Service, request: IncidentRequest) -> IncidentView:
    with service.reading() as (db, snapshot):
        mesh = snapshot.mesh
        incident = find_incident(db, mesh, request.id)
        group, timeline = incidents.group(db, incident.root), incidents.timeline(db, incident.id)
        node = node_of(mesh, incident)
        why = as_recorded(mesh, incident) if node is None or incident.clearing_since else why_of(db, snapshot, node)
    reached = np.array([], dtype=np.intp) if node is None else blast_radius.affected(mesh, node)
    causes = _ranked(mesh, group, summaries(mesh, group, group))
    own = nodes_of(mesh, [incident])
    failures = [one for node in own for one in (*mesh.qualities[node].failures, *mesh.qualities[node].overridden)]
    return IncidentView(
        **dict(next(one for one in causes if one.id == incident.id)),
        causes=causes[:MAX_LISTED],
        failures=list(map(check_view, failures)),
        evidence=evidence_digest(mesh, own),
        group_evidence=evidence_digest(
            mesh, nodes_of(mesh, [one for one in group if incident.id in (one.id, one.echo_of)])
        ),
        reach_by_domain=blast_radius.by_domain(mesh, reached),
        affected=[]
        if incident.cleared_at
        else dataset_scores(mesh, blast_radius.below_threshold(mesh, reached)[:MAX_LISTED]),
        timeline=timeline,
        why=why,
    )


def find_incident(db: Connection, mesh: Mesh, reference: str) -> Incident:
    number = reference.removeprefix("#")
    if number.isascii() and number.isdigit() and len(number) < 18:
        found = incidents.numbered(db, int(number))
    else:
        found = incident_on(db, mesh, mesh.catalog.find(reference))
    if found is None:
        raise NotFound(f"{reference!r} is neither an incident nor a dataset with an open one; see `qss incidents`")
    return found


def incident_on(db: Connection, mesh: Mesh, node: int) -> Incident | None:
    return next((incident for incident in incidents.uncleared(db) if node_of(mesh, incident) == node), None)


def summaries(mesh: Mesh, wanted: list[Incident], others: Collection[Incident]) -> list[IncidentSummary]:
    """Summarise the wanted incidents. Their echoes are looked for in `others`."""
    echoes = defaultdict(list)
    for incident in others:
        echoes[incident.echo_of].append(incident)
    first_causes = {one.id: one.likely_causes[0].dataset for one in (*others, *wanted) if one.likely_causes}
    nodes = [node_of(mesh, incident) for incident in wanted]
    reach: dict[int, int] = {}
    for failures in (mesh.failures, mesh.suspicion.failures):
        if some := [node for node in set(nodes) if node is not None and mesh.troubles(node) is failures]:
            reach |= reach_counts(failures, some, mesh.listed)
    rows = []
    for incident, node in zip(wanted, nodes, strict=True):
        quality = None if node is None or incident.cleared_at else mesh.qualities[node]
        anomalies = quality.anomalies if quality else ()
        clearing = incident.clearing_since and not (node is not None and mesh.failures.failing[node])
        state = "acknowledged" if incident.acknowledged_by else "open"
        if node in mesh.exposed and not mesh.failures.failing[node]:
            state = "recovering"
        elif clearing:
            state = "recovering" if incident.recovering else "clearing"
        live = {
            "state": "cleared" if incident.cleared_at else state,
            "owners": [] if node is None else mesh.owners(node),
            "own_score": None if node is None else trust.shown(mesh.failures.own[node]),
            "blocking": bool(quality and quality.blocking),
            "failing_checks": [one.label for one in quality.failing[:MAX_LISTED] if not one.anomaly] if quality else [],
            "anomalies": [one.description for one in anomalies[:MAX_LISTED] if one.blocks or has_anomalies(incident)],
            "echoes": sorted(echo.dataset for echo in echoes[incident.id]),
            "blocking_echoes": sorted(
                mesh.catalog.ids(n for n in nodes_of(mesh, echoes[incident.id]) if mesh.qualities[n].blocking)
            ),
            "reach": 0 if node is None else reach[node],
            "likely_cause": first_causes.get(incident.root),
        }
        rows.append(IncidentSummary.model_validate(vars(incident) | live))
    return rows


def _ranked(mesh: Mesh, group: list[Incident], rows: list[IncidentSummary]) -> list[IncidentSummary]:
    """Sort a group's incidents: furthest upstream first, then earliest failure, then widest reach."""
    nodes = {incident.id: node for incident in group if (node := node_of(mesh, incident)) is not None}
    hops = mesh.graph.hops_from([nodes[one.id] for one in group if one.echo_of is None and one.id in nodes])
    depth = {number: hops[node] if hops[node] >= 0 else len(hops) for number, node in nodes.items()}
    return sorted(rows, key=lambda row: (depth.get(row.id, len(hops)), row.failed_at, -row.reach, row.id))
