"""What blocks each of many datasets, in the order of the gate's reasons: `Causes.blocking`, with no search for each."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from qss.lineage.columns import Places, owners
from qss.lineage.graph import SEARCHES_AT_ONCE, Marks, count_searches, first_search
from qss.lineage.region import Region
from qss.model.arrays import Nodes, distinct, numbers
from qss.scoring.failures import Failure, Failures


class Blockers:
    """For each of some datasets, the failure that the gate names first, and how many causes it has to name.

    That failure is on the furthest dataset whose blocking failures arrive; failing any, it is one that the dataset is
    exposed to. Ties go by id. The work grows with the datasets' ancestors, and is shared by 64 causes at a time.
    """

    def __init__(self, failures: Failures, datasets: Nodes) -> None:
        tables, self._failures = failures.columns.tables, failures
        self._nodes = failures.columns.catalog.by_id(tables.search_upstream(datasets).reached())
        self._graph, size = tables.among(self._nodes), len(self._nodes)
        self._position = np.full(tables.size, size)  # all other datasets share one spare position
        self._position[self._nodes] = np.arange(size)

        self._found: list[Failure] = []
        self._first, self._hops = np.full(size + 1, -1), np.full(size + 1, -1)
        self._causes = np.zeros(size + 1, dtype=np.intp)
        blocking = self._nodes[failures.blocking[self._nodes]].tolist()
        for start in range(0, len(blocking), SEARCHES_AT_ONCE):
            self._add_arriving(blocking[start : start + SEARCHES_AT_ONCE])
        for exposed in failures.exposures_of(datasets).values():
            self._add_exposure(exposed.failures[0], self._position[distinct(owners(exposed.places))])

    def of(self, datasets: Nodes) -> Iterator[tuple[Failure, bool, int]]:
        """For each of some blocked datasets: its first failure, whether that still arrives, and its count of causes."""
        at = self._position[datasets]
        first = map(self._found.__getitem__, self._first[at].tolist())
        return zip(first, (self._hops[at] >= 0).tolist(), self._causes[at].tolist(), strict=True)

    def _add_arriving(self, causes: list[int]) -> None:
        """These come after all earlier causes by id, so they go first only where they are further away."""
        narrowed = self._narrowed_reach(causes)
        arrives: Marks = np.zeros(len(self._first), dtype="<u8")
        arrives += np.uint64(sum(1 << bit for bit, cause in enumerate(causes) if cause not in narrowed))
        for cause, reaches in narrowed.items():
            for _, reached in reaches:
                arrives[reached] |= np.uint64(1 << causes.index(cause))

        offset, starts = len(self._found), self._position[causes]
        self._found += (next(one for one in self._failures.on(cause) if one.check.blocks) for cause in causes)
        for hops, (nodes, marks) in enumerate(self._graph.rings_below([[start] for start in starts.tolist()])):
            marks = marks & arrives[nodes]
            self._causes[nodes] += count_searches(marks)
            is_further = (marks != 0) & (self._hops[nodes] < hops)
            self._first[nodes[is_further]] = offset + first_search(marks[is_further])
            self._hops[nodes[is_further]] = hops

        for cause, reaches in narrowed.items():
            for failure, reached in reaches:  # where several of its failures arrive, the first takes the place
                self._first[reached[self._first[reached] == offset + causes.index(cause)]] = len(self._found)
                self._found.append(failure)

    def _narrowed_reach(self, causes: list[int]) -> dict[int, list[tuple[Failure, Nodes]]]:
        """Of the causes that column maps may stop: each blocking failure, with the positions that it reaches."""
        failures, unlike = self._failures, dict[Places, Failure]()
        for failure in (one for cause in causes if cause in failures.narrowed for one in failures.on(cause)):
            if failure.check.blocks:
                unlike.setdefault(failure.places, failure)
        region = Region(self._below, numbers(place for places in unlike for place in places))
        reaches = defaultdict(list)
        for failure, reached in zip(unlike.values(), region.reached_from_each([*unlike]), strict=True):
            reaches[failure.dataset].append((failure, self._position[reached]))
        return reaches

    def _below(self, places: Nodes) -> tuple[Nodes, Nodes]:
        sources, targets = self._failures.columns.below(places)
        matters = self._position[owners(targets)] < len(self._nodes)
        return sources[matters], targets[matters]

    def _add_exposure(self, failure: Failure, exposed: Nodes) -> None:
        self._causes[exposed] += 1
        self._first[exposed[self._first[exposed] < 0]] = len(self._found)
        self._found.append(failure)
