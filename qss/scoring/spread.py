"""How own scores spread down the lineage: to every dataset in one pass, or to one dataset with the reasons."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from qss.scoring import trust
from qss.scoring.graph import UNREACHED, Graph, Nodes
from qss.scoring.trust import Flags, Floats

_NOTHING = -np.inf  # no scored dataset, as against a risk of 0; it survives both decay and maximum


@dataclass(frozen=True)
class Ancestry:
    """One dataset's ancestors within reach."""

    hops: Nodes
    """By node, for the whole mesh."""
    risky: Nodes
    """Those with a risk above 0: worst first, ties by id."""
    risks: Floats
    blockers: Nodes
    """Those with a failing gating check, the dataset itself included: furthest upstream first."""


@dataclass(frozen=True)
class Spread:
    graph: Graph
    own: Floats
    """What each dataset hands on; NaN for nothing."""
    blocking: Flags
    decay: float
    max_hops: int

    @cached_property
    def upstream(self) -> Floats:
        largest, _ = self._largest_risks
        return trust.upstream_score(np.where(largest == _NOTHING, np.nan, largest))

    @cached_property
    def blocked(self) -> Flags:
        return np.asarray(self.graph.hops_from(np.flatnonzero(self.blocking), self.max_hops) != UNREACHED)

    def top_risk(self, node: int) -> int | None:
        """The ancestor behind the upstream score, if that is below 100."""
        largest, origins = self._largest_risks
        if largest[node] <= 0:
            return None
        return int(origins[node] if origins[node] != node else self.ancestry(node).risky[0])

    def ancestry(self, node: int) -> Ancestry:
        hops = self.graph.hops_to([node], self.max_hops)
        risky = np.flatnonzero((hops > 0) & (self.own < 100))
        risks = trust.risk(self.own[risky], hops[risky], self.decay)
        worst_first = np.argsort(-risks.round(12), kind="stable")
        blockers = np.flatnonzero((hops != UNREACHED) & self.blocking)
        furthest_first = np.argsort(-hops[blockers], kind="stable")
        return Ancestry(hops, risky[worst_first], risks[worst_first], blockers[furthest_first])

    def forgiving(self, nodes: Nodes) -> Self:
        """The spread if every check of these datasets passed."""
        failing = nodes[self.own[nodes] < 100]
        if not len(failing):
            return self
        own, blocking = self.own.copy(), self.blocking.copy()
        own[failing], blocking[failing] = 100, False
        return replace(self, own=own, blocking=blocking)

    @cached_property
    def _largest_risks(self) -> tuple[Floats, Nodes]:
        """Each round carries risks one hop further, along all edges at once.

        A cycle must not return a dataset's fault to it. So each dataset offers its children the largest risk
        that it knows, with that risk's origin, and the largest of any other origin to fall back on. Returns the largest
        risk that each receives, and the origin of the largest that it was offered, which may be itself.
        """
        size, parents = self.graph.size, self.graph.upstream
        largest, largest_origin = np.full(size, _NOTHING), np.arange(size)
        if not len(parents):
            return largest, largest_origin
        starts = np.flatnonzero(np.diff(self.graph.downstream, prepend=-1))
        children, fan_in = self.graph.downstream[starts], np.diff(starts, append=len(parents))

        first = np.nan_to_num(trust.risk(self.own, 0, self.decay), nan=_NOTHING)
        origin, second = np.arange(size), np.full(size, _NOTHING)
        own_risk = first[children]
        for _ in range(self.max_hops):
            offers, origins = first[parents], origin[parents]
            top = np.maximum.reduceat(offers, starts)
            top_origin = np.minimum.reduceat(np.where(offers == top.repeat(fan_in), origins, size), starts)
            others = np.where(origins == top_origin.repeat(fan_in), second[parents], offers)
            runner_up = self.decay * np.maximum.reduceat(others, starts)
            received = np.where(top_origin == children, runner_up, self.decay * top)

            own_is_worse = (own_risk > received) | ((own_risk == received) & (children <= top_origin))
            first[children] = np.maximum(own_risk, received)
            origin[children] = np.where(own_is_worse, children, top_origin)
            second[children] = np.where(own_is_worse, received, np.maximum(own_risk, runner_up))
            largest[children], largest_origin[children] = received, top_origin
        return largest, largest_origin
