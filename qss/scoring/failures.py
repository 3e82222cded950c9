"""The failures in a mesh, and the risk that they bring to what they reach."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from qss.checks.judging import CurrentCheck
from qss.lineage.columns import ColumnGraph, Places
from qss.model.arrays import Flags, Floats, Index, Nodes


class Failure(NamedTuple):
    """One failed check on one dataset. Its window is read only when builds are followed; see `checks.windows`."""

    check: CurrentCheck
    dataset: int
    places: Places
    """What it taints: some columns, or the whole dataset."""
    reported_on: int
    """`dataset`, unless the result's name fits several datasets and this is only one of those."""
    share: float = 0
    """The part of the own score that it costs, from 0 to 1."""
    also_reads: tuple[int, ...] = ()
    """The other datasets that its check compares this one with."""

    @property
    def is_narrowed(self) -> bool:
        return self.places != (self.dataset,)


class Exposed(NamedTuple):
    """What was built from one dataset's blocking failures that no longer reach it: mended, or no longer read."""

    failures: tuple[Failure, ...]
    places: Nodes


def is_same(one: Exposed | None, other: Exposed | None) -> bool:
    return bool(one and other and one.failures == other.failures and np.array_equal(one.places, other.places))


def risk(failures: Sequence[Failure], decayed: Sequence[ArrayLike]) -> Floats:
    """Of one dataset's failures, each with decay ^ hops: at one dataset, or at all. Out of reach, that is 0."""
    totals: dict[int, Floats] = defaultdict(lambda: np.zeros(()))
    for failure, factor in zip(failures, decayed, strict=True):
        totals[failure.reported_on] = totals[failure.reported_on] + np.multiply(failure.share, factor)
    gating = (factor for failure, factor in zip(failures, decayed, strict=True) if failure.check.check.gating)
    return np.asarray(reduce(np.maximum, [*totals.values(), *gating], np.zeros(())))


@dataclass(frozen=True)
class Failures:
    """All that fail in a mesh: in arrays by dataset, and as records for the few datasets that are asked about."""

    columns: ColumnGraph
    decay: float
    max_hops: int
    own: Floats
    """The own score that each dataset hands on; NaN for none."""
    blocking: Flags
    records: Callable[[int], Sequence[Failure]]
    narrowed: frozenset[int]
    """The datasets with a failure that a column map may keep from crossing an edge."""
    exposed: Mapping[int, Exposed]
    """By cause."""
    traced: Index
    """By dataset, the causes that may have exposed it."""

    def exposures_of(self, datasets: Nodes) -> dict[int, Exposed]:
        """Of `exposed`, at least those that bear on these datasets, in the order of the causes' ids."""
        causes = self.columns.catalog.by_id(self.traced.under(datasets)).tolist() if self.exposed else ()
        return {cause: self.exposed[cause] for cause in causes if cause in self.exposed}

    def on(self, dataset: int) -> Sequence[Failure]:
        return self.records(dataset) if self.failing[dataset] else ()

    def places_on(self, dataset: int, only_blocking: bool = False) -> Places:
        """Those that its failures taint. For a dataset that has none, those that one of the whole table would."""
        if dataset not in self.narrowed:
            return (dataset,)
        failures = (one for one in self.on(dataset) if one.check.blocks or not only_blocking)
        return tuple(sorted({place for one in failures for place in one.places}))

    @cached_property
    def failing(self) -> Flags:
        """The datasets that lose points or block. A failed build blocks, and costs no point."""
        return np.asarray((self.own < 100) | self.blocking)

    def without(self, datasets: Collection[int]) -> Self:
        """As if every check of these had always passed."""
        own, blocking, gone = self.own.copy(), self.blocking.copy(), [node for node in datasets if self.failing[node]]
        own[gone], blocking[gone] = np.maximum(own[gone], 100), False
        exposed = {node: one for node, one in self.exposed.items() if node not in datasets}
        return replace(self, own=own, blocking=blocking, narrowed=self.narrowed.difference(gone), exposed=exposed)

    def also_on(self, meant: Mapping[int, Sequence[int]]) -> Self:
        """With each failure under an ambiguous name counted against every dataset that the name may mean."""
        own, blocking, more = self.own.copy(), self.blocking.copy(), defaultdict(list)
        for name, datasets in meant.items():
            for node in datasets if self.failing[name] else ():
                own[node], blocking[node] = np.fmin(own[node], own[name]), blocking[node] | blocking[name]
                for one in self.on(name):
                    more[node].append(one._replace(dataset=node, places=self.columns.places_of(node, one.check.check)))
        narrowed = self.narrowed | {node for node, some in more.items() if any(one.is_narrowed for one in some)}

        def records(node: int) -> list[Failure]:
            return [*self.on(node), *more.get(node, ())]

        return replace(self, own=own, blocking=blocking, records=records, narrowed=narrowed) if more else self
