"""Lineage between places. A place is a whole dataset, which has its node's number, or one column of one."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count

import numpy as np
from numpy.typing import NDArray

from qss.model.columns import WHOLE, column_key, unpacked
from qss.model.records import Check, Job
from qss.scoring.catalog import Catalog
from qss.scoring.graph import UNREACHED, Graph, Nodes
from qss.scoring.lineage import Lineage

_UNREAD = ""
"""Stands for the columns that no map names."""
_ABOUT_ROWS = ("uniqueness", "timeliness")
"""Doubled or late rows spoil whatever is read from them, on whichever column they were noticed."""


def columns_of(check: Check) -> set[str]:
    """Those whose values are in doubt when it fails; WHOLE for all."""
    columns = set(map(column_key, check.columns))
    return columns if columns and WHOLE not in columns and check.dimension not in _ABOUT_ROWS else {WHOLE}


class ColumnGraph:
    def __init__(self, lineage: Lineage, mapped_jobs: Sequence[Job], catalog: Catalog) -> None:
        tables = self._tables = lineage.graph
        numbers = count(tables.size)
        self._places: dict[int, dict[str, int]] = defaultdict(lambda: defaultdict(numbers.__next__))
        sources, targets, narrow = self._mapped_edges(lineage, mapped_jobs, catalog)
        self.narrows = np.zeros(tables.size, dtype=bool)
        """By node: some edge from it has a complete map."""
        self.narrows[tables.upstream[narrow]] = True
        for node in np.flatnonzero(self.narrows).tolist():
            self._places[node][_UNREAD]
        self._places = {node: dict(places) for node, places in self._places.items()}
        for up, down in (
            zip(tables.upstream[~narrow].tolist(), tables.downstream[~narrow].tolist(), strict=True)
            if self._places
            else ()
        ):
            columns = list(self._places.get(up, {}).values())
            sources.fromlist(columns)
            targets.fromlist([down] * len(columns))

        self.owner = np.arange(next(numbers))
        """By place: its dataset."""
        for node, places in self._places.items():
            self.owner[list(places.values())] = node
        ends = np.concatenate([tables.upstream, sources]), np.concatenate([tables.downstream, targets])
        self.graph = Graph(len(self.owner), *ends) if self._places else tables

    def places_of(self, node: int, check: Check) -> tuple[int, ...]:
        columns = columns_of(check)
        if WHOLE in columns or not self.narrows[node]:
            return (node,)
        places = self._places[node]
        return tuple(sorted({places.get(column, places[_UNREAD]) for column in columns}))

    def within(self, node: int, read_by: int | None = None) -> Nodes:
        """A dataset's places, or those of them that another is built from."""
        places = np.array([node, *self._places.get(node, {}).values()])
        if read_by is None:
            return places
        return np.intersect1d(places, self.graph.upstream[self.graph.edges_into(self.within(read_by))])

    def column(self, place: int) -> str:
        return self._names.get(place, WHOLE)

    def by_dataset(self, place_hops: Nodes) -> Nodes:
        """The hops to each dataset's nearest place."""
        reached = np.flatnonzero(place_hops != UNREACHED)
        furthest_first = reached[np.argsort(-place_hops[reached], kind="stable")]
        hops = np.full(self._tables.size, UNREACHED)
        hops[self.owner[furthest_first]] = place_hops[furthest_first]
        return hops

    def hops_from_each(self, starts: Sequence[tuple[int, ...]], max_hops: int) -> Iterator[NDArray[np.uint8]]:
        """For each group of places, its hops to every dataset; past max_hops if out of reach. 64 searches at once."""
        size = self._tables.size
        for first in range(0, len(starts), 64):
            some, fresh = starts[first : first + 64], np.zeros(self.graph.size, dtype="<u8")
            for bit, places in enumerate(some):
                fresh[list(places)] |= np.uint64(1 << bit)
            marks, reached = fresh.copy(), np.zeros(size, dtype="<u8")
            hops = np.full((size, len(some)), max_hops + 1, dtype=np.uint8)
            for distance in range(max_hops + 1):
                frontier = np.flatnonzero(fresh)
                np.bitwise_or.at(reached, self.owner[frontier], fresh[frontier])
                hops -= np.unpackbits(reached.view(np.uint8).reshape(-1, 8), axis=1, count=len(some), bitorder="little")
                if distance < max_hops:
                    fresh = self.graph.pushed(fresh, frontier) & ~marks
                    marks |= fresh
                    fresh[size:] &= ~marks[self.owner[size:]]  # where all is tainted, a column adds nothing
            yield from np.ascontiguousarray(hops.T)

    def _mapped_edges(
        self, lineage: Lineage, jobs: Iterable[Job], catalog: Catalog
    ) -> tuple["array[int]", "array[int]", NDArray[np.bool_]]:
        """The edges between columns, and which of the datasets' edges have a complete map from every job."""
        tables, node_of, places = lineage.graph, catalog.node_of, self._places
        sources, targets, whole, mapped = array("q"), array("q"), [], []
        for job in jobs:
            maps, down = unpacked(job.columns), node_of[job.outputs[0]]
            theirs, parents = places[down], set(tables.parents(down).tolist())
            for name in job.inputs:
                up, one = node_of[name], maps.get(name)
                if one is None or not one.complete:
                    whole.append(down * tables.size + up)
                elif up in parents:  # or the policy has cut it
                    mapped.append(down * tables.size + up)
                    ours = places[up]
                    sources.fromlist([ours[column] for column, fed in one.feeds.items() for _ in fed])
                    targets.fromlist([down if to == WHOLE else theirs[to] for fed in one.feeds.values() for to in fed])
        edges = tables.downstream * tables.size + tables.upstream
        return sources, targets, np.isin(edges, mapped) & ~np.isin(edges, whole) & lineage.all_jobs_mapped

    @cached_property
    def _names(self) -> dict[int, str]:
        return {place: name for places in self._places.values() for name, place in places.items()}
