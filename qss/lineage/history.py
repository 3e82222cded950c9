"""Edges through time. A table keeps what it was built from, whatever its job has become since."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from qss.catalog.datasets import Catalog
from qss.lineage.builds import EVER, INSTANT, NEVER
from qss.lineage.columns import ColumnGraph
from qss.lineage.edges import without_ignored
from qss.lineage.graph import Graph
from qss.model.columns import WHOLE
from qss.model.edges import EndedEdge
from qss.model.records import Build
from qss.policy.rules import Policy

_Column = tuple[int, str]
"""A dataset, and one of its columns or WHOLE."""
_End = tuple[datetime, datetime]
"""An ended edge's `until` and `last_run_at`."""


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


class EndedEdges:
    """The edges that jobs have given up, between datasets.

    Some lead through datasets that no source names any longer. Those are numbered after the catalog's.
    """

    def __init__(self, stored: Sequence[EndedEdge], catalog: Catalog, policy: Policy) -> None:
        self._catalog = catalog
        names = {name for edge in stored for name in edge[:2]}
        self._vanished = sorted(names - catalog.node_of.keys()) if names else []
        nodes = {name: catalog.node_of[name] for name in names if name in catalog.node_of}
        nodes |= {name: node for node, name in enumerate(self._vanished, len(catalog))}
        edges = [(nodes[one.upstream], nodes[one.downstream], one) for one in sorted(stored, key=lambda one: one.until)]
        graph = Graph(len(catalog) + len(self._vanished), [edge[0] for edge in edges], [edge[1] for edge in edges])
        graph = without_ignored(graph, catalog, policy)
        counted = {
            pair for pair in zip(graph.upstream.tolist(), graph.downstream.tolist(), strict=True) if len({*pair}) > 1
        }

        self.widened_at = {(up, down): one.until for up, down, one in edges if one.was_all}
        """By present edge: the builds until then read only what an ended edge says."""
        self.links: dict[tuple[_Column, _Column], _End] = {}
        """From column to column, each with the last time that it was used."""
        self.unmapped: dict[tuple[int, int], _End] = {}
        """Likewise, the edges over which every column fed all."""
        for up, down, one in (edge for edge in edges if edge[:2] in counted):
            pairs = json.loads(one.columns) if one.columns and policy.defaults.column_aware else None
            end = one.until, one.last_run_at or NEVER
            for link in (((up, column), (down, fed)) for column, fed in [(WHOLE, WHOLE), *(pairs or ())]):
                self.links[link] = _latest(end, self.links.get(link, end))
            if pairs is None:
                self.unmapped[up, down] = end
        self.columns = sorted({column for link in self.links for column in link if self.is_known(column[0])})
        """Those that need a place, though no job may read them now."""

    def names(self, node: int) -> Sequence[str]:
        return self._catalog[node].names if self.is_known(node) else [self._vanished[node - len(self._catalog)]]

    def is_known(self, node: int) -> bool:
        return node < len(self._catalog)

    def inputs_since(self, time: datetime) -> list[int]:
        """The datasets that some job has stopped reading since then, in whole or in part."""
        return [up for ((up, _), _), (until, _) in self.links.items() if until > time and self.is_known(up)]


class LineageHistory:
    """The present edges and the ended ones together, between places."""

    def __init__(self, ended: EndedEdges, columns: ColumnGraph) -> None:
        self._present, self._widened_at = columns.graph, ended.widened_at
        places = dict(zip(ended.columns, columns.places(ended.columns).tolist(), strict=True))
        vanished = sorted({column for link in ended.links for column in link} - places.keys())
        places |= {column: place for place, column in enumerate(vanished, self._present.size)}
        self.owner = np.append(columns.owner, [node for node, _ in vanished]) if vanished else columns.owner
        """By place, its dataset. Those of the datasets that have vanished come last."""

        self._ended: dict[int, dict[int, _End]] = defaultdict(dict)
        for (source, target), end in ended.links.items():
            self._ended[places[target]][places[source]] = end
        for (up, down), end in ended.unmapped.items():
            inputs = self._ended[places[down, WHOLE]]
            within = columns.within(up).tolist() if ended.is_known(up) else [places[c] for c in vanished if c[0] == up]
            inputs |= {place: _latest(end, inputs.get(place, end)) for place in within}

        self.graph = self._present
        if self._ended:
            links = np.array([(source, target) for target, inputs in self._ended.items() for source in inputs]).T
            self.graph = Graph(len(self.owner), *np.hstack([links, [self._present.upstream, self._present.downstream]]))

    def edges_into(self, place: int, changes_since: datetime) -> Iterator[Edge]:
        """As if the jobs had always been as they were at `changes_since`."""
        for parent in self._present.parents(place).tolist() if place < self._present.size else ():
            widened_at = self._widened_at.get((self.owner[parent], self.owner[place]), EVER)
            yield Edge(parent, widened_at + INSTANT if widened_at > changes_since else EVER)
        for parent, (until, last_run_at) in self._ended.get(place, {}).items():
            if until > changes_since:
                yield Edge(parent, EVER, until + INSTANT, last_run_at)


def _latest(one: _End, other: _End) -> _End:
    return max(one[0], other[0]), max(one[1], other[1])
