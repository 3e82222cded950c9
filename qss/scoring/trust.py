"""The trust formula. Each function takes one dataset's numbers or a whole mesh's, and NaN stands for null."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qss.model.arrays import Flags, Floats
from qss.model.records import Status
from qss.policy.rules import Rules

STATUSES: tuple[Status, ...] = ("unavailable", "critical", "degraded", "unverified", "healthy")
_UNAVAILABLE, _CRITICAL, _DEGRADED, _UNVERIFIED, _HEALTHY = range(5)


def risk(own: ArrayLike, hops: ArrayLike, decay: float) -> Floats:
    """What an ancestor with this own score, this many hops away, puts at stake: from 0 to 1."""
    return np.asarray(np.power(decay, hops) * (1 - np.asarray(own) / 100))


def upstream_score(largest_risk: ArrayLike) -> Floats:
    return np.asarray(100 * (1 - np.asarray(largest_risk)))


def trust_score(own: ArrayLike, upstream: ArrayLike, rules: Rules) -> Floats:
    own, upstream = np.asarray(own), np.asarray(upstream)
    both = own * upstream / 100 if rules.model == "product" else rules.alpha * own + rules.beta * upstream
    return np.where(np.isnan(own), upstream, np.where(np.isnan(upstream), own, both))


def status(own: Floats, trust: Floats, blocked: Flags, anomalous: Flags, rules: Rules) -> NDArray[np.intp]:
    """Indexes into STATUSES: the first that fits."""
    trust = published(trust)
    if not rules.scoring:
        return np.full(len(own), _UNAVAILABLE)
    status = np.where(np.isnan(own), _UNVERIFIED, _HEALTHY)
    status[anomalous | (trust < rules.warn_below)] = _DEGRADED
    status[blocked | (trust < rules.hold_below)] = _CRITICAL
    return status


def published(score: ArrayLike) -> Floats:
    """Two decimals. Rounding finely first makes two routes to one number round the same way."""
    return np.asarray(np.asarray(score, dtype=float).round(9).round(2) + 0.0)


def shown(score: ArrayLike | None) -> float | None:
    """One published score, or None."""
    return None if score is None or np.isnan(score) else float(published(score))
