"""How own scores spread down the lineage: to every dataset in one pass, or to one dataset with the reasons."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Self

import numpy as np

from qss.scoring import trust
from qss.scoring.graph import UNREACHED, Graph, Nodes
from qss.scoring.trust import Flags, Floats

_NOTHING = -np.inf  # no scored dataset, as against a risk of 0; it survives both decay and maximum
_SEARCHES_WORTH_A_PASS = 100
_FORGIVEN_KEPT = 8


@dataclass(frozen=True)
class Ancestry:
    """One dataset's ancestors within reach, or the nearest of them."""

    hops: Nodes
    """By node, for the whole mesh."""
    found: Nodes
    """The dataset and these ancestors: nearest first, ties by id."""
    risky: Nodes
    """Those with a risk above 0: worst first, ties by id."""
    risks: Floats
    blockers: Nodes
    """Those with a failing gating check, the dataset itself included: furthest upstream first."""
    beyond: float
    """No ancestor that is further away has a larger risk."""

    def has_the_worst(self, number: int) -> bool:
        return not self.beyond or (len(self.risks) >= number and bool(self.risks[number - 1] > self.beyond + 1e-12))


@dataclass(frozen=True)
class Spread:
    graph: Graph
    own: Floats
    """What each dataset hands on; NaN for nothing."""
    blocking: Flags
    decay: float
    max_hops: int
    _searches: Iterator[int] = field(default_factory=count, init=False)
    _forgiven: dict[bytes, Self] = field(default_factory=dict, init=False)

    @cached_property
    def upstream(self) -> Floats:
        largest, _ = self._largest_risks
        return trust.upstream_score(np.where(largest == _NOTHING, np.nan, largest))

    @cached_property
    def blocked(self) -> Flags:
        return np.asarray(self.graph.hops_from(np.flatnonzero(self.blocking), self.max_hops) != UNREACHED)

    def upstream_of(self, node: int) -> float:
        """By a search of its own, since a gate that is asked just after a change must not wait for the whole pass."""
        if "upstream" in vars(self) or next(self._searches) >= _SEARCHES_WORTH_A_PASS:
            return float(self.upstream[node])

        def has_a_score(ancestry: Ancestry) -> bool:
            return not np.isnan(self.own[ancestry.found[1:]]).all()

        ancestry = self.ancestry(node, lambda nearest: nearest.has_the_worst(1) and has_a_score(nearest))
        return float(trust.upstream_score(ancestry.risks.max(initial=0))) if has_a_score(ancestry) else np.nan

    def top_risk(self, node: int) -> int | None:
        """The ancestor behind the upstream score, if that is below 100."""
        largest, origins = self._largest_risks
        if largest[node] <= 0:
            return None
        return int(
            origins[node] if origins[node] != node else self.ancestry(node, lambda a: a.has_the_worst(1)).risky[0]
        )

    def ancestry(self, node: int, suffices: Callable[[Ancestry], bool] | None = None) -> Ancestry:
        """Hop by hop, until the nearest suffice: in a dense mesh, half of all datasets are ancestors."""
        rings = []
        for hops, ring in self.graph.rings_above(node, self.max_hops):
            rings.append(ring)
            if suffices and len(rings) > 1 and suffices(nearest := self._ancestry(hops, rings)):
                return nearest
        return self._ancestry(hops, rings)

    def has_every_blocker(self, nearest: Ancestry) -> bool:
        return not self.blocked[nearest.found[0]] or len(nearest.blockers) == int(np.count_nonzero(self.blocking))

    def forgiving(self, nodes: Nodes) -> Self:
        """The spread if every check of these datasets passed."""
        failing = nodes[self.own[nodes] < 100]
        if not len(failing):
            return self
        if (forgiven := self._forgiven.get(failing.tobytes())) is None:
            own, blocking = self.own.copy(), self.blocking.copy()
            own[failing], blocking[failing] = 100, False
            forgiven = replace(self, own=own, blocking=blocking)
            if len(self._forgiven) < _FORGIVEN_KEPT:
                self._forgiven[failing.tobytes()] = forgiven
        return forgiven

    def _ancestry(self, hops: Nodes, rings: list[Nodes]) -> Ancestry:
        found = np.concatenate(rings)
        risky = found[1:][self.own[found[1:]] < 100]
        risks = trust.risk(self.own[risky], hops[risky], self.decay)
        worst_first = np.lexsort((risky, -risks.round(12)))
        blockers = found[self.blocking[found]]
        furthest_first = np.argsort(-hops[blockers], kind="stable")
        beyond = float(trust.risk(self._lowest_own, len(rings), self.decay))
        return Ancestry(hops, found, risky[worst_first], risks[worst_first], blockers[furthest_first], beyond)

    @cached_property
    def _lowest_own(self) -> float:
        return float(np.fmin.reduce(self.own, initial=100))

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
