"""Lineage between places. A place is a whole dataset, or one column of one.

A whole dataset's place is its node. A column's is that, plus 2**32 times the number of its name. A whole dataset
feeds all that is built from it, and so does each column over an edge that is not narrow.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ge_actions.dimensions import dimension_of
from qss.catalog.datasets import Catalog
from qss.lineage.edges import Lineage
from qss.lineage.ended import EndedEdges
from qss.lineage.maps import ALL, ANY, UNREAD, is_narrow
from qss.model.arrays import LOW_HALF, Flags, Nodes, distinct, located, numbers
from qss.model.columns import WHOLE, column_key
from qss.model.records import Check

Places = tuple[int, ...]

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


def owners(places: Nodes) -> Nodes:
    return np.asarray(places & LOW_HALF)


def includes(read: Nodes, places: Nodes) -> Flags:
    """Which places are among those that `ColumnGraph.within` gave."""
    return np.asarray(located(places, read)[1] | located(ANY << 32 | owners(places), read)[1])


class Input(NamedTuple):
    """One dataset that a job reads."""

    dataset: int
    is_narrow: bool
    """Whether `feeds` lists all that the job reads of it."""
    feeds: list[tuple[str, str]]
    """Each column that is read, with one that it feeds, or WHOLE."""


class ColumnGraph:
    """The lineage between places. With no column maps, it is the lineage between datasets."""

    def __init__(self, lineage: Lineage, catalog: Catalog, ended: EndedEdges) -> None:
        self.tables, self.catalog, self._maps, self._ended = lineage.graph, catalog, lineage.maps, ended

    def places_of(self, node: int, check: Check) -> Places:
        """The places that are tainted when this check fails on this dataset."""
        if WHOLE in (columns := columns_of(check)):
            return (node,)
        outputs, once_read = self.tables.outputs(numbers([node])).labels, self._ended.columns_of(node)
        if not (once_read or is_narrow(outputs).any()):
            return (node,)
        named = once_read | self.named_in_maps(node)
        # A name that no map has is an unread column only if it is a column at all, and not `price - discount`.
        known = self.catalog[node].columns
        is_column = set(known.split(",")).__contains__ if known else _IDENTIFIER.fullmatch
        if not all(column in named or is_column(column) for column in columns):
            return (node,)
        return tuple(sorted({self.place(node, one) if one in named else UNREAD << 32 | node for one in columns}))

    def place(self, node: int, column: str) -> int:
        return self._maps.names[column] << 32 | node

    def column(self, place: int) -> str:
        return self._maps.names.spelled[place >> 32]

    def within(self, node: int, read_by: int | None = None) -> Nodes:
        """A dataset's places, or those of them that another is built from."""
        if read_by is not None:
            inputs = self.tables.inputs(numbers([read_by]))
            if is_narrow(labels := inputs.labels[inputs.ends == node]).any():
                return distinct(np.append(ALL, self._maps.pairs(labels)[1])) << 32 | node
        return numbers([node, ANY << 32 | node])

    def inputs_of(self, nodes: list[int]) -> dict[int, list[Input]]:
        """What each of these datasets is built from, with the columns by name."""
        edges, spelled = self.tables.inputs(numbers(nodes)), self._maps.names.spelled
        inputs = [Input(*edge, []) for edge in zip(edges.ends.tolist(), is_narrow(edges.labels).tolist(), strict=True)]
        for edge, read, fed in zip(*(part.tolist() for part in self._maps.pairs(edges.labels)), strict=True):
            inputs[edge].feeds.append((spelled[read], spelled[fed]))
        by_node: dict[int, list[Input]] = {node: [] for node in nodes}
        for at, one in zip(edges.starts.tolist(), inputs, strict=True):
            by_node[nodes[at]].append(one)
        return by_node

    def named_in_maps(self, node: int) -> set[str]:
        """A dataset's columns that its own job writes, or that another reads."""
        read = self._maps.pairs(self.tables.outputs(numbers([node])).labels)[1]
        fed = self._maps.pairs(self.tables.inputs(numbers([node])).labels)[2]
        return {self._maps.names.spelled[name] for name in distinct(np.append(read, fed)).tolist()} - {WHOLE}

    def below(self, places: Nodes) -> tuple[Nodes, Nodes]:
        """What some places feed: both ends of each link. They must be sorted."""
        is_column = places > LOW_HALF
        edges = self.tables.outputs(nodes := owners(places))
        if not is_column.any():
            return places[edges.starts], edges.ends
        to_all = edges.where(~(is_column[edges.starts] & is_narrow(edges.labels)))
        edges = self.tables.outputs(nodes := distinct(nodes[is_column]))
        edge, read, fed = self._maps.pairs(edges.labels)
        sources = read << 32 | nodes[edges.starts[edge]]
        is_fed = located(sources, places)[1]
        targets = fed[is_fed] << 32 | edges.ends[edge[is_fed]]
        return np.append(places[to_all.starts], sources[is_fed]), np.append(to_all.ends, targets)

    def above(self, places: Nodes) -> Nodes:
        """What some places are built from. They must be sorted."""
        edges = self.tables.inputs(nodes := distinct(owners(places)))
        of_all = edges.where(located(nodes, places)[1][edges.starts])
        edge, read, fed = self._maps.pairs(edges.labels)
        is_read = includes(places, fed << 32 | nodes[edges.starts[edge]])
        whichever = ANY << 32 | of_all.ends[~is_narrow(of_all.labels)]
        return np.concatenate([of_all.ends, whichever, read[is_read] << 32 | edges.ends[edge[is_read]]])


class ColumnSearch:
    """A search upstream from some places, which goes only as far as it is asked to."""

    def __init__(self, columns: ColumnGraph, places: Nodes) -> None:
        self._columns, self._ring, self._depth = columns, places, 0
        self._hops = dict.fromkeys(places.tolist(), 0)

    def hops(self, place: int, max_hops: int | None) -> int | None:
        """From a place down to the nearest start."""
        while (hops := self._known(place)) is None and len(self._ring) and (max_hops is None or self._depth < max_hops):
            found = [one for one in distinct(self._columns.above(self._ring)).tolist() if one not in self._hops]
            self._ring, self._depth = numbers(found), self._depth + 1
            self._hops.update(dict.fromkeys(found, self._depth))
        return hops

    def path(self, place: int) -> Iterator[int]:
        """A shortest way down from a place that has been reached. Of several, whole datasets go first, then by name."""
        columns, rank = self._columns, self._columns.tables.rank
        yield place
        for remaining in reversed(range(self._known(place) or 0)):
            nearer = (one for one in columns.below(numbers([place]))[1].tolist() if self._known(one) == remaining)
            yield (place := min(nearer, key=lambda one: (one > LOW_HALF, rank[one & LOW_HALF], columns.column(one))))

    def _known(self, place: int) -> int | None:
        found = self._hops.get(place), self._hops.get(ANY << 32 | place & LOW_HALF)
        return min((hops for hops in found if hops is not None), default=None)
