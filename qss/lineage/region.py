"""The part of the lineage that lies below some places. Work on it costs what they reach, however large the mesh."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, repeat

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qss.lineage.columns import Places, owners
from qss.lineage.graph import SEARCHES_AT_ONCE, Graph, Marks
from qss.model.arrays import Flags, Nodes, distinct, numbers

Below = Callable[[Nodes], tuple[Nodes, Nodes]]
"""Gives both ends of each link out of some places."""


class Region:
    """Its places are numbered from 0, in their own order."""

    def __init__(self, below: Below, starts: ArrayLike, max_hops: int | None = None) -> None:
        rings, self._links = [distinct(np.asarray(starts, dtype=np.intp))], [(numbers(), numbers())]
        seen = set(rings[0].tolist())
        while len(rings[-1]) and (max_hops is None or len(rings) <= max_hops):
            self._links.append(below(rings[-1]))
            seen.update(found := [place for place in distinct(self._links[-1][1]).tolist() if place not in seen])
            rings.append(numbers(found))
        self._max_hops, order = max_hops, np.argsort(places := np.concatenate(rings))
        self.places = places[order]
        self.hops = np.arange(len(rings)).repeat([*map(len, rings)])[order]
        """From the nearest start."""
        self.owner = owners(self.places)

    def number(self, places: ArrayLike) -> Nodes:
        return np.asarray(self.places.searchsorted(places))

    @cached_property
    def graph(self) -> Graph:
        return Graph.of(
            len(self.places), *(self.number(np.concatenate(ends)) for ends in zip(*self._links, strict=True))
        )

    @cached_property
    def datasets(self) -> Nodes:
        return distinct(self.owner)

    def by_dataset(self, hops: Nodes) -> Nodes:
        """For each of `datasets`, the hops to its nearest place. Negative ones are out of reach."""
        nearest = np.full(len(self.datasets), far := np.iinfo(np.intp).max)
        np.minimum.at(nearest, self._dataset_of[hops >= 0], hops[hops >= 0])
        return np.where(nearest == far, -1, nearest)

    def hops_from_each(self, starts: Sequence[Places]) -> Iterator[NDArray[np.uint8]]:
        """For each group of places, its hops to each of `datasets`; past `max_hops` if out of reach."""
        for some in _in_64s(starts):
            hops = np.full((len(self.datasets), len(some)), (self._max_hops or 0) + 1, dtype=np.uint8)
            for reached in self._search_all(some):
                hops -= _bits(reached, len(some))
            yield from np.ascontiguousarray(hops.T)

    def count_from_each(self, starts: Sequence[Places], among: Flags) -> Iterator[int]:
        """For each group of places, how many of these datasets it reaches, its own included."""
        for some in _in_64s(starts):
            *_, reached = self._search_all(some)
            yield from _bits(reached[among[self.datasets]], len(some)).sum(axis=0, dtype=np.intp).tolist()

    def reached_from_each(self, starts: Sequence[Places]) -> Iterator[Nodes]:
        """For each group of places, the datasets that it reaches, its own included."""
        for some in _in_64s(starts):
            *_, reached = self._search_all(some)
            yield from (self.datasets.compress(reached & np.uint64(1 << bit) != 0) for bit in range(len(some)))

    @cached_property
    def _dataset_of(self) -> Nodes:
        return np.asarray(self.datasets.searchsorted(self.owner))

    def _search_all(self, starts: Sequence[Places]) -> Iterator[Marks]:
        """The searches that have come to each dataset: at each hop up to `max_hops`, or else until none goes on."""
        reached = np.zeros(len(self.datasets), dtype="<u8")
        rings = self.graph.rings_below([self.number(group) for group in starts])
        if self._max_hops is not None:
            rings = islice(chain(rings, repeat((numbers(), reached[:0]))), self._max_hops + 1)
        for places, fresh in rings:
            np.bitwise_or.at(reached, self._dataset_of[places], fresh)
            yield reached


def _bits(marks: Marks, searches: int) -> NDArray[np.uint8]:
    """A row for each mark, a column for each search."""
    return np.unpackbits(marks.view(np.uint8).reshape(-1, 8), axis=1, count=searches, bitorder="little")


def _in_64s(starts: Sequence[Places]) -> Iterator[Sequence[Places]]:
    return (starts[first : first + SEARCHES_AT_ONCE] for first in range(0, len(starts), SEARCHES_AT_ONCE))
