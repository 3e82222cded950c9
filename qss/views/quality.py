"""One dataset's scores, with the reasons for them. Worked out when asked: one cause can reach a third of a mesh."""

from functools import partial

import numpy as np

from qss.checks.judging import CurrentCheck
from qss.checks.quality import dimension_scores
from qss.documents.answers import CheckView, DatasetScores, Loss, Quality, UpstreamRisk
from qss.gate.context import Circumstances
from qss.model.arrays import Nodes
from qss.model.limits import MAX_CAUSES, MAX_LISTED
from qss.scoring import trust
from qss.scoring.mesh import Mesh
from qss.scoring.propagation import Ancestry
from qss.views.promises import promises


def dataset_scores(mesh: Mesh, nodes: Nodes) -> list[DatasetScores]:
    return [
        DatasetScores(
            **score._asdict(), validated_at=None if score.status == "unavailable" else mesh.standings[node].validated_at
        )
        for node, score in zip(nodes, mesh.published(nodes), strict=True)
    ]


def explain(mesh: Mesh, node: int, checks: list[CurrentCheck], risks: int, circumstances: Circumstances) -> Quality:
    entry, rules = mesh.catalog[node], mesh.rules(node)
    summary = Quality(
        **dict(dataset_scores(mesh, np.array([node]))[0]),
        model=rules.model,
        warn_below=rules.warn_below,
        hold_below=rules.hold_below,
        pulled_at=circumstances.pulled_at,
        owners=mesh.owners(node),
        aliases=sorted({*entry.spellings, *entry.names} - {entry.id}),
        promises=promises(mesh, node, entry.contracts, checks, circumstances.now),
    )
    if not rules.scoring:
        return summary

    ancestry = mesh.spread.ancestry(node, partial(_says_all, mesh, max(risks, 1)))
    upstream_risks = _upstream_risks(mesh, node, ancestry, max(risks, 1))
    weakest = mesh.critical_path(node)
    unavailable = ancestry.found[mesh.structure.opted_out[ancestry.found]]
    ordered = sorted(checks, key=lambda c: (not c.blocking, not c.failing, c.suite, c.check[:2]))
    details = {
        "own_score": trust.shown(mesh.spread.own[node]),
        "blocked": bool(mesh.spread.blocked[node]),
        "exposed_to": mesh.catalog.ids(mesh.spread.exposed_to(node)[:MAX_CAUSES]),
        "blocked_by": mesh.catalog.ids(ancestry.found[np.isin(ancestry.found, ancestry.blockers)][:MAX_CAUSES]),
        "dimensions": {name: trust.shown(score) for name, score in dimension_scores(checks).items()},
        "checks": [check_view(current) for current in ordered],
        "losses": _losses(mesh, node, upstream_risks, summary.trust_score),
        "upstream_risks": upstream_risks[:risks],
        "more_upstream_risks": len(ancestry.risky) > risks,
        "unavailable_upstreams": mesh.catalog.ids(unavailable[:MAX_LISTED]),
        "critical_path_score": trust.shown(mesh.scores.trust[weakest[0]]) if weakest else None,
        "critical_path": mesh.catalog.ids(weakest),
        "warnings": _warnings(mesh, node, circumstances),
    }
    return summary.model_copy(update=details)


def _says_all(mesh: Mesh, risks: int, nearest: Ancestry) -> bool:
    """Whether the ancestors that are further away would add nothing to the document."""
    found, totals = nearest.found, mesh.totals
    return bool(
        nearest.has_the_worst(risks)
        and len(nearest.risky) >= min(risks + 1, totals.failing)
        and (len(nearest.blockers) >= min(MAX_CAUSES, totals.blocking) or not mesh.spread.blocked[found[0]])
        and np.count_nonzero(mesh.structure.opted_out[found]) >= min(MAX_LISTED, totals.opted_out)
    )


def check_view(current: CurrentCheck) -> CheckView:
    return CheckView.model_validate({**current.check._asdict(), **current._asdict()})


def _upstream_risks(mesh: Mesh, node: int, ancestry: Ancestry, limit: int) -> list[UpstreamRisk]:
    causes, own = ancestry.risky[:limit], mesh.spread.own
    trusts = trust.trust_score(own[node], trust.upstream_score(np.append(0, ancestry.risks[:limit])), mesh.rules(node))
    impacts, own_scores = trust.published(trusts[1:] - trusts[0]).tolist(), trust.published(own[causes]).tolist()
    risks = []
    for cause, own_score, impact in zip(causes.tolist(), own_scores, impacts, strict=True):
        route = mesh.spread.route(cause, ancestry)
        failing = mesh.spread.checks_reaching(cause, mesh.standings[cause].failing, ancestry)
        risks.append(
            UpstreamRisk(
                dataset=mesh.catalog[cause].id,
                domain=mesh.catalog[cause].domain,
                owners=mesh.owners(cause),
                own_score=own_score,
                hops=len(route) - 1,
                path=mesh.catalog.ids(node for node, _ in route),
                column_path=[column for _, column in route],
                failing_checks=[current.check.name for current in failing[:MAX_LISTED]],
                impact=impact,
                blocking=any(current.blocking for current in failing),
                dropped=mesh.catalog[cause].dropped_at is not None,
            )
        )
    return risks


def _losses(mesh: Mesh, node: int, risks: list[UpstreamRisk], trust_score: float | None) -> list[Loss]:
    """Only the largest upstream risk costs points. The rest went to the dataset's own checks."""
    if trust_score is None:
        return []
    standing = mesh.standings[node]
    culprits = standing.culprits
    upstream_points = 0.0
    if risks:
        upstream_points = -risks[0].impact if culprits else 100 - trust_score
    shares = np.array([1 if standing.gated else current.weight for current in culprits], dtype=float)
    # Rounding the running total, not each part, keeps the sum exact.
    totals = trust.published(max(100 - trust_score - upstream_points, 0) * shares.cumsum() / (shares.sum() or 1))
    losses = [
        Loss(kind="check", cause=current.label, points=round(points, 2))
        for current, points in zip(culprits, np.diff(totals, prepend=0).tolist(), strict=True)
    ]
    if upstream_points:
        losses.append(Loss(kind="upstream", cause=risks[0].dataset, points=round(upstream_points, 2)))
    return losses


def _warnings(mesh: Mesh, node: int, circumstances: Circumstances) -> list[str]:
    entry, standing = mesh.catalog[node], mesh.standings[node]
    applies = {
        "stale": standing.stale,
        "empty_batch": standing.empty_batch,
        "cycle": mesh.graph.on_cycle[node],
        "no_lineage": not entry.in_lineage and not entry.candidates,
        "ambiguous_name": bool(entry.candidates),
        "violation": mesh.is_violation(node),
        "dropped": entry.dropped_at is not None,
        "retired": standing.retired,
        "overridden": bool(standing.overridden),
        "unreadable_result": node in circumstances.unreadable,
        "several_data_sources": bool(standing.data_sources),
        "stale_pull": circumstances.pull_is_stale(mesh.rules(node)),
    }
    return [*(warning for warning, holds in applies.items() if holds), *circumstances.assumptions(node)]
