"""What would follow if a dataset failed."""

from dataclasses import replace
from datetime import datetime

import numpy as np

from qss.checks.judging import CurrentCheck
from qss.documents.surroundings import Affected, DomainImpact, Impact, ImpactQuery, JobOutcome, Supposition
from qss.gate.context import GateContext
from qss.gate.jobs import held_jobs
from qss.incidents import blast_radius
from qss.lineage.adjacency import UNREACHED
from qss.lineage.history import LineageHistory
from qss.model.arrays import Flags, Nodes
from qss.model.records import Check, Result
from qss.scoring import trust
from qss.scoring.mesh import Mesh
from qss.scoring.reach import reach
from qss.views.domains import count_statuses

_SUITE = "(what if)"
_OUTCOMES: dict[tuple[bool, bool], JobOutcome] = {
    (False, False): "runs",
    (False, True): "newly_held",
    (True, True): "held_already",
    (True, False): "freed",
}
"""By whether a job is held now, and whether it would be."""


def gating_result(mesh: Mesh, node: int, failure: Supposition, now: datetime) -> Result:
    """The result that a pipeline would post, had a new gating check failed."""
    return Result("", mesh.catalog[node].names[0], _SUITE, now, now, [_check(failure)._replace(gating=True)])


def with_own_score(mesh: Mesh, node: int, failure: Supposition, score: float, now: datetime) -> Mesh:
    """The mesh if one more check failed, with just the weight that takes the own score down to this."""
    real = mesh.qualities[node]
    total, lost = real.weight or 1, sum(one.weight for one in real.failing)
    failed = CurrentCheck(_check(failure), max(total * (1 - score / 100) - lost, 0), _SUITE, None, now, "")
    supposed = real._replace(
        own=min(score, 100 if real.own is None else real.own),
        weight=total,
        failing=(*real.failing, failed),
        failures=(*real.failures, failed),
        stale=False,
        validated_at=now,
    )
    return mesh.with_qualities({node: supposed})


def impact(today: GateContext, supposed: GateContext, query: ImpactQuery) -> Impact:
    real, mesh, node = today.mesh, supposed.mesh, today.mesh.find(query.id)
    reached, hops = _reached(mesh, node)
    # A job that reads only other columns can change too: the failed check is evidence, which `hold_on` may wait for.
    below = np.flatnonzero((reached | (hops != UNREACHED)) & mesh.listed & ~mesh.structure.opted_out[node])
    held, held_now = held_jobs(supposed, below), held_jobs(today, below)
    falls = blast_radius.levels(mesh.scores.status) > blast_radius.levels(real.scores.status)

    near = below[reached[below]]
    is_shown = (held & reached) | (held != held_now)
    is_shown[blast_radius.below_threshold(mesh, near)] = True
    nodes = np.flatnonzero(is_shown)
    is_worse = (falls | (held & ~held_now))[nodes]
    is_news = is_worse | (held != held_now)[nodes]
    page = nodes[np.lexsort((mesh.catalog.rank[nodes], hops[nodes], ~is_news))][query.window]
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
            job=_OUTCOMES[held_now[one], held[one]],
        )
        for one, then, now in zip(page.tolist(), mesh.published(page), real.published(page), strict=True)
    ]
    return Impact.of(
        items,
        len(nodes),
        query.offset,
        dataset=mesh.catalog[node].id,
        own_score=trust.shown(mesh.failures.own[node]),
        gating=mesh.qualities[node].gated,
        reach=len(blast_radius.affected(mesh, node)),
        domains=_by_domain(mesh, nodes[is_worse], falls, held & ~held_now),
    )


def job_outcomes(today: GateContext, supposed: GateContext, nodes: Nodes) -> dict[int, JobOutcome]:
    """For the jobs that build these datasets."""
    jobs = nodes[supposed.mesh.listed[nodes]]
    held, held_now = held_jobs(supposed, jobs), held_jobs(today, jobs)
    return {job: _OUTCOMES[held_now[job], held[job]] for job in jobs.tolist()}


def _reached(mesh: Mesh, node: int) -> tuple[Flags, Nodes]:
    """By dataset: whether the failure reaches it or its job, and its hops, whichever columns it reads."""
    # A job is held over its inputs, and so one hop beyond the last of them.
    max_hops = mesh.failures.max_hops + 1
    found = reach(replace(mesh.failures, max_hops=max_hops), node)
    reached, hops = np.zeros(mesh.graph.size, dtype=bool), mesh.graph.hops_from([node], max_hops)
    reached[found.affected] = True
    if node in mesh.exposed:  # the lineage may no longer lead to these, or to the jobs that read them
        reached[mesh.graph.outputs(np.setdiff1d(found.affected, found.arrives)).ends] = True
        once = LineageHistory(mesh.structure.columns, mesh.structure.ended_edges, [node])
        is_known = once.datasets < len(hops)
        hops[once.datasets[is_known]] = once.by_dataset(once.hops)[is_known]
    hops[found.arrives] = found.hops
    reached[node] = False
    return reached, hops


def _check(failure: Supposition) -> Check:
    return Check("what if", (failure.column,) if failure.column else (), "failed", dimension=failure.dimension)


def _by_domain(mesh: Mesh, nodes: Nodes, falls: Flags, held: Flags) -> list[DomainImpact]:
    rows = []
    for domain, some in ((domain, nodes[at]) for domain, at in mesh.catalog.by_domain(nodes)):
        counts = count_statuses(mesh, some[falls[some]])
        fallen = {status: counts.get(status, 0) for status in blast_radius.LEVELS}
        rows.append(
            DomainImpact(domain=domain, owners=mesh.policy.rules(domain).owners, held=held[some].sum(), **fallen)
        )
    return sorted(rows, key=lambda row: (-row.held, -row.critical, -row.degraded, row.domain))
