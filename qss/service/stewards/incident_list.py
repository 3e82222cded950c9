"""The list of incidents: one row for each root cause, the most urgent first."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from qss.documents.operations import IncidentPage
from qss.documents.stewardship import IncidentQuery, ListedIncident
from qss.incidents.lifecycle import as_of, node_of
from qss.model.decisions import Incident
from qss.scoring.mesh import Mesh
from qss.service.core import Service
from qss.service.stewards.incidents import reaches, summaries
from qss.store.outcomes import holds, incidents

Groups = Mapping[int, list[Incident]]
"""By a root cause's number: its incident and its echoes."""


class _Urgency(NamedTuple):
    is_open: bool
    held_pipelines: int
    blocks: bool


def list_incidents(service: Service, query: IncidentQuery) -> IncidentPage:
    """The open ones first; then by the pipelines that they hold, by whether they block, and by their reach."""
    with service.reading() as (db, snapshot):
        mesh, groups = snapshot.mesh, defaultdict(list)
        for incident in incidents.every(db) if query.cleared else incidents.uncleared(db):
            groups[incident.root].append(as_of(mesh, incident, snapshot.now))
        held = _held_pipelines(db, groups)
    domain = query.domain and mesh.find_domain(query.domain)
    wanted = (group for group in groups.values() if _is_wanted(group, domain, query.cleared))
    roots = [one for group in wanted for one in group if one.id == one.root]
    blocking = _blocking(mesh, groups)
    urgency = {one.id: _Urgency(not one.cleared_at, held[one.id], one.id in blocking) for one in roots}
    page = _page(mesh, roots, urgency, query.window)
    rows = summaries(mesh, page, [one for root in page for one in groups[root.id]])
    listed = [ListedIncident(**dict(row), held_pipelines=held[row.id]) for row in rows]
    return IncidentPage.of(listed, len(roots), query.offset)


def _is_wanted(group: list[Incident], domain: str | None, cleared_too: bool) -> bool:
    is_open = any(not one.cleared_at for one in group)
    return (is_open or cleared_too) and any(domain in (None, one.domain) for one in group)


def _blocking(mesh: Mesh, groups: Groups) -> set[int]:
    """The root causes that have a blocking failure, or an echo with one."""
    entries = (mesh.catalog[node] for node in np.flatnonzero(mesh.qualities.columns["blocking"]).tolist())
    names = {name for entry in entries for name in (*entry.spellings, *entry.names)}
    return {root for root, group in groups.items() for one in group if one.dataset in names and not one.cleared_at}


def _held_pipelines(db: Connection, groups: Groups) -> Counter[int]:
    """By root cause. A hold is matched by the datasets that it names, since it may be older than their incidents."""
    root_of = {one.dataset: root for root, group in groups.items() for one in group if not one.cleared_at}
    roots_of_each = ({root_of[cause] for cause in causes if cause in root_of} for causes in holds.causes_of_each(db))
    return Counter(root for roots in roots_of_each for root in roots)


def _page(mesh: Mesh, roots: list[Incident], urgency: Mapping[int, _Urgency], window: slice) -> list[Incident]:
    """Reach is costly, so it is worked out only for the ties that touch the page."""
    on_page = set(sorted(urgency.values(), reverse=True)[window])
    nodes = {one.id: node_of(mesh, one) for one in roots if urgency[one.id] in on_page}
    by_node = reaches(mesh, nodes.values())
    reach = {number: by_node[node] for number, node in nodes.items() if node is not None}
    return sorted(roots, key=lambda one: (urgency[one.id], reach.get(one.id, 0), one.id), reverse=True)[window]
