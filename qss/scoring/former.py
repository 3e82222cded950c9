"""What jobs used to read. A table keeps what it was built from, whatever its job has become since."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from qss.model.columns import WHOLE, ColumnMap, unpacked
from qss.model.policy import Policy
from qss.model.records import FormerFeed, Job
from qss.scoring.catalog import Catalog
from qss.scoring.columns import UNREAD, ColumnGraph
from qss.scoring.graph import Graph
from qss.scoring.lineage import without_ignored

_EVERYTHING = (WHOLE, WHOLE)
_ONLY_ROWS = (UNREAD, WHOLE)


class Feed(NamedTuple):
    """A former feed, by node."""

    upstream: int
    column: str
    downstream: int
    target: str
    until: datetime


def lost_feeds(old: Job, new: Job | None, output: str, until: datetime) -> Iterator[FormerFeed]:
    """What the old version of a job carried into one of its outputs, and the new one does not."""
    before, after = unpacked(old.columns), unpacked(new.columns if new else None)
    still_read = set(new.inputs) if new and output in new.outputs else set()
    for name in old.inputs:
        kept = _pairs(after.get(name)) if name in still_read else set()
        for column, target in () if _EVERYTHING in kept else _pairs(before.get(name)) - kept:
            yield FormerFeed(name, column, output, target, until)


def feeds_by_node(feeds: Sequence[FormerFeed], catalog: Catalog, policy: Policy) -> list[Feed]:
    found = [
        Feed(catalog.node_of[one.upstream], one.column, catalog.node_of[one.downstream], one.target, one.until)
        for one in _bridged(feeds, catalog)
    ]
    if not found:
        return []
    edges = Graph(len(catalog), [one.upstream for one in found], [one.downstream for one in found])
    edges = without_ignored(edges, catalog, policy)
    counted = set(zip(edges.upstream.tolist(), edges.downstream.tolist(), strict=True))
    return [
        one if policy.defaults.column_aware else one._replace(column=WHOLE, target=WHOLE)
        for one in found
        if (one.upstream, one.downstream) in counted and one.upstream != one.downstream
    ]


class FormerLinks:
    def __init__(self, feeds: Sequence[Feed], columns: ColumnGraph) -> None:
        self.into: dict[int, dict[int, datetime]] = {}
        """By place: those that it was once built from, each with the last time."""
        for feed in sorted(feeds, key=lambda one: one.until):
            sources = columns.within(feed.upstream).tolist() if feed.column == WHOLE else [feed.upstream]
            self.into.setdefault(feed.downstream, {}).update(dict.fromkeys(sources, feed.until))
            if feed.column not in (WHOLE, UNREAD):
                source, target = columns.place(feed.upstream, feed.column), columns.place(feed.downstream, feed.target)
                self.into.setdefault(target, {})[source] = feed.until
        self.with_present = today = columns.graph
        if self.into:
            links = np.array([(up, down) for down, ups in self.into.items() for up in ups]).T
            self.with_present = Graph(today.size, *np.hstack([links, [today.upstream, today.downstream]]))


def _pairs(column_map: ColumnMap | None) -> set[tuple[str, str]]:
    if column_map is None or not column_map.complete:
        return {_EVERYTHING}
    return {_ONLY_ROWS, *((column, target) for column, targets in column_map.feeds.items() for target in targets)}


def _bridged(feeds: Sequence[FormerFeed], catalog: Catalog) -> Iterator[FormerFeed]:
    """A dataset that no source names any longer is taken for a view that mixed all that it read."""
    into, out_of = defaultdict(list), defaultdict(list)
    for feed in feeds:
        into[feed.downstream].append(feed)
        if feed.downstream in catalog.node_of:
            out_of[feed.upstream, feed.downstream].append(feed)
    for (upstream, downstream), some in out_of.items():
        if upstream in catalog.node_of:
            yield from some
            continue
        until, waiting, seen = max(one.until for one in some), [upstream], {upstream}
        while waiting:
            for feed in into[waiting.pop()]:
                if feed.upstream in catalog.node_of:
                    yield FormerFeed(feed.upstream, feed.column, downstream, WHOLE, until)
                elif feed.upstream not in seen:
                    seen.add(feed.upstream)
                    waiting.append(feed.upstream)
