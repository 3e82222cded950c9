"""What `reach.py` finds for one dataset, worked out for many at once. A property test holds them equal."""

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qss.lineage.columns import owners
from qss.lineage.graph import Graph
from qss.lineage.region import Region
from qss.model.arrays import Flags, Floats, Index, Nodes, distinct, located, numbers, overwritten
from qss.scoring import trust
from qss.scoring.failures import Failures, risk

_NOTHING = -np.inf  # no scored dataset, as against a risk of 0; it survives both decay and maximum
_BATCH = 256
_MOST_OUTDATED = 20_000
_STEPS_BY_HOP, _STEPS_IN_ANY_PASS, _STEPS_BY_DATASET = 100, 20_000, 10


class Received(NamedTuple):
    """What each dataset receives from those above it."""

    risk: Floats
    """The largest."""
    origin: Nodes
    """Whose risk that is. On a cycle, it may name the dataset itself."""
    blocked: Flags
    """A blocking failure arrives, or the dataset is exposed to one."""
    blocked_columns: Index
    """Where in it: the numbers of the places' names."""
    outdated: frozenset[int] = frozenset()
    """What is at or below these has changed since."""
    only_worse: bool = False
    """The changes have only added failures, so what came from elsewhere need not be worked out again."""

    def blocked_places(self, nodes: Nodes) -> Nodes:
        nodes, columns = self.blocked_columns.items(nodes)
        return np.asarray(columns << 32 | nodes)

    def but_for(self, changed: Collection[int]) -> "Received | None":
        """With these outdated too. None if keeping track would cost more than it saves."""
        if len(self.outdated) + len(changed) > _MOST_OUTDATED:
            return None
        return self._replace(outdated=self.outdated.union(changed), only_worse=False) if changed else self


class Propagation:
    """Each array is worked out when it is first needed: from an earlier one if there is any, only where it differs."""

    def __init__(self, failures: Failures, earlier: Received | None = None) -> None:
        self.failures, self._earlier, self._steps = failures, earlier, 0

    @cached_property
    def received(self) -> Received:
        tables, earlier = self.failures.columns.tables, self._earlier
        if earlier is None:
            earlier, changed = (
                Received(np.zeros(0), numbers(), np.zeros(0, dtype=bool), Index()),
                np.arange(tables.size),
            )
        elif earlier.outdated:
            changed = tables.search_downstream(numbers(earlier.outdated)).reached()
        else:
            return earlier
        sources = changed if earlier.only_worse else tables.search_upstream(changed).reached()
        above = self.failures.columns.catalog.by_id(sources)
        at = tables.rank[above].searchsorted(tables.rank[changed])
        (risks, origins), blocked = self._largest_risks(above), self._blocked_places(above, changed)
        risks, origins = risks[at], origins[at]
        if earlier.only_worse:
            origins = np.where(risks > earlier.risk[changed], origins, earlier.origin[changed])
            risks = np.maximum(risks, earlier.risk[changed])
            blocked = np.union1d(blocked, earlier.blocked_places(changed))
        return Received(
            overwritten(earlier.risk, tables.size, 0, changed, risks),
            overwritten(earlier.origin, tables.size, 0, changed, origins),
            overwritten(earlier.blocked, tables.size, False, changed, np.isin(changed, owners(blocked))),
            earlier.blocked_columns.without(changed).adding(owners(blocked), blocked >> 32),
        )

    @property
    def latest(self) -> Received | None:
        """What a later mesh can start from."""
        return vars(self).get("received", self._earlier)

    def upstream(self, nodes: Nodes | int) -> Floats:
        largest = self.received.risk[nodes]
        return trust.upstream_score(np.where(largest == _NOTHING, np.nan, largest))

    def blocked_places(self, nodes: Nodes) -> Nodes:
        """Those of some datasets, in no order."""
        return self.received.blocked_places(nodes)

    def nearest_blocker(self, dataset: int) -> int | None:
        return self._nearest_blockers.get(dataset)

    def note_search(self, datasets: int) -> None:
        """A search has gone one hop further, and found so many."""
        self._steps += _STEPS_BY_HOP + datasets

    @property
    def is_searched_often(self) -> bool:
        """Whether searches have cost as much as a pass over all datasets. Until then, nobody should wait for one."""
        return self._steps > _STEPS_IN_ANY_PASS + _STEPS_BY_DATASET * len(self.failures.own)

    @property
    def is_worth_asking(self) -> bool:
        """Whether `received` is quicker than a search."""
        return (self.latest is not None and not self.latest.outdated) or self.is_searched_often

    @cached_property
    def scored(self) -> Flags:
        return np.asarray(~np.isnan(self.failures.own))

    @cached_property
    def losing(self) -> int:
        """How many datasets have lost points. With `lowest_own`, it tells a search when it can stop."""
        return int(np.count_nonzero(self.failures.own < 100))

    @cached_property
    def lowest_own(self) -> float:
        return float(np.fmin.reduce(self.failures.own, initial=100))

    @cached_property
    def _nearest_blockers(self) -> dict[int, int]:
        columns, catalog = self.failures.columns, self.failures.columns.catalog
        region = Region(columns.below, self._blocking_places(np.flatnonzero(self.failures.blocking)))
        starts = np.flatnonzero(region.hops == 0)
        ranks, hops = region.graph.nearest_above(starts, catalog.rank[region.owner[starts]])
        nearest_last = np.lexsort((ranks, hops))[::-1]
        return dict(
            zip(region.owner[nearest_last].tolist(), catalog.in_order[ranks[nearest_last]].tolist(), strict=True)
        )

    def _blocking_places(self, nodes: Nodes) -> Nodes:
        blockers = nodes[self.failures.blocking[nodes]].tolist()
        return numbers(place for node in blockers for place in self.failures.places_on(node, only_blocking=True))

    def _blocked_places(self, above: Nodes, nodes: Nodes) -> Nodes:
        """Those of some datasets, from the failures of those `above`, and from exposure."""
        exposed = (one.places for one in self.failures.exposures_of(nodes).values())
        places = np.concatenate([Region(self.failures.columns.below, self._blocking_places(above)).places, *exposed])
        return places.compress(np.isin(owners(places), nodes))

    def _largest_risks(self, nodes: Nodes) -> tuple[Floats, Nodes]:
        """What some nodes, which are in the order of their ids, receive from one another."""
        failures, is_narrowed = self.failures, located(nodes, distinct(numbers(self.failures.narrowed)))[1]
        own = np.nan_to_num(trust.risk(failures.own[nodes], 0, failures.decay), nan=_NOTHING)
        own[is_narrowed] = np.minimum(own[is_narrowed], 0)
        largest, origins = _carried_down(failures.columns.tables.among(nodes), own, failures.decay, failures.max_hops)
        origins, position = nodes[origins], np.full(len(failures.own), -1, dtype=np.int32)
        position[nodes] = np.arange(len(nodes))

        # A sum over checks cannot be carried hop by hop as a maximum can, so these have searches of their own.
        factors = np.append(np.power(failures.decay, np.arange(failures.max_hops + 1)), 0)
        for batch in _batches(failures, nodes[is_narrowed].tolist()):
            starts = {node: sorted({one.places for one in failures.on(node)}) for node in batch}
            groups = [places for some in starts.values() for places in some]
            region = Region(failures.columns.below, np.concatenate(groups), failures.max_hops)
            each, positions = region.hops_from_each(groups), position[region.datasets]
            for origin, some in starts.items():
                hops = {places: next(each) for places in some}
                near = np.flatnonzero(np.minimum.reduce([*hops.values()]) <= failures.max_hops)
                near = near[(positions[near] >= 0) & (region.datasets[near] != origin)]
                risks = risk(failures.on(origin), [factors[hops[one.places][near]] for one in failures.on(origin)])
                is_larger = risks > np.maximum(largest[at := positions[near]], 0)
                largest[at[is_larger]], origins[at[is_larger]] = risks[is_larger], origin
        return largest, origins


