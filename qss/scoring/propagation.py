"""How own scores spread down the lineage: to every dataset in one pass, or to one dataset with the reasons."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import NamedTuple, Self

import numpy as np

from qss.checks.judging import CurrentCheck
from qss.lineage.columns import ColumnGraph
from qss.lineage.graph import UNREACHED, Graph
from qss.model.arrays import Flags, Floats, Nodes
from qss.model.columns import WHOLE
from qss.scoring import failures, trust
from qss.scoring.failures import Fault, Faults

_NOTHING = -np.inf  # no scored dataset, as against a risk of 0; it survives both decay and maximum
_SEARCHES_WORTH_A_PASS = 100
_FORGIVEN_KEPT = 8


class Exposed(NamedTuple):
    """What was built from a blocking failure that no longer reaches it: it was mended, or a job has changed."""

    places: Nodes
    checks: tuple[CurrentCheck, ...]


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
    """Those with a blocking failure, the dataset itself included: furthest upstream first."""
    beyond: float
    """No ancestor that is further away has a larger risk."""
    own: float
    """The dataset's own score, by the checks that bear on what is read of it."""
    place_hops: Nodes | None = None
    """By place, where column maps matter."""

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
    columns: ColumnGraph | None = None
    """Given if either of the next two is."""
    faults: Faults = field(default_factory=dict)
    """For the datasets whose failures a column map may keep from crossing an edge."""
    exposed: Mapping[int, Exposed] = field(default_factory=dict)
    """By cause."""
    _searches: Iterator[int] = field(default_factory=count, init=False)
    _forgiven: dict[bytes, Self] = field(default_factory=dict, init=False)

    @cached_property
    def upstream(self) -> Floats:
        largest, _ = self._largest_risks
        if self.faults:
            largest = np.where(self._largest_by_column[0] > 0, np.maximum(largest, self._largest_by_column[0]), largest)
        return trust.upstream_score(np.where(largest == _NOTHING, np.nan, largest))

    @cached_property
    def failing(self) -> Flags:
        """The datasets that lose points or block. A failed build blocks, and costs no point."""
        return np.asarray((self.own < 100) | self.blocking)

    @cached_property
    def blocked(self) -> Flags:
        if self.columns is None:
            return self._blocked_places
        flags = np.zeros(self.graph.size, dtype=bool)
        flags[self.columns.owner[self._blocked_places]] = True
        return flags

    @cached_property
    def below_a_narrowed_block(self) -> Flags:
        """Where a blocking failure that column maps may stop would reach without them."""
        causes = [node for node in self.faults if self.blocking[node]]
        return np.asarray(self.graph.hops_from(causes, self.max_hops) != UNREACHED)

    def is_blocked(self, node: int, read_by: int | None = None) -> bool:
        return bool(self._blocked_places[self.within(node, read_by)].any())

    def exposed_to(self, node: int, read_by: int | None = None) -> list[int]:
        """The causes that no longer reach it, and whose bad data it still holds."""
        return [cause for cause, one in self.exposed.items() if np.isin(self.within(node, read_by), one.places).any()]

    def scores_of(self, node: int, read_by: int | None) -> tuple[float, float]:
        """Its own score and its upstream score, as far as they bear on what another dataset reads of it."""
        if read_by is None or not self.faults:
            return float(self.own[node]), self.upstream_of(node)
        ancestry = self.ancestry(node, read_by=read_by)
        has_a_score = not np.isnan(self.own[ancestry.found[1:]]).all()
        return ancestry.own, float(trust.upstream_score(ancestry.risks.max(initial=0))) if has_a_score else np.nan

    def hops_from(self, node: int) -> Nodes:
        """To each dataset that its failures reach."""
        if self.columns is None or node not in self.faults:
            return self.graph.hops_from([node], self.max_hops)
        places = sorted({place for fault in self.faults[node] for place in fault.places})
        return self.columns.by_dataset(self.columns.graph.hops_from(places, self.max_hops))

    def reach_counts(self, nodes: Sequence[int], among: Flags) -> dict[int, int]:
        counts = self.graph.reach_counts([node for node in nodes if node not in self.faults], self.max_hops, among)
        if self.columns and (faults := {node: self.faults[node] for node in nodes if node in self.faults}):
            each = failures.risks_from_each(self.columns, faults, 1, self.max_hops)
            counts |= {node: int(np.count_nonzero(risks[among])) for node, risks in each}
        return counts

    def route(self, cause: int, ancestry: Ancestry) -> list[tuple[int, str]]:
        """The datasets on the way down from a cause, each with the column that carries its failure."""
        if self.columns is None or ancestry.place_hops is None or cause not in self.faults:
            return [(node, WHOLE) for node in self.graph.path(cause, ancestry.hops)]
        hops = ancestry.place_hops
        fault = min(self._reaching(cause, hops), key=lambda pair: (not pair[0].blocks, pair[1]))[0]
        start = min((place for place in fault.places if hops[place] != UNREACHED), key=hops.__getitem__)
        places = self.columns.graph.path(start, hops)
        names = [self.columns.column(place) for place in places]
        names[0] = names[0] or ", ".join(fault.checks[0].check.columns)
        return list(zip(self.columns.owner[places].tolist(), names, strict=True))

    def checks_reaching(self, cause: int, failing: Sequence[CurrentCheck], ancestry: Ancestry) -> list[CurrentCheck]:
        if ancestry.place_hops is None or cause not in self.faults:
            return list(failing)
        reaching = {check for fault, _ in self._reaching(cause, ancestry.place_hops) for check in fault.checks}
        return [check for check in failing if check in reaching]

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
        if self.faults and self._largest_by_column[0][node] > max(largest[node], 0):
            return int(self._largest_by_column[1][node])
        if largest[node] <= 0:
            return None
        return int(
            origins[node] if origins[node] != node else self.ancestry(node, lambda a: a.has_the_worst(1)).risky[0]
        )

    def ancestry(
        self, node: int, suffices: Callable[[Ancestry], bool] | None = None, read_by: int | None = None
    ) -> Ancestry:
        """Hop by hop, until the nearest suffice: in a dense mesh, half of all datasets are ancestors."""
        rings = []
        for hops, ring in self.graph.rings_above(node, self.max_hops):
            rings.append(ring)
            if suffices and not self.faults and len(rings) > 1 and suffices(nearest := self._ancestry(hops, rings)):
                return nearest
        whole = self._ancestry(hops, rings)
        return self._by_column(whole, self.within(node, read_by)) if self.faults else whole

    def has_every_blocker(self, nearest: Ancestry) -> bool:
        return not self.blocked[nearest.found[0]] or len(nearest.blockers) == int(np.count_nonzero(self.blocking))

    def forgiving(self, nodes: Nodes) -> Self:
        """The spread if every check of these datasets passed, and always had."""
        failing = nodes[self.failing[nodes] | np.isin(nodes, list(self.exposed))]
        if not len(failing):
            return self
        if (forgiven := self._forgiven.get(failing.tobytes())) is None:
            own, blocking, gone = self.own.copy(), self.blocking.copy(), set(failing.tolist())
            own[failing[own[failing] < 100]], blocking[failing] = 100, False
            faults = {node: some for node, some in self.faults.items() if node not in gone}
            exposed = {node: one for node, one in self.exposed.items() if node not in gone}
            forgiven = replace(self, own=own, blocking=blocking, faults=faults, exposed=exposed)
            if len(self._forgiven) < _FORGIVEN_KEPT:
                self._forgiven[failing.tobytes()] = forgiven
        return forgiven

    def rebuilding(self, nodes: Nodes) -> Self:
        """The spread if these datasets had been rebuilt."""
        if self.columns is None or not self.exposed:
            return self
        owner = self.columns.owner
        left = {
            cause: one._replace(places=one.places[~np.isin(owner[one.places], nodes)])
            for cause, one in self.exposed.items()
        }
        return (
            self
            if all(len(left[c].places) == len(one.places) for c, one in self.exposed.items())
            else replace(self, exposed=left)
        )

    def within(self, node: int, read_by: int | None) -> Nodes:
        return np.array([node]) if self.columns is None else self.columns.within(node, read_by)

    def _reaching(self, cause: int, place_hops: Nodes) -> list[tuple[Fault, int]]:
        return [(fault, hops) for fault in self.faults[cause] if (hops := fault.hops(place_hops)) is not None]

    def _by_column(self, whole: Ancestry, read: Nodes) -> Ancestry:
        """Puts the risks that column maps may narrow in the place of those that the tables' lineage gives."""
        assert self.columns is not None
        place_hops, node = self.columns.graph.hops_to(read, self.max_hops), int(whole.found[0])
        risks, own, passing = dict(zip(whole.risky.tolist(), whole.risks.tolist(), strict=True)), whole.own, set()
        for cause in self.faults.keys() & {node, *risks, *whole.blockers.tolist()}:
            reaching = self._reaching(cause, place_hops)
            # A cycle does not bring a dataset's own failure back to it.
            counted = [(fault, hops) for fault, hops in reaching if cause != node or not hops]
            risk = float(failures.risk([fault for fault, _ in counted], [self.decay**hops for _, hops in counted]))
            if cause == node:
                own = own if np.isnan(own) else 100 * (1 - risk)
            else:
                risks[cause] = risk
            if not any(fault.blocks for fault, _ in reaching):
                passing.add(cause)
        risky = sorted((cause for cause in risks if risks[cause]), key=lambda cause: (-round(risks[cause], 12), cause))
        return replace(
            whole,
            risky=np.array(risky, dtype=np.intp),
            risks=np.array([risks[cause] for cause in risky]),
            blockers=whole.blockers[~np.isin(whole.blockers, list(passing))],
            own=own,
            place_hops=place_hops,
        )

    def _ancestry(self, hops: Nodes, rings: list[Nodes]) -> Ancestry:
        found = np.concatenate(rings)
        risky = found[1:][self.own[found[1:]] < 100]
        risks = trust.risk(self.own[risky], hops[risky], self.decay)
        worst_first = np.lexsort((risky, -risks.round(12)))
        blockers = found[self.blocking[found]]
        furthest_first = np.argsort(-hops[blockers], kind="stable")
        beyond = float(trust.risk(self._lowest_own, len(rings), self.decay))
        return Ancestry(
            hops,
            found,
            risky[worst_first],
            risks[worst_first],
            blockers[furthest_first],
            beyond,
            float(self.own[found[0]]),
        )

    @cached_property
    def _blocked_places(self) -> Flags:
        starts = [node for node in np.flatnonzero(self.blocking).tolist() if node not in self.faults]
        starts += [place for some in self.faults.values() for fault in some if fault.blocks for place in fault.places]
        flags = (self.columns.graph if self.columns else self.graph).hops_from(starts, self.max_hops) != UNREACHED
        for one in self.exposed.values():
            flags[one.places] = True
        return np.asarray(flags)

    @cached_property
    def _largest_by_column(self) -> tuple[Floats, Nodes]:
        """A sum over checks cannot be carried hop by hop as a maximum can, so each origin has searches of its own."""
        assert self.columns is not None
        largest, origins = np.zeros(self.graph.size), np.arange(self.graph.size)
        for origin, risks in failures.risks_from_each(self.columns, self.faults, self.decay, self.max_hops):
            origins[risks > largest] = origin
            np.maximum(largest, risks, out=largest)
        return largest, origins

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
        first[list(self.faults)] = np.minimum(first[list(self.faults)], 0)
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
