"""What a failure reaches: seen from the failure with `reach()`, and from a dataset below it with `Causes`.

A failure crosses an edge if the job reads a place that it taints. Its risk fades with each hop, and ends at `max_hops`.
A block neither fades nor ends. What was built from a blocking failure stays exposed once it no longer arrives.
"""

import heapq
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qss.lineage.graph import UNREACHED, Search
from qss.model.arrays import Flags, Nodes
from qss.model.columns import WHOLE
from qss.policy.rules import Rules
from qss.scoring import trust
from qss.scoring.failures import Failure, Failures, risk
from qss.scoring.propagation import Propagation

_EQUAL_WITHIN = 1e-12


class Reach(NamedTuple):
    """By dataset."""

    hops: Nodes
    """From the failing dataset, over the lineage as it is; UNREACHED where nothing arrives."""
    affected: Flags
    """The other datasets that it arrives at, and those that are still exposed to it."""


def reach(failures: Failures, dataset: int) -> Reach:
    """What one dataset's failures reach."""
    columns = failures.columns
    hops = columns.by_dataset(columns.graph.hops_from(failures.places_on(dataset), failures.max_hops))
    if failures.blocking[dataset]:
        blocked = columns.by_dataset(columns.graph.hops_from(failures.places_on(dataset, only_blocking=True)))
        hops = np.where(hops == UNREACHED, blocked, hops)
    affected = hops > 0
    if dataset in failures.exposed:
        affected[columns.owner[failures.exposed[dataset].places]] = True
    return Reach(hops, affected)


def reach_counts(failures: Failures, datasets: Sequence[int], among: Flags) -> dict[int, int]:
    """How many of `among` each dataset's failures affect, as `reach()` gives it, but for many at once."""
    mixed = {n for n in datasets if n in failures.exposed or len({one.check.blocks for one in failures.on(n)}) > 1}
    mixed &= failures.narrowed | failures.exposed.keys()
    counts = {node: int(np.count_nonzero(reach(failures, node).affected & among)) for node in mixed}
    for blocks, max_hops in ((True, None), (False, failures.max_hops)):
        some = [node for node in datasets if node not in mixed and failures.blocking[node] == blocks]
        found = failures.columns.count_from_each(list(map(failures.places_on, some)), max_hops, among)
        counts |= {node: count - int(among[node]) for node, count in zip(some, found, strict=True)}
    return counts


class Cause(NamedTuple):
    """One failure that reaches the dataset in question."""

    failure: Failure
    hops: int | None
    """None if it no longer arrives, and the dataset is exposed to it."""


class Risk(NamedTuple):
    size: float
    dataset: int


Counts = Callable[[Cause], bool]


class Causes:
    """The failures that reach one dataset, or those of its columns that another is built from.

    In a dense mesh half of all datasets are ancestors, so the search goes upstream only as far as an answer needs.
    """

    def __init__(self, propagation: Propagation, dataset: int, read_by: int | None = None) -> None:
        self._propagation, self._failures = propagation, propagation.failures
        self.dataset, self._read_by = dataset, read_by
        self._places = self._failures.columns.within(dataset, read_by)

    def blocking(self, furthest_first: bool = False) -> Iterator[Cause]:
        """The blocking failures that arrive, and then those that it is exposed to."""
        if self._propagation.below_a_block[self._places].any():
            for dataset in self.ancestors(self._failures.blocking, furthest_first=furthest_first):
                yield from (cause for cause in self.on(dataset) if cause.failure.check.blocks)
        for dataset in self.exposed_to():
            yield from (Cause(failure, None) for failure in self._failures.exposed[dataset].failures)

    def exposed_to(self) -> list[int]:
        return [node for node, one in self._failures.exposed.items() if np.isin(self._places, one.places).any()]

    def trust(self, rules: Rules, counts: Counts | None = None) -> float | None:
        """By the failures that count; by default, by all."""
        failures, node = self._failures, self.dataset
        if not counts and not (self._read_by is not None and failures.narrowed) and self._propagation.is_worth_asking():
            return trust.shown(trust.trust_score(failures.own[node], self._propagation.upstream[node], rules))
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
        waiting: list[tuple[float, int, bool]] = []
        for hops, ring in enumerate(self._tables.rings(self._failures.max_hops)):
            losing = ring[own[ring] < 100]
            sizes = trust.risk(own[losing], hops, decay).round(12)
            for size, dataset in zip(sizes.tolist(), losing.tolist(), strict=True) if hops else ():
                heapq.heappush(waiting, (-size, dataset, dataset in self._failures.narrowed))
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
            by_place = self._by_column.finish(limit) if failure.is_narrowed else self._tables.hops
            hops = min((int(by_place[one]) for one in failure.places if by_place[one] != UNREACHED), default=None)
            if hops is not None and (limit is None or hops <= limit):
                causes.append(Cause(failure, hops))
        return causes

    def route(self, cause: Cause) -> list[tuple[int, str]]:
        """The datasets on a shortest way down from a cause, each with the column that carries its failure."""
        columns, failure = self._failures.columns, cause.failure
        if not failure.is_narrowed:
            return [(node, WHOLE) for node in columns.tables.path(failure.dataset, self._tables.hops)]
        hops = self._by_column.hops
        places = columns.graph.path(next(place for place in failure.places if hops[place] == cause.hops), hops)
        names = [columns.column(place) for place in places]
        names[0] = names[0] or ", ".join(failure.check.check.columns)
        return list(zip(columns.owner[places].tolist(), names, strict=True))

    def _risk(self, causes: list[Cause]) -> float:
        near = [(one, hops) for one, hops in causes if hops is not None and hops <= self._failures.max_hops]
        return float(risk([one for one, _ in near], [self._failures.decay**hops for _, hops in near]))

    def _larger_than(self, further_up: float, waiting: list[tuple[float, int, bool]]) -> Iterator[Risk]:
        """A narrowed risk waits under its upper bound, and is worked out only if that comes to be the largest."""
        while waiting and -waiting[0][0] > further_up + _EQUAL_WITHIN * bool(further_up):
            size, dataset, is_a_bound = heapq.heappop(waiting)
            if is_a_bound:
                heapq.heappush(waiting, (-round(self._risk(self.on(dataset)), 12), dataset, False))
            else:
                yield Risk(-size, dataset)

    def _rings_among(self, among: Flags, max_hops: int | None) -> Iterator[Nodes]:
        unseen = np.count_nonzero(among)
        for ring in self._tables.rings(max_hops):
            yield (found := ring[among[ring]])
            if not (unseen := unseen - len(found)):
                return

    @cached_property
    def _tables(self) -> Search:
        return self._failures.columns.tables.search_upstream([self.dataset])

    @cached_property
    def _by_column(self) -> Search:
        return self._failures.columns.graph.search_upstream(self._places)