def _batches(failures: Failures, origins: list[int]) -> list[list[int]]:
    """Those that share a region. Small ones are quicker to search, unless each would be most of the mesh."""
    tables = failures.columns.tables
    is_dense = len(origins) > _BATCH and len(tables.search_downstream(origins[:_BATCH]).reached()) * 2 > tables.size
    return [origins] if is_dense else [origins[first : first + _BATCH] for first in range(0, len(origins), _BATCH)]


def _carried_down(graph: Graph, own: Floats, decay: float, max_hops: int) -> tuple[Floats, Nodes]:
    """Each round carries risks one hop further, along all edges at once.

    A cycle must not return a dataset's failure to it. So each dataset offers its children the largest risk
    that it knows, with that risk's origin, and the largest of any other origin to fall back on. Returns the largest
    risk that each receives, and the origin of the largest that it was offered, which may be itself.
    """
    size, parents = graph.size, graph.upstream
    largest, largest_origin = np.full(size, _NOTHING), np.arange(size)
    if not len(parents):
        return largest, largest_origin
    starts = np.flatnonzero(np.diff(graph.downstream, prepend=-1))
    children, fan_in = graph.downstream[starts], np.diff(starts, append=len(parents))

    first, origin, second = own.copy(), np.arange(size), np.full(size, _NOTHING)
    own_risk = first[children]
    for _ in range(max_hops):
        offers, origins = first[parents], origin[parents]
        top = np.maximum.reduceat(offers, starts)
        top_origin = np.minimum.reduceat(np.where(offers == top.repeat(fan_in), origins, size), starts)
        others = np.where(origins == top_origin.repeat(fan_in), second[parents], offers)
        runner_up = decay * np.maximum.reduceat(others, starts)
        received = np.where(top_origin == children, runner_up, decay * top)

        own_is_worse = (own_risk > received) | ((own_risk == received) & (children <= top_origin))
        first[children] = np.maximum(own_risk, received)
        origin[children] = np.where(own_is_worse, children, top_origin)
        second[children] = np.where(own_is_worse, received, np.maximum(own_risk, runner_up))
        largest[children], largest_origin[children] = received, top_origin
    return largest, largest_origin
