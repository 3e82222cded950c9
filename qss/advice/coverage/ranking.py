"""Ranks the unchecked columns. Each one counts only what the earlier ones leave."""

from collections.abc import Iterator
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from qss.advice.coverage.inventory import Inventory
from qss.advice.coverage.links import linked, spread
from qss.advice.coverage.reach import Reach, reach_of, upper_bounds
from qss.advice.coverage.strength import Strength
from qss.documents.coverage import Lowering
from qss.model.arrays import Flags, Nodes, distinct, located, numbers

LOWERED_BY = 10
"""A column whose values are checked further up can go wrong only on the way, so its reach is divided by this."""


class Gap(NamedTuple):
    column: int
    reach: Reach
    gain: int
    """Its weight times LOWERED_BY, which is a whole number, so that ties are exact."""
    lowered: Lowering | None

    @property
    def weight(self) -> float:
        return self.gain / LOWERED_BY


class Ranking:
    """Greedy and lazy. A gain can only fall, so a column is worked out only when its last known gain is the highest."""

    def __init__(self, inventory: Inventory, among: Flags) -> None:
        """`among` are the datasets whose columns are ranked. Their faults are followed everywhere."""
        self._inventory, self._links = inventory, inventory.links
        self._stops: Flags = inventory.strengths == Strength.FULL
        self._from_checked = self._made_from_checked()
        self._below_suggestion = np.zeros(len(self._links), dtype=bool)
        self._assumed_for: dict[int, Nodes] = {}
        """By dataset, what the suggestions on its columns reach by table."""

        datasets = self._links.datasets
        is_actionable = ~self._links.is_unknown | (np.diff(self._links.offsets) == 1)[datasets]
        is_unchecked = inventory.strengths == Strength.NONE
        self._unchecked = np.flatnonzero((among & inventory.gets_advice)[datasets] & is_actionable & is_unchecked)

    def __len__(self) -> int:
        return len(self._unchecked)

    def gaps(self) -> Iterator[Gap]:
        """The most useful first; ties go by dataset and column. Each is taken to be closed before the next."""
        inventory, links = self._inventory, self._links
        columns = self._unchecked[
            inventory.structure.catalog.rank[links.datasets[self._unchecked]].argsort(kind="stable")
        ]
        bounds = upper_bounds(links, inventory.weights, inventory.table_reach, self._stops)[columns]
        queue = _Queue(np.where(self._from_checked[columns], bounds, bounds * LOWERED_BY))
        while queue:
            column = int(columns[at := queue.pop()])
            most = int(bounds[at]) * (1 if self._lowering(column) else LOWERED_BY)
            if queue.has_better(most, at):  # lowered since it was queued, which takes no search to see
                queue.push(most, at)
            elif queue.has_better((gap := self._gap(column)).gain, at):
                queue.push(gap.gain, at)
            else:
                yield gap
                self._close(gap)

    def _gap(self, column: int) -> Gap:
        weights, reach = self._inventory.weights, reach_of(self._links, column, self._stops)
        weight = int(weights[reach.datasets].sum())
        if lowered := self._lowering(column):
            return Gap(column, reach, weight, lowered)
        # No map tells which of a dataset's columns is read there, so only the first one gets the whole credit.
        is_credited = located(reach.assumed, self._assumed_for.get(self._links.datasets[column], numbers()))[1]
        credited = int(weights[reach.assumed[is_credited]].sum())
        return Gap(column, reach, (weight - credited) * LOWERED_BY + credited, "same_table" if credited else None)

    def _lowering(self, column: int) -> Lowering | None:
        if self._from_checked[column]:
            return "checked_above"
        return "suggested_above" if self._below_suggestion[column] else None

    def _made_from_checked(self) -> Flags:
        """The columns that maps show to be made only from fully checked ones, directly or not."""
        links = self._links
        is_fed = np.bincount(links.feeds.indices, minlength=len(links)) > 0
        is_open = ~is_fed | links.has_unmapped_input[links.datasets]
        spread(np.flatnonzero(is_open), lambda ring: linked(links.feeds, ring[~self._stops[ring]]), is_open)
        return np.asarray(~is_open)

    def _close(self, gap: Gap) -> None:
        """Suppose a full check on its column."""
        node = int(self._links.datasets[gap.column])
        self._stops[gap.column] = True
        if not self._lowering(gap.column):
            self._assumed_for[node] = distinct(np.append(self._assumed_for.get(node, numbers()), gap.reach.assumed))
        spread(numbers([gap.column]), self._made_from, self._below_suggestion)

    def _made_from(self, columns: Nodes) -> Nodes:
        """Where there is no map, any column may be. A filter passes on no values."""
        links = self._links
        readers = distinct(linked(links.unmapped, distinct(links.datasets[columns])))
        return np.append(linked(links.feeds, columns), links.columns_of(readers))


class _Queue:
    """Positions by falling gain, and then in order. Most are never reached, so only the next one is put in the heap."""

    def __init__(self, gains: Nodes) -> None:
        self._waiting = ((-int(gains[at]), int(at), True) for at in np.argsort(-gains, kind="stable"))
        self._heap: list[tuple[int, int, bool]] = []
        self._admit()

    def __bool__(self) -> bool:
        return bool(self._heap)

    def pop(self) -> int:
        _, at, is_new = heappop(self._heap)
        if is_new:
            self._admit()
        return at

    def push(self, gain: int, at: int) -> None:
        heappush(self._heap, (-gain, at, False))

    def has_better(self, gain: int, at: int) -> bool:
        return bool(self._heap) and self._heap[0][:2] < (-gain, at)

    def _admit(self) -> None:
        if following := next(self._waiting, None):
            heappush(self._heap, following)
