"""Edges through time. A table keeps what it was built from, whatever its job has become since."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

import numpy as np

from qss.lineage.builds import EVER, INSTANT, NEVER
from qss.lineage.columns import ColumnGraph, owners
from qss.lineage.ended import End, EndedEdges
from qss.lineage.graph import Graph
from qss.lineage.region import Region
from qss.model.arrays import LOW_HALF, Nodes, numbers
from qss.model.records import Build


class Edge(NamedTuple):
    """One input of a place, and the time in which builds read it."""

    upstream: int
    valid_from: datetime = EVER
    valid_to: datetime = NEVER
    last_run_at: datetime = NEVER
    """Of the runs that named this input, where that is known."""

    def validity(self, builds: Sequence[Build]) -> tuple[datetime, datetime]:
        """A view's edge ends with its next definition, which may be reported after the ones that follow it."""
        later = (one.finished_at for one in builds if one.kind == "live" and one.finished_at > self.last_run_at)
        return self.valid_from, min(self.valid_to, next(later, NEVER))


class LineageHistory(Region):
    """What lies below some places by the present edges and the ended ones together."""

    def __init__(self, columns: ColumnGraph, ended: EndedEdges, starts: Sequence[int]) -> None:
        self._columns, self._edges, self._out_of = columns, ended, cache(ended.out_of)
        self._present_links = [(numbers(), numbers())]
        self._ended: dict[int, dict[int, End]] = defaultdict(dict)
        """By the place that was fed, and then by the one that was read."""
        super().__init__(self._below, starts)
        self.has_ended_edges = bool(self._ended)
        self.present = self.graph
        if self._ended:
            links = (self.number(np.concatenate(ends)) for ends in zip(*self._present_links, strict=True))
            self.present = Graph.of(len(self.places), *links)

    def edges_into(self, number: int, changes_since: datetime) -> Iterator[Edge]:
        """As if the jobs had always been as they were at `changes_since`."""
        for parent in self.present.parents(number).tolist():
            widened_at = self._edges.widened_at(self.owner[parent], self.owner[number])
            yield Edge(parent, widened_at + INSTANT if widened_at > changes_since else EVER)
        for place, (until, last_run_at) in self._ended.get(self.places[number], {}).items():
            if until > changes_since:
                yield Edge(int(self.number(place)), EVER, until + INSTANT, last_run_at)

    def _below(self, places: Nodes) -> tuple[Nodes, Nodes]:
        sources, targets = self._columns.below(places[owners(places) < self._columns.tables.size])
        self._present_links.append((sources, targets))
        if not (ended := [link for place in places.tolist() for link in self._ended_links(place)]):
            return sources, targets
        return np.append(sources, [link[0] for link in ended]), np.append(targets, [link[1] for link in ended])

    def _ended_links(self, place: int) -> Iterator[tuple[int, int]]:
        for down, ended in self._out_of(place & LOW_HALF).items():
            column = self._columns.column(place)
            ends = [(self._columns.place(down, fed), end) for (read, fed), end in ended.links.items() if read == column]
            for target, end in [*ends, *([(down, ended.unmapped)] if ended.unmapped else [])]:
                self._ended[target][place] = end.or_later(self._ended[target].get(place))
                yield place, target
