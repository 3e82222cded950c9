"""What a failure reaches: seen from the failure with `reach()`, and from a dataset below it with `Causes`.

A failure crosses an edge if the job reads a place that it taints. Its risk fades with each hop, and ends at `max_hops`.
A block neither fades nor ends. What was built from a blocking failure stays exposed once it no longer arrives.
"""

import heapq
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qss.lineage.adjacency import UNREACHED, Search
from qss.lineage.columns import ColumnSearch, Places, includes, owners
from qss.lineage.region import Region
from qss.model.arrays import LOW_HALF, Flags, Nodes, distinct, located, numbers
from qss.model.columns import WHOLE
from qss.policy.rules import Rules
from qss.scoring import trust
from qss.scoring.failures import Failure, Failures, risk
from qss.scoring.propagation import Propagation

_EQUAL_WITHIN = 1e-12


class Reach(NamedTuple):
    arrives: Nodes
    """The failing dataset and those that its failures arrive at, over the lineage as it is. They are sorted."""
    hops: Nodes
    """To each of those."""
    affected: Nodes
    """The other datasets that it arrives at, and those that are still exposed to it."""

    def hops_to(self, nodes: Nodes) -> Nodes:
        at, is_reached = located(nodes, self.arrives)
        return np.where(is_reached, self.hops.take(at, mode="clip"), UNREACHED)


def reach(failures: Failures, dataset: int) -> Reach:
    """What one dataset's failures reach."""
    nodes, hops = _below(failures, failures.places_on(dataset), failures.max_hops)
    if failures.blocking[dataset]:
        blocked = _below(failures, failures.places_on(dataset, only_blocking=True), None)
        nodes, hops = np.append(nodes, blocked[0]), np.append(hops, blocked[1])
    nodes, first = np.unique(nodes, return_index=True)
    exposed = owners(failures.exposed[dataset].places) if dataset in failures.exposed else numbers()
    return Reach(nodes, hops[first], distinct(np.append(nodes[nodes != dataset], exposed)))


def blocked_by(failures: Failures, dataset: int) -> Nodes:
    """The other datasets that one dataset's blocking failures arrive at."""
    if not failures.blocking[dataset]:
        return numbers()
    nodes, _ = _below(failures, failures.places_on(dataset, only_blocking=True), None)
    return nodes.compress(nodes != dataset)


def reach_counts(failures: Failures, datasets: Sequence[int], among: Flags) -> dict[int, int]:
    """How many of `among` each dataset's failures affect, as `reach()` gives it, but for many at once."""
    mixed = {n for n in datasets if n in failures.exposed or len({one.check.blocks for one in failures.on(n)}) > 1}
    mixed &= failures.narrowed | failures.exposed.keys()
    counts = {node: int(np.count_nonzero(among[reach(failures, node).affected])) for node in mixed}
    for blocks, max_hops in ((True, None), (False, failures.max_hops)):
        some = [node for node in datasets if node not in mixed and failures.blocking[node] == blocks]
        starts = list(map(failures.places_on, some))
        region = Region(failures.columns.below, [place for places in starts for place in places], max_hops)
        found = region.count_from_each(starts, among)
        counts |= {node: count - int(among[node]) for node, count in zip(some, found, strict=True)}
    return counts


def _below(failures: Failures, places: Places, max_hops: int | None) -> tuple[Nodes, Nodes]:
    if max(places) <= LOW_HALF:  # whole datasets feed only whole ones, and that search is quicker
        search = failures.columns.tables.search_downstream(places)
        return (nodes := search.reached(max_hops)), search.hops[nodes]
    region = Region(failures.columns.below, places, max_hops)
    return region.datasets, region.by_dataset(region.hops)


class Cause(NamedTuple):
    """One failure that reaches the dataset in question."""

    failure: Failure
    hops: int | None
    """None if it no longer arrives, and the dataset is exposed to it."""


class Risk(NamedTuple):
    size: float
    dataset: int


