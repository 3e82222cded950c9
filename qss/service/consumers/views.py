"""Serves the read-only views. Scores come from the live mesh, as the gate's do, so no two views can disagree."""

from datetime import timedelta

import numpy as np
from sqlalchemy import Connection

from qss.checks.judging import CurrentCheck
from qss.documents.answers import ColumnsView, EdgeView, Quality
from qss.documents.operations import DatasetPage, DomainPage, EdgePage
from qss.documents.requests import DatasetQuery, LineageQuery, Paged, QualityQuery
from qss.lineage.adjacency import UNREACHED
from qss.lineage.edges import jobs_on
from qss.model.arrays import Floats, Nodes
from qss.model.columns import column_key, merged, unpacked
from qss.scoring import trust
from qss.scoring.mesh import Mesh
from qss.service.advice.column_coverage import column_coverage
from qss.service.consumers.exposure import label_exposure
from qss.service.core import Service
from qss.service.mesh.snapshots import Snapshot
from qss.store.mesh import definitions
from qss.store.mesh.lineage import jobs_into
from qss.views.anomalies import monitor_views
from qss.views.domains import domain_scores
from qss.views.listing import listed_datasets
from qss.views.quality import explain


def datasets(service: Service, query: DatasetQuery) -> DatasetPage:
    mesh = service.snapshot().mesh
    nodes = _members(mesh, query.domain) if query.domain else mesh.catalog.nodes
    nodes = nodes[mesh.listed[nodes]]
    if query.status:
        nodes = nodes[np.isin(mesh.scores.status[nodes], [trust.STATUSES.index(status) for status in query.status])]
    if query.search and (text := query.search.strip()):
        found = mesh.catalog.containing(text)
        nodes = nodes[np.isin(nodes, found if len(found) else [*mesh.catalog.fits(text)])]
    keys = _sort_keys(mesh, query.sort)[nodes]
    nodes = nodes[np.argsort(-keys if query.descending else keys, kind="stable")]
    return DatasetPage.of(listed_datasets(mesh, nodes[query.window]), len(nodes), query.offset)


def quality(service: Service, query: QualityQuery) -> Quality:
    with service.reading() as (db, snapshot):
        node = snapshot.mesh.find(query.id)
        assessment, context = snapshot.assess(db, node), service.gate_context(db, snapshot)
        document = explain(snapshot.mesh, node, assessment.checks, query.risks, context)
        if document.status != "unavailable":
            document.monitors = monitor_views(assessment.monitors, assessment.quality)
            document.warnings += ["sql_changed"] * _has_unchecked_edit(db, snapshot, node, assessment.checks)
        label_exposure(db, snapshot, node, document)
        return document


def lineage(service: Service, query: LineageQuery) -> EdgePage:
    with service.reading() as (db, snapshot):
        mesh = snapshot.mesh
        edges = _edges(mesh, query)
        ranks = mesh.catalog.rank[mesh.graph.upstream[edges]] << 32 | mesh.catalog.rank[mesh.graph.downstream[edges]]
        page = edges[np.argsort(ranks)][query.window]
        ends = list(zip(mesh.graph.upstream[page].tolist(), mesh.graph.downstream[page].tolist(), strict=True))
        outputs = {name for _, down in ends for name in mesh.catalog[down].names if query.sources or query.columns}
        jobs = jobs_on(ends, jobs_into(db, [*outputs]), mesh.catalog)
    views = [EdgeView(upstream=mesh.catalog[up].id, downstream=mesh.catalog[down].id) for up, down in ends]
    for view, edge in zip(views, ends, strict=True):
        if query.sources:
            view.sources = sorted({job.source for job, _ in jobs[edge]})
        if query.columns:
            view.columns = ColumnsView(**merged(unpacked(job.columns).get(name) for job, name in jobs[edge])._asdict())
    return EdgePage.of(views, len(edges), query.offset)


def domains(service: Service, query: Paged) -> DomainPage:
    mesh = service.snapshot().mesh
    scores = domain_scores(mesh, *column_coverage(service, mesh))
    return DomainPage.of(scores[query.window], len(scores), query.offset)


def _sort_keys(mesh: Mesh, column: str) -> Floats:
    """Each node's sort key for a column. NaN sorts last, and ties stay in the order of the ids."""
    keys = mesh.catalog.rank.astype(float)
    if column in ("trust", "cqs", "upstream"):
        return trust.published(getattr(mesh.scores, column))
    if column == "status":
        return np.where(mesh.structure.opted_out, np.nan, mesh.scores.status)
    if column == "validated":
        return mesh.validated_at
    if column == "length":
        return mesh.catalog.id_lengths.astype(float)
    if column == "domain":
        for rank, domain in enumerate(sorted(mesh.catalog.members, key=str.casefold)):
            keys[mesh.catalog.members[domain]] = rank
    return keys


def _members(mesh: Mesh, name: str) -> Nodes:
    return mesh.catalog.members.get(mesh.find_domain(name), np.array([], dtype=np.intp))


def _edges(mesh: Mesh, query: LineageQuery) -> Nodes:
    upstream, downstream = mesh.graph.upstream, mesh.graph.downstream
    wanted = ~mesh.forgotten[upstream] & ~mesh.forgotten[downstream]
    if query.dataset:
        node, reach = [mesh.find(query.dataset)], query.depth and query.depth - 1
        above = (query.direction != "downstream") & (mesh.graph.hops_to(node, reach)[downstream] != UNREACHED)
        below = (query.direction != "upstream") & (mesh.graph.hops_from(node, reach)[upstream] != UNREACHED)
        wanted &= above | below
    return np.flatnonzero(wanted)


def _has_unchecked_edit(db: Connection, snapshot: Snapshot, node: int, checks: list[CurrentCheck]) -> bool:
    """A wrong column can look just like the right one to a monitor."""
    edits = definitions.sql_changes(db, snapshot.mesh.catalog[node].names, snapshot.now - timedelta(days=1))
    checked = {column_key(name) for one in checks for name in one.check.columns}
    return any(not checked.issuperset(edit.columns) for edit in edits)
