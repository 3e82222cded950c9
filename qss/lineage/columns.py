"""Lineage between places. A place is a whole dataset, which has its node's number, or one column of one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ge_actions.dimensions import dimension_of
from qss.catalog.datasets import Catalog
from qss.lineage.edges import Lineage
from qss.lineage.graph import UNREACHED, Graph, Marks, distinct, ranges
from qss.model.arrays import Flags, Nodes
from qss.model.columns import WHOLE, as_stored, column_key
from qss.model.records import Check, Job

Places = tuple[int, ...]

_NAME = 2**32 - 1
_UNREAD = ""
"""Stands for the columns that no map names."""
_ABOUT_ROWS = ("uniqueness", "timeliness")
"""Doubled or late rows spoil whatever is read from them, on whichever column they were noticed."""
_COUNTS_ROWS = re.compile(r"(^|[_ .])((row)?count|contain_set|equal_set|at_least_one|sequential_values)($|[_ ])", re.I)
_IDENTIFIER = re.compile(r"[\w$#@]+")


def columns_of(check: Check) -> set[str]:
    """Those whose values are in doubt when it fails; WHOLE for all."""
    columns = set(map(column_key, check.columns))
    if not columns or WHOLE in columns or check.concerns != "values" or _is_about_rows(check.type, check.dimension):
        return {WHOLE}
    return columns


@lru_cache(maxsize=1024)
def _is_about_rows(check_type: str | None, dimension: str) -> bool:
    """By its type as well, since an author can file a check under any dimension."""
    kind = check_type or ""
    return dimension in _ABOUT_ROWS or dimension_of(kind) in _ABOUT_ROWS or bool(_COUNTS_ROWS.search(kind))


class _Feeds(NamedTuple):
    """What the complete maps say. Each end is a dataset's node times 2**32, plus the number of a column's name."""

    sources: Nodes
    targets: Nodes
    narrow: NDArray[np.bool_]
    """By edge between datasets: every job on it has a complete map."""
    names: defaultdict[str, int]


class ColumnGraph:
    """The lineage between places. With no column maps, it is the lineage between datasets."""

    def __init__(
        self, lineage: Lineage, mapped_jobs: Sequence[Job], catalog: Catalog, also: Iterable[tuple[int, str]] = ()
    ) -> None:
        """`also` are columns that need a place though no job reads them."""
        tables = self.tables = lineage.graph
        self._catalog = catalog
        feeds = _read_feeds(lineage, mapped_jobs, catalog)
        more = np.array([node << 32 | feeds.names[name] for node, name in also], dtype=np.intp)
        self._numbers, self._names = dict(feeds.names), list(feeds.names)
        self._narrows = np.bincount(np.append(tables.upstream[feeds.narrow], more >> 32), minlength=tables.size) > 0
        unread = np.flatnonzero(self._narrows) << 32 | feeds.names[_UNREAD]
        keys = distinct(np.concatenate([distinct(feeds.sources), distinct(feeds.targets), unread, more]))
        self._keys = keys[keys & _NAME != feeds.names[WHOLE]]
        """Of the columns' places, in their order."""
        self._firsts = tables.size + np.searchsorted(self._keys >> 32, np.arange(tables.size + 1))
        self.owner = np.concatenate([np.arange(tables.size), self._keys >> 32])
        """By place: its dataset."""

        self.graph = self._between_places(feeds) if len(self._keys) else tables

    def places_of(self, node: int, check: Check) -> Places:
        """The places that are tainted when this check fails on this dataset."""
        columns = columns_of(check)
        if WHOLE in columns or not self._narrows[node]:
            return (node,)
        places = {self.column(place): place for place in range(*self._firsts[node : node + 2])}
        # A name that no map has is an unread column only if it is a column at all, and not `price - discount`.
        known = self._catalog[node].columns
        is_column = set(known.split(",")).__contains__ if known else _IDENTIFIER.fullmatch
        if not all(column in places or is_column(column) for column in columns):
            return (node,)
        return tuple(sorted({places.get(column, places[_UNREAD]) for column in columns}))

    def places(self, ends: Iterable[tuple[int, str]]) -> Nodes:
        return self._places(np.array([node << 32 | self._numbers[column] for node, column in ends], dtype=np.intp))

    def within(self, node: int, read_by: int | None = None) -> Nodes:
        """A dataset's places, or those of them that another is built from."""
        places = np.array([node, *range(self._firsts[node], self._firsts[node + 1])])
        if read_by is None or len(places) == 1:
            return places
        return np.intersect1d(places, self.graph.upstream[self.graph.edges_into(self.within(read_by))])

    def within_all(self, nodes: Nodes) -> Nodes:
        return np.append(nodes, ranges(self._firsts[nodes], self._firsts[nodes + 1] - self._firsts[nodes]))

    def column(self, place: int) -> str:
        return WHOLE if place < self.tables.size else str(self._names[self._keys[place - self.tables.size] & _NAME])

    def by_dataset(self, place_hops: Nodes) -> Nodes:
        """The hops to each dataset's nearest place."""
        if len(place_hops) == self.tables.size:
            return place_hops
        reached = np.flatnonzero(place_hops != UNREACHED)
        furthest_first = reached[np.argsort(-place_hops[reached], kind="stable")]
        hops = np.full(self.tables.size, UNREACHED)
        hops[self.owner[furthest_first]] = place_hops[furthest_first]
        return hops

    def hops_from_each(self, starts: Sequence[Places], max_hops: int) -> Iterator[NDArray[np.uint8]]:
        """For each group of places, its hops to every dataset; past max_hops if out of reach."""
        for some in _in_64s(starts):
            hops = np.full((self.tables.size, len(some)), max_hops + 1, dtype=np.uint8)
            for reached in self._search_all(some, max_hops):
                hops -= _bits(reached, len(some))
            yield from np.ascontiguousarray(hops.T)

    def count_from_each(self, starts: Sequence[Places], max_hops: int | None, among: Flags) -> Iterator[int]:
        """For each group of places, how many of these datasets it reaches, its own included."""
        for some in _in_64s(starts):
            *_, reached = self._search_all(some, max_hops)
            yield from _bits(reached[among], len(some)).sum(axis=0, dtype=np.intp).tolist()

    def _search_all(self, starts: Sequence[Places], max_hops: int | None) -> Iterator[Marks]:
        """The searches that have come to each dataset: at each hop up to `max_hops`, or else until none goes on."""
        marks, reached = np.zeros(self.graph.size, dtype="<u8"), np.zeros(self.tables.size, dtype="<u8")
        for bit, group in enumerate(starts):
            marks[list(group)] |= np.uint64(1 << bit)
        fresh = marks[places := np.flatnonzero(marks)]
        for hops in count():
            np.bitwise_or.at(reached, self.owner[places], fresh)
            yield reached
            if hops == max_hops or (max_hops is None and not len(places)):
                return
            places, fresh = self.graph.passed_down(places, fresh)
            fresh &= ~(marks.take(places) | marks.take(self.owner.take(places)))  # a column adds nothing to the whole
            places, fresh = places.compress(is_new := fresh != 0), fresh.compress(is_new)
            marks[places] |= fresh

    def _between_places(self, feeds: _Feeds) -> Graph:
        """Where there is no complete map, every column feeds all."""
        tables = self.tables
        up, down = tables.upstream[~feeds.narrow], tables.downstream[~feeds.narrow]
        widths = np.diff(self._firsts)[up]
        sources = np.concatenate([tables.upstream, self._places(feeds.sources), ranges(self._firsts[up], widths)])
        targets = np.concatenate([tables.downstream, self._places(feeds.targets), down.repeat(widths)])
        return Graph(len(self.owner), sources, targets)

    def _places(self, ends: Nodes) -> Nodes:
        is_whole = ends & _NAME == self._numbers[WHOLE]
        return np.where(is_whole, ends >> 32, self.tables.size + np.searchsorted(self._keys, ends))