Counts = Callable[[Cause], bool]
_Waiting = tuple[float, int, int, bool]
"""A risk's size, negated; its dataset's rank and node; and whether the size is only a bound."""


class Causes:
    """The failures that reach one dataset, or those of its columns that another is built from.

    In a dense mesh half of all datasets are ancestors, so the search goes upstream only as far as an answer needs.
    """

    def __init__(self, propagation: Propagation, dataset: int, read_by: int | None = None) -> None:
        self._propagation, self._failures = propagation, propagation.failures
        self.dataset, self.read_by = dataset, read_by

    def blocking(self, furthest_first: bool = False) -> Iterator[Cause]:
        """The blocking failures that arrive, and then those that it is exposed to."""
        if self._propagation.is_worth_asking and not self.is_blocked():
            return
        for dataset in self.ancestors(self._failures.blocking, furthest_first=furthest_first):
            yield from (cause for cause in self.on(dataset) if cause.failure.check.blocks)
        for dataset in self.exposed_to():
            yield from (Cause(failure, None) for failure in self._failures.exposed[dataset].failures)

    def is_blocked(self) -> bool:
        """Whether `blocking()` has any, by the arrays of the whole mesh."""
        if not self._propagation.received.blocked[self.dataset]:
            return False
        return self.reads_any(self._propagation.blocked_places(numbers([self.dataset])))

    def least_trust(self, rules: Rules) -> float | None:
        """By the arrays of the whole mesh. Neither an excuse nor reading fewer columns can lower it."""
        own, upstream = self._failures.own[self.dataset], self._propagation.upstream(self.dataset)
        return trust.shown(trust.trust_score(own, upstream, rules))

    def exposed_to(self) -> list[int]:
        exposures = self._failures.exposures_of(numbers([self.dataset]))
        return [cause for cause, one in exposures.items() if self.reads_any(one.places)]

    def reads_any(self, places: Nodes) -> bool:
        """Whether any of these places is among the dataset's that are asked about."""
        return bool(includes(self._places, places.compress(owners(places) == self.dataset)).any())

    def trust(self, rules: Rules, counts: Counts | None = None) -> float | None:
        """By the failures that count; by default, by all."""
        failures, node = self._failures, self.dataset
        if self._propagation.is_worth_asking:
            takes_all = not counts and (self.read_by is None or not failures.narrowed)
            if takes_all or not (failures.failing[node] or self._propagation.received.risk[node] > 0):
                return self.least_trust(rules)
        own = failures.own[node] if np.isnan(failures.own[node]) else 100 * (1 - self._risk(self.own(counts)))
        above = self.ancestors(self._propagation.scored, failures.max_hops)
        has_a_score = any(other != node for other in above)
        upstream = trust.upstream_score(self._risk(self.worst(counts))) if has_a_score else np.nan
        return trust.shown(trust.trust_score(own, upstream, rules))

    def own(self, counts: Counts | None = None) -> list[Cause]:
        """The dataset's own failures, of what is read. A cycle brings none of the others back to it."""
        return list(filter(counts, (cause for cause in self.on(self.dataset) if cause.hops == 0)))

    def worst(self, counts: Counts | None = None) -> list[Cause]:
        """The failures of the ancestor that brings the largest risk."""
        worst, largest = [], 0.0
        for at_most, dataset in self.risks():
            if at_most <= largest + _EQUAL_WITHIN:
                break
            causes = list(filter(counts, self.on(dataset)))
            if (size := self._risk(causes)) > largest + _EQUAL_WITHIN:
                worst, largest = causes, size
            if at_most <= largest + _EQUAL_WITHIN:  # asking for the next would search further
                break
        return worst

    def risks(self) -> Iterator[Risk]:
        """Of each ancestor that brings one: the worst first, ties by id."""
        own, decay, unseen = self._failures.own, self._failures.decay, self._propagation.losing
        rank, waiting = self._failures.columns.tables.rank, list[_Waiting]()
        for hops, ring in enumerate(self._tables.rings(self._failures.max_hops)):
            losing = ring[own[ring] < 100]
            sizes = trust.risk(own[losing], hops, decay).round(12)
            for size, dataset in zip(sizes.tolist(), losing.tolist(), strict=True) if hops else ():
                heapq.heappush(waiting, (-size, rank[dataset], dataset, dataset in self._failures.narrowed))
            if not (unseen := unseen - len(losing)):
                break
            yield from self._larger_than(float(trust.risk(self._propagation.lowest_own, hops + 1, decay)), waiting)
        yield from self._larger_than(0, waiting)

    def ancestors(self, among: Flags, max_hops: int | None = None, furthest_first: bool = False) -> Iterator[int]:
        """Those of some datasets that are at or above this one, whichever columns are read. Ties go by id."""
        found = self._rings_among(among, max_hops)
        for ring in reversed(list(found)) if furthest_first else found:
            yield from ring.tolist()

    def on(self, ancestor: int) -> list[Cause]:
        """The failures of one of `ancestors()` that arrive."""
        causes = []
        for failure in self._failures.on(ancestor):
            limit = None if failure.check.blocks else self._failures.max_hops
            if failure.is_narrowed:
                found = (self._by_column.hops(place, limit) for place in failure.places)
                hops = min((one for one in found if one is not None), default=None)
            else:
                hops = None if self._tables.hops[ancestor] == UNREACHED else int(self._tables.hops[ancestor])
            if hops is not None and (limit is None or hops <= limit):
                causes.append(Cause(failure, hops))
        return causes

    def path_from(self, ancestor: int) -> list[int]:
        """A shortest way down from one of `ancestors()`, whichever columns are read."""
        return self._failures.columns.tables.path(ancestor, self._tables.hops)

    def route(self, cause: Cause) -> list[tuple[int, str]]:
        """The datasets on a shortest way down from a cause, each with the column that carries its failure."""
        columns, failure = self._failures.columns, cause.failure
        if not failure.is_narrowed:
            return [(node, WHOLE) for node in self.path_from(failure.dataset)]
        start = min(
            (one for one in failure.places if self._by_column.hops(one, cause.hops) == cause.hops), key=columns.column
        )
        places = list(self._by_column.path(start))
        names = [columns.column(place) for place in places]
        names[0] = names[0] or ", ".join(failure.check.check.columns)
        return list(zip(owners(numbers(places)).tolist(), names, strict=True))

    def _risk(self, causes: list[Cause]) -> float:
        near = [(one, hops) for one, hops in causes if hops is not None and hops <= self._failures.max_hops]
        return float(risk([one for one, _ in near], [self._failures.decay**hops for _, hops in near]))

    def _larger_than(self, further_up: float, waiting: list[_Waiting]) -> Iterator[Risk]:
        """A narrowed risk waits under its upper bound, and is worked out only if that comes to be the largest."""
        while waiting and -waiting[0][0] > further_up + _EQUAL_WITHIN * bool(further_up):
            size, rank, dataset, is_a_bound = heapq.heappop(waiting)
            if is_a_bound:
                heapq.heappush(waiting, (-round(self._risk(self.on(dataset)), 12), rank, dataset, False))
            else:
                yield Risk(-size, dataset)

    def _rings_among(self, among: Flags, max_hops: int | None) -> Iterator[Nodes]:
        unseen = np.count_nonzero(among)
        for ring in self._tables.rings(max_hops):
            self._propagation.note_search(len(ring))
            found = ring[among[ring]]
            yield self._failures.columns.catalog.by_id(found) if len(found) > 1 else found
            if not (unseen := unseen - len(found)):
                return

    @cached_property
    def _places(self) -> Nodes:
        return self._failures.columns.within(self.dataset, self.read_by)

    @cached_property
    def _tables(self) -> Search:
        return self._failures.columns.tables.search_upstream([self.dataset])

    @cached_property
    def _by_column(self) -> ColumnSearch:
        return ColumnSearch(self._failures.columns, self._places)
