"""The lineage as it was, between the nodes and places of the lineage as it is."""

import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qss.catalog.datasets import Catalog
from qss.lineage.columns import ColumnGraph
from qss.lineage.edges import without_ignored
from qss.lineage.graph import Graph
from qss.model.arrays import Floats
from qss.model.columns import WHOLE
from qss.model.edges import FormerFeed
from qss.policy.rules import Policy

_End = tuple[int, str]
"""A node, and one of its columns or WHOLE."""


class _Edge(NamedTuple):
    upstream: int
    downstream: int
    columns: str | None
    until: datetime


class FormerLineage:
    def __init__(self, feeds: Sequence[FormerFeed], catalog: Catalog, policy: Policy) -> None:
        self._catalog, self._max_hops = catalog, policy.defaults.max_hops
        names = {name for feed in feeds for name in feed[:2]}
        self._vanished = sorted(name for name in names if name not in catalog.node_of)
        nodes = {name: catalog.node_of[name] for name in names if name in catalog.node_of}
        nodes |= {name: node for node, name in enumerate(self._vanished, len(catalog))}
        edges = [
            _Edge(nodes[up], nodes[down], columns if policy.defaults.column_aware else None, until)
            for up, down, columns, until, _ in feeds
            if nodes[up] != nodes[down]
        ]
        graph = Graph(len(catalog) + len(self._vanished), [one[0] for one in edges], [one[1] for one in edges])
        graph = without_ignored(graph, catalog, policy)
        counted = set(zip(graph.upstream.tolist(), graph.downstream.tolist(), strict=True))
        self.edges = sorted((edge for edge in edges if edge[:2] in counted), key=lambda edge: edge.until)
        outgrown = sorted((feed for feed in feeds if feed.was_all), key=lambda feed: feed.until)
        self.widened_at = {(nodes[feed.upstream], nodes[feed.downstream]): feed.until for feed in outgrown}
        """By edge: the builds until then read only what the former lineage says."""

    def names(self, node: int) -> Sequence[str]:
        """The datasets that no source names any longer have the nodes that follow the catalog's."""
        return self._catalog[node].names if self.is_known(node) else [self._vanished[node - len(self._catalog)]]

    def is_known(self, node: int) -> bool:
        return node < len(self._catalog)

    def last_used(self, present: Graph) -> Floats:
        """By node, in epoch seconds: the last time that a job within its reach read what it no longer does."""
        times = np.zeros(present.size)
        for edge in self.edges:
            if self.is_known(edge.upstream):
                times[edge.upstream] = edge.until.timestamp()
        for _ in range(self._max_hops - 1 if self.edges else 0):
            np.maximum.at(times, present.upstream, times[present.downstream])
        return times

    @cached_property
    def links(self) -> dict[tuple[_End, _End], datetime]:
        """Each with the last time that it was used."""
        return {
            ((edge.upstream, column), (edge.downstream, target)): edge.until
            for edge in self.edges
            for column, target in [(WHOLE, WHOLE), *json.loads(edge.columns or "[]")]
        }

    @cached_property
    def known_ends(self) -> list[_End]:
        return [*{end for link in self.links for end in link if self.is_known(end[0])}]


class FormerLinks:
    def __init__(self, former: FormerLineage, columns: ColumnGraph) -> None:
        present = columns.graph
        places = dict(zip(former.known_ends, columns.places(former.known_ends).tolist(), strict=True))
        vanished = sorted({end for link in former.links for end in link} - places.keys())
        places |= {end: place for place, end in enumerate(vanished, present.size)}
        self.owner = np.append(columns.owner, [node for node, _ in vanished]) if vanished else columns.owner
        """By place, with those of the datasets that have vanished at the end."""
        self.into: dict[int, dict[int, datetime]] = defaultdict(dict)
        """By place: those that it was once built from, each with the last time."""
        for (source, target), until in former.links.items():
            self.into[places[target]][places[source]] = until

        # Where there was no complete map, every column fed all.
        of_vanished = defaultdict(list)
        for end in vanished:
            of_vanished[end[0]].append(places[end])
        for up, down, _, until in (edge for edge in former.edges if edge.columns is None):
            sources = self.into[places[down, WHOLE]]
            for place in columns.within(up).tolist() if former.is_known(up) else of_vanished[up]:
                sources[place] = max(until, sources.get(place, until))

        self.with_present = present
        if self.into:
            links = np.array([(source, target) for target, sources in self.into.items() for source in sources]).T
            self.with_present = Graph(len(self.owner), *np.hstack([links, [present.upstream, present.downstream]]))