def _bits(marks: Marks, searches: int) -> NDArray[np.uint8]:
    """A row for each mark, a column for each search."""
    return np.unpackbits(marks.view(np.uint8).reshape(-1, 8), axis=1, count=searches, bitorder="little")


def _in_64s(starts: Sequence[Places]) -> Iterator[Sequence[Places]]:
    return (starts[first : first + 64] for first in range(0, len(starts), 64))


def _read_feeds(lineage: Lineage, jobs: Iterable[Job], catalog: Catalog) -> _Feeds:
    """No step here is taken in Python for each column: a large mesh has millions."""
    tables, numbers = lineage.graph, defaultdict(count(2).__next__, {WHOLE: 0, _UNREAD: 1})
    complete, incomplete, read, fed = list[int](), list[int](), [], []
    for job in jobs:
        maps, down = as_stored(job.columns), catalog.node_of[job.outputs[0]] * tables.size
        for name in job.inputs:
            is_complete, columns, targets = maps.get(name) or (False, "", "")
            (complete if is_complete else incomplete).append(down + catalog.node_of[name])
            if is_complete:
                read.append(columns)
                fed.append(targets)

    def numbered(lists: list[str]) -> Nodes:
        return np.fromiter(map(numbers.__getitem__, "".join(lists).split(",")), dtype=np.intp)[:-1]

    edges, widths = tables.downstream * tables.size + tables.upstream, [names.count(",") for names in read]
    downs, ups = np.divmod(np.array(complete, dtype=np.intp), max(tables.size, 1))
    starts, ends = ups.repeat(widths) << 32 | numbered(read), downs.repeat(widths) << 32 | numbered(fed)
    stands = np.isin(complete, edges).repeat(widths)  # or the policy has cut it
    narrow = np.isin(edges, complete) & ~np.isin(edges, incomplete) & lineage.all_jobs_mapped
    return _Feeds(starts[stands], ends[stands], narrow, numbers)
