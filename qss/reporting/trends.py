"""Coverage and trust now, beside what they were before the period."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from qss.advice.coverage.facts import members
from qss.documents.period import CoverageFigures, DomainTrust, Share, Top, Trend, TrustFigures
from qss.model.arrays import Flags
from qss.reporting.periods import COMPANY, Period
from qss.scoring.mesh import Mesh


class Shares(NamedTuple):
    """One kind of coverage at one time."""

    by_domain: Mapping[str, float]
    """With the `COMPANY`'s."""
    as_of: datetime


class ShareTrend(NamedTuple):
    now: Shares | None
    earlier: Shares | None


def dataset_shares(mesh: Mesh, now: datetime) -> Shares:
    """The share of each domain's datasets that have an own score."""
    counted = _counted(mesh)
    datasets, scored = _by_domain(mesh, counted), _by_domain(mesh, counted & _is_scored(mesh))
    return Shares(_with_company({name: scored.get(name, 0) / size for name, size in datasets.items()}, datasets), now)


def column_shares(mesh: Mesh, by_domain: Mapping[str, float], as_of: datetime) -> Shares:
    return Shares(_with_company(by_domain, _by_domain(mesh, _counted(mesh))), as_of)


def coverage_figures(
    mesh: Mesh, period: Period, domain: str | None, datasets: ShareTrend, columns: ShareTrend
) -> CoverageFigures:
    counted = _counted(mesh) & members(mesh, domain)
    scored = counted & _is_scored(mesh)
    is_recent = mesh.qualities.columns["validated_at"] >= period.start.timestamp()
    return CoverageFigures(
        datasets=np.count_nonzero(counted),
        scored=np.count_nonzero(scored),
        checked=np.count_nonzero(scored & is_recent),
        of_datasets=_trend(datasets, domain or COMPANY),
        of_columns=_trend(columns, domain or COMPANY),
    )


def trust_figures(mesh: Mesh, compared: Sequence[DomainTrust], domain: str | None, limit: int) -> TrustFigures:
    scored = _by_domain(mesh, _counted(mesh) & _is_scored(mesh) & members(mesh, domain))
    ours = [one for one in compared if one.domain in scored]
    falling = [one for one in ours if one.now < one.earlier]
    falling.sort(key=lambda one: (one.now - one.earlier, one.domain))
    return TrustFigures(
        compared=len(ours), not_compared=len(scored) - len(ours), falling=Top[DomainTrust].of(falling, limit)
    )


def _counted(mesh: Mesh) -> Flags:
    return mesh.listed & ~mesh.structure.opted_out


def _is_scored(mesh: Mesh) -> Flags:
    return ~np.isnan(mesh.failures.own)


def _by_domain(mesh: Mesh, among: Flags) -> dict[str, int]:
    counts = np.bincount(mesh.catalog.domain_numbers[among])
    return {mesh.catalog.domains[number]: int(counts[number]) for number in np.flatnonzero(counts).tolist()}


def _with_company(shares: Mapping[str, float], datasets: Mapping[str, int]) -> dict[str, float]:
    """The company's share is the mean of the domains', each weighted by its number of datasets."""
    known = {name: share for name, share in shares.items() if name in datasets}
    if known:
        known[COMPANY] = float(np.average([*known.values()], weights=[datasets[name] for name in known]))
    return {name: round(share, 4) for name, share in known.items()}


def _trend(trend: ShareTrend, domain: str) -> Trend:
    now, earlier = (
        Share(share=one.by_domain[domain], as_of=one.as_of) if one and domain in one.by_domain else None
        for one in trend
    )
    return Trend(now=now, earlier=earlier)
