"""Reading incidents."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np
from sqlalchemy import Connection

from qss.documents.requests import HoldQuery
from qss.documents.stewardship import IncidentRequest, IncidentSummary, IncidentView
from qss.incidents import blast_radius
from qss.incidents.evidence import has_anomalies
from qss.incidents.held import Holding
from qss.incidents.lifecycle import as_of, delay_ends, evidence_digest, node_of, nodes_of
from qss.model.arrays import Nodes, distinct
from qss.model.decisions import Incident
from qss.model.errors import NotFound
from qss.model.limits import MAX_LISTED
from qss.scoring import trust
from qss.scoring.mesh import Mesh
from qss.scoring.reach import reach_counts
from qss.service.consumers.why import why_of
from qss.service.core import Service
from qss.store.outcomes import holds, incidents
from qss.views import next_steps
from qss.views.quality import check_view, dataset_scores
from qss.views.why import as_recorded

_HOLDS_SHOWN = 25


def show_incident(service: Service, request: IncidentRequest) -> IncidentView:
    with service.reading() as (db, snapshot):
        mesh = snapshot.mesh
        incident = find_incident(db, mesh, request.id)
        incident, timeline = as_of(mesh, incident, snapshot.now), incidents.timeline(db, incident.id)
        group = [as_of(mesh, one, snapshot.now) for one in incidents.group(db, incident.root)]
        node = node_of(mesh, incident)
        why = as_recorded(mesh, incident) if node is None or incident.clearing_since else why_of(db, snapshot, node)
        reached = np.array([], dtype=np.intp) if node is None else blast_radius.affected(mesh, node)
        echoes = nodes_of(mesh, [one for one in group if one.echo_of == incident.id])
        jobs = _jobs_below(mesh, incident, echoes, reached)
        _, held = Holding(service.gate_context(db, snapshot), jobs).among(jobs, nodes_of(mesh, [incident]) + echoes)
        on_record, hold_count = holds.page(
            db, HoldQuery(incident=incident.root, limit=_HOLDS_SHOWN), first=service.caller.domains
        )
    causes = _ranked(mesh, group, summaries(mesh, group, group))
    summary = next(one for one in causes if one.id == incident.id)
    mailed = {address for one in group for address in one.mailed_owners}
    own = nodes_of(mesh, [incident])
    failures = [
        check_view(mesh, node, one)
        for node in own
        for one in (*mesh.qualities[node].failures, *mesh.qualities[node].overridden)
    ]
    return IncidentView(
        **dict(summary),
        causes=causes[:MAX_LISTED],
        failures=failures,
        evidence=evidence_digest(mesh, own),
        group_evidence=evidence_digest(mesh, nodes_of(mesh, group)),
        reach_by_domain=blast_radius.by_domain(mesh, reached),
        affected=[]
        if incident.cleared_at
        else dataset_scores(mesh, blast_radius.below_threshold(mesh, reached)[:MAX_LISTED]),
        held=held,
        holds=on_record,
        hold_count=hold_count,
        next_steps=next_steps.for_anybody(mesh, node, summary, held),
        mailed=sorted(mailed)[:MAX_LISTED],
        timeline=timeline,
        why=why,
    )


def _jobs_below(mesh: Mesh, incident: Incident, echoes: list[int], reached: Nodes) -> Nodes:
    """The jobs that an incident may hold: those that it reaches and, if it does not block, those that its echoes do."""
    jobs = reached[:0] if incident.cleared_at else reached
    if mesh.failures.blocking[nodes_of(mesh, [incident])].any():
        return jobs
    below = [blast_radius.affected(mesh, node) for node in echoes if mesh.failures.blocking[node]]
    return mesh.catalog.by_id(distinct(np.concatenate([jobs, *below]))) if below else jobs


def find_incident(db: Connection, mesh: Mesh, reference: str) -> Incident:
    number = reference.removeprefix("#")
    if number.isascii() and number.isdigit() and len(number) < 18:
        found = incidents.numbered(db, int(number))
    else:
        found = incident_on(db, mesh, mesh.find_any(reference))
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
    reach = reaches(mesh, nodes)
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
        below = nodes_of(mesh, echoes[incident.id])
        live = {
            "state": "cleared" if incident.cleared_at else state,
            "owners": [] if node is None else mesh.owners(node),
            "own_score": None if node is None else trust.shown(mesh.failures.own[node]),
            "blocking": bool(quality and quality.blocking),
            "failing_checks": [one.label for one in quality.failing[:MAX_LISTED] if not one.anomaly] if quality else [],
            "anomalies": [one.description for one in anomalies[:MAX_LISTED] if one.blocks or has_anomalies(incident)],
            "echoes": sorted(echo.dataset for echo in echoes[incident.id]),
            "blocking_echoes": sorted(mesh.catalog.ids(n for n in below if mesh.qualities[n].blocking)),
            "open_echoes": sum(bool(mesh.failures.failing[n]) or n in mesh.exposed for n in below),
            "clears_at": delay_ends(mesh, incident) if state == "clearing" and not incident.cleared_at else None,
            "reach": 0 if node is None else reach[node],
            "likely_cause": first_causes.get(incident.root),
        }
        rows.append(IncidentSummary.model_validate(vars(incident) | live))
    return rows


def reaches(mesh: Mesh, nodes: Collection[int | None]) -> dict[int, int]:
    """For each of these datasets, how many others its incident reaches."""
    reach: dict[int, int] = {}
    for failures in (mesh.failures, mesh.suspicion.failures):
        if some := [node for node in set(nodes) if node is not None and mesh.troubles(node) is failures]:
            reach |= reach_counts(failures, some, mesh.listed)
    return reach


def _ranked(mesh: Mesh, group: list[Incident], rows: list[IncidentSummary]) -> list[IncidentSummary]:
    """Sort a group's incidents: furthest upstream first, then earliest failure, then widest reach."""
    nodes = {incident.id: node for incident in group if (node := node_of(mesh, incident)) is not None}
    hops = mesh.graph.hops_from([nodes[one.id] for one in group if one.echo_of is None and one.id in nodes])
    depth = {number: hops[node] if hops[node] >= 0 else len(hops) for number, node in nodes.items()}
    return sorted(rows, key=lambda row: (depth.get(row.id, len(hops)), row.failed_at, -row.reach, row.id))
