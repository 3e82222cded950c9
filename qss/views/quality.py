"""Explains one dataset's scores. This is done on request, because one cause can reach a third of a mesh."""

from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any

import numpy as np

from qss.checks.judging import CurrentCheck
from qss.checks.quality import dimension_scores
from qss.documents.answers import CheckView, DatasetScores, Loss, Quality, SuspectedView, UpstreamRisk
from qss.gate.context import GateContext
from qss.gate.reasons import suspect_words
from qss.model.arrays import Nodes
from qss.model.limits import MAX_CAUSES, MAX_LISTED
from qss.model.sources.runs import as_sent
from qss.scoring import trust
from qss.scoring.mesh import Mesh
from qss.scoring.reach import Causes, Risk
from qss.views.anomalies import open_anomalies, upstream_anomalies
from qss.views.failures import failure_detail
from qss.views.promises import promises


def dataset_scores(mesh: Mesh, nodes: Nodes) -> list[DatasetScores]:
    return [DatasetScores(**fields) for fields in score_fields(mesh, nodes)]


def score_fields(mesh: Mesh, nodes: Nodes) -> Iterator[dict[str, Any]]:
    """The fields of each dataset's `DatasetScores`."""
    for node, score, suspect in zip(nodes, mesh.published(nodes), mesh.suspect(nodes).tolist(), strict=True):
        validated_at = None if score.status == "unavailable" else mesh.qualities[node].validated_at
        yield score._asdict() | {"validated_at": validated_at, "suspect": suspect}


def explain(mesh: Mesh, node: int, checks: list[CurrentCheck], risks: int, context: GateContext) -> Quality:
    entry, rules = mesh.catalog[node], mesh.rules(node)
    summary = Quality(
        **dict(dataset_scores(mesh, np.array([node]))[0]),
        model=rules.model,
        warn_below=rules.warn_below,
        hold_below=rules.hold_below,
        pulled_at=context.pulled_at,
        owners=mesh.owners(node),
        aliases=sorted({*entry.spellings, *map(as_sent, entry.names)} - {entry.id}),
        promises=promises(mesh, node, entry.contracts, checks, context.now),
    )
    if not rules.scoring:
        return summary

    causes = Causes(mesh.propagation, node)
    worst = list(islice(causes.risks(), risks + 1))
    upstream_risks = _upstream_risks(mesh, causes, worst[: max(risks, 1)])
    weakest = mesh.critical_path(node)
    blockers = (cause.failure.dataset for cause in causes.blocking() if cause.hops is not None)
    unavailable = causes.ancestors(mesh.structure.opted_out, mesh.failures.max_hops)
    ordered = sorted(checks, key=lambda c: (not c.blocking, not c.failing, c.suite, c.check[:2]))
    details = {
        "own_score": trust.shown(mesh.failures.own[node]),
        "blocked": bool(mesh.propagation.received.blocked[node]),
        "exposed_to": mesh.catalog.ids(causes.exposed_to()[:MAX_CAUSES]),
        "blocked_by": mesh.catalog.ids(dataset for dataset, _ in islice(groupby(blockers), MAX_CAUSES)),
        "dimensions": {name: trust.shown(score) for name, score in dimension_scores(checks).items()},
        "checks": [check_view(mesh, node, current) for current in ordered],
        "anomalies": open_anomalies(mesh, node, context.now)[:MAX_LISTED],
        "upstream_anomalies": upstream_anomalies(mesh, node, context.now) if summary.suspect else [],
        "suspected": _suspected(mesh, node) if summary.suspect else [],
        "losses": _losses(mesh, node, upstream_risks, summary.trust_score),
        "upstream_risks": upstream_risks[:risks],
        "more_upstream_risks": len(worst) > risks,
        "unavailable_upstreams": mesh.catalog.ids(islice(unavailable, MAX_LISTED)),
        "critical_path_score": trust.shown(mesh.scores_of(np.array(weakest[:1])).trust[0]) if weakest else None,
        "critical_path": mesh.catalog.ids(weakest),
        "warnings": _warnings(mesh, causes, context),
    }
    return summary.model_copy(update=details)


def check_view(mesh: Mesh, node: int, current: CurrentCheck) -> CheckView:
    detail = failure_detail(mesh, node, current)
    return CheckView.model_validate({**current.check._asdict(), **current._asdict(), "detail": detail})


def _suspected(mesh: Mesh, node: int) -> list[SuspectedView]:
    return [
        SuspectedView(
            cause=reason.cause,
            columns=reason.cause_columns,
            incident=reason.incident,
            message=f"It {suspect_words(mesh, cause, reason)}.",
        )
        for cause, reason in islice(mesh.suspected(node), MAX_CAUSES)
    ]


def _upstream_risks(mesh: Mesh, causes: Causes, worst: list[Risk]) -> list[UpstreamRisk]:
    node, own, sizes = causes.dataset, mesh.failures.own, [0, *(one.size for one in worst)]
    trusts = trust.trust_score(own[node], trust.upstream_score(sizes), mesh.rules(node))
    risks = []
    impacts, own_scores = trust.published([trusts[1:] - trusts[0], [own[one.dataset] for one in worst]]).tolist()
    for (_, cause), impact, own_score in zip(worst, impacts, own_scores, strict=True):
        arriving = causes.on(cause)
        route = causes.route(min(arriving, key=lambda one: (not one.failure.check.blocks, one.hops)))
        failing = [one.failure.check for one in arriving]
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
    """Split the lost points between the dataset's own checks and its largest upstream risk. Others cost nothing."""
    if trust_score is None:
        return []
    quality = mesh.qualities[node]
    culprits = quality.culprits
    upstream_points = 0.0
    if risks:
        upstream_points = -risks[0].impact if culprits else 100 - trust_score
    shares = np.array([1 if quality.gated else current.weight for current in culprits], dtype=float)
    # Rounding the running total, not each part, keeps the sum exact.
    totals = trust.published(max(100 - trust_score - upstream_points, 0) * shares.cumsum() / (shares.sum() or 1))
    losses = [
        Loss(kind="check", cause=current.label, points=round(points, 2))
        for current, points in zip(culprits, np.diff(totals, prepend=0).tolist(), strict=True)
    ]
    if upstream_points:
        losses.append(Loss(kind="upstream", cause=risks[0].dataset, points=round(upstream_points, 2)))
    return losses


def _warnings(mesh: Mesh, causes: Causes, context: GateContext) -> list[str]:
    node = causes.dataset
    entry, quality = mesh.catalog[node], mesh.qualities[node]
    applies = {
        "stale": quality.stale,
        "empty_batch": quality.empty_batch,
        "cycle": mesh.graph.on_cycle[node],
        "no_lineage": not entry.in_lineage and not entry.candidates,
        "ambiguous_name": bool(entry.candidates),
        "violation": bool(mesh.violations(np.array([node]))),
        "renamed": bool(entry.renamed_to),
        "dropped": entry.dropped_at is not None and not entry.renamed_to,
        "retired": quality.retired,
        "overridden": bool(quality.overridden),
        "unreadable_result": context.unreadable[node],
        "several_data_sources": bool(quality.data_sources),
        "earlier_anomaly": context.recent_bad_day(node),
        "stale_pull": context.pull_is_stale(mesh.rules(node)),
    }
    return [*(warning for warning, holds in applies.items() if holds), *context.assumptions(causes)]
