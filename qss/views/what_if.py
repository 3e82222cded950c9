"""What would follow if a dataset failed."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime

import numpy as np

from qss.checks.judging import CurrentCheck
from qss.documents.surroundings import Affected, DomainImpact, GraphQuery, Impact, ImpactQuery
from qss.gate.context import Circumstances
from qss.gate.decide import held_by_scores
from qss.incidents import blast_radius
from qss.model.arrays import Flags, Nodes
from qss.model.records import Check
from qss.scoring import trust
from qss.scoring.mesh import Mesh
from qss.views.domains import count_statuses


def with_failure(mesh: Mesh, node: int, query: ImpactQuery | GraphQuery, now: datetime) -> Mesh:
    """One more check fails: a gating one, or one that takes the own score down to the query's."""
    real, gating = mesh.standings[node], query.own_score is None
    total, lost = real.weight or 1, sum(one.weight for one in real.failing)
    weight = 0 if query.own_score is None else max(total * (1 - query.own_score / 100) - lost, 0)
    check = Check("what if", (query.column,) if query.column else (), "failed", gating=gating)
    failure = CurrentCheck(check, weight, "", None, now, "", blocks=gating)
    supposed = real._replace(
        own=min(query.own_score or 0, 100 if real.own is None else real.own),
        weight=total,
        blocking=gating or real.blocking,
        failing=(failure, *real.failing),
        failures=(failure, *real.failures),
    )
    return mesh.updated({node: supposed})


def impact(circumstances: Circumstances, query: ImpactQuery) -> Impact:
    real = circumstances.mesh
    node = real.find(query.id)
    mesh = with_failure(real, node, query, circumstances.now)
    # A job is held over its inputs, and so one hop beyond the last of them.
    hops = replace(mesh.spread, max_hops=mesh.spread.max_hops + 1).hops_from(node)
    near = np.flatnonzero((hops > 0) & mesh.listed & ~mesh.structure.opted_out[node])
    held, held_now = held_by_scores(replace(circumstances, mesh=mesh), near), held_by_scores(circumstances, near)

    nodes = np.union1d(blast_radius.below_threshold(mesh, near), np.flatnonzero(held))
    falls = mesh.scores.status != real.scores.status
    is_news = (falls | (held != held_now))[nodes]
    page = nodes[np.lexsort((nodes, hops[nodes], ~is_news))][query.window]
    items = [
        Affected(
            dataset=then.dataset,
            domain=then.domain,
            hops=hops[one],
            trust_score=then.trust_score,
            status=then.status,
            held=held[one],
            trust_score_now=now.trust_score,
            status_now=now.status,
            held_now=held_now[one],
        )
        for one, then, now in zip(page.tolist(), mesh.published(page), real.published(page), strict=True)
    ]
    return Impact.of(
        items,
        len(nodes),
        query.offset,
        dataset=mesh.catalog[node].id,
        own_score=trust.shown(mesh.spread.own[node]),
        gating=mesh.standings[node].gated,
        reach=len(blast_radius.reach(mesh, node)),
        domains=_by_domain(mesh, nodes[is_news], falls, held & ~held_now),
    )


def _by_domain(mesh: Mesh, nodes: Nodes, falls: Flags, held: Flags) -> list[DomainImpact]:
    members = defaultdict(list)
    for node in nodes.tolist():
        members[mesh.catalog[node].domain].append(node)
    rows = []
    for domain, some in members.items():
        counts = count_statuses(mesh, np.array(some)[falls[some]])
        fallen = {status: counts.get(status, 0) for status in blast_radius.LEVELS}
        rows.append(
            DomainImpact(domain=domain, owners=mesh.policy.rules(domain).owners, held=held[some].sum(), **fallen)
        )
    return sorted(rows, key=lambda row: (-row.held, -row.critical, -row.degraded, row.domain))
