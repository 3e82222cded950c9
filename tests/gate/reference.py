"""The verdict, naively: a history is replayed tick by tick for each failure, and nothing is ever remembered."""

from dataclasses import dataclass, field
from itertools import groupby
from math import inf
from typing import NamedTuple

import networkx as nx

from tests.gate.histories import CHECKS, COLUMNS, Build, Drop, Result

DECAY = 0.8


class Failure(NamedTuple):
    table: str
    check: str
    bad_from: float
    bad_until: float


@dataclass
class Reference:
    history: list
    max_hops: int
    overridden: set = field(default_factory=set)
    closed: set = field(default_factory=set)
    released: set = field(default_factory=set)
    """Pairs of a consumer and a table."""

    def events(self, kind, table):
        return [(tick, one) for tick, one in enumerate(self.history) if isinstance(one, kind) and one.table == table]

    def lineage(self, since=inf):
        """Between columns. A build counts as having read all that its job reads from then on."""
        graph = nx.DiGraph()
        for table in {one.table for one in self.history}:
            graph.add_nodes_from((table, column) for column in COLUMNS)
            builds = self.events(Build, table)
            for (tick, build), (replaced, _) in zip(builds, [*builds[1:], (inf, None)], strict=False):
                if replaced == inf or since <= (replaced - 1 if build.kind == "view" else tick):
                    graph.add_edges_from(build.edges())
        return graph

    def failures(self, table):
        """One for each unbroken run of a check's failures on a partition."""
        builds, results = self.events(Build, table), self.events(Result, table)
        built = [tick for tick, build in builds if build.kind != "view"]
        for key in {(one.check, one.partition) for _, one in results}:
            own = [(tick, one.passed) for tick, one in results if (one.check, one.partition) == key]
            for run in ([tick for tick, _ in run] for passed, run in groupby(own, lambda one: one[1]) if not passed):
                passes = [tick for tick, passed in own if passed and tick < run[0]]
                passes = passes or [t for t, one in results if one.check == key[0] and one.passed and t < run[0]]
                start = min((t for t in built if passes and passes[-1] < t < run[0]), default=None)
                if start is None:
                    start = passes[-1] + (run[0] - passes[-1]) / 10 if passes else -inf
                end = min((tick for tick, _ in own if tick > run[-1]), default=inf)
                if table not in (self.overridden if end == inf else self.closed):
                    yield Failure(table, key[0], start, max((t for t in built if run[-1] < t < end < inf), default=end))

    def exposed(self, failures):
        """The columns that hold the bad rows of some of one table's failures now."""
        tables, found = self.tables(), set()
        starts = {place for one in failures for place in CHECKS[one.check].places(one.table)}
        hops = by_table(hops_from(self.lineage(-inf), starts)) | by_table(hops_from(self.lineage(), starts))
        back = {
            (up, down)
            for up, down in tables.edges
            if nx.has_path(tables, down, up) and hops.get(up, -1) >= hops.get(down, inf)
        }
        for failure in failures:
            stored, check = set(), CHECKS[failure.check]
            for tick, event in enumerate([*self.history, None]):
                graph = self.lineage(tick)
                graph.remove_edges_from(
                    [e for e in graph.edges if (e[0][0], e[1][0]) in back or e[1][0] == failure.table]
                )
                shown = nx.DiGraph([edge for edge in graph.edges if self.is_view(edge[1][0])])
                bad = stored | (check.places(failure.table) if failure.bad_from <= tick < failure.bad_until else set())
                bad |= hops_from(shown, bad & set(shown)).keys()
                if isinstance(event, Build) and event.kind != "view":
                    kept = {one for one in stored if one[0] != event.table or (event.kind == "append" and check.gating)}
                    stored = kept | {down for up, down in graph.edges if up in bad and down[0] == event.table}
            found |= {place for place in bad if place[0] != failure.table and not self.is_dropped(place[0])}
        return found, back

    def holds(self, table, terms, job=None):
        """Whether a table holds a consumer, or as an input the job that builds another."""
        graph, risks, blocked = self.lineage(), {}, False
        read = {(table, c) for c in COLUMNS if job is None or any(down == job for down, _ in graph[table, c])}
        hops, near = hops_from(graph.reverse(), read), hops_from(self.tables().reverse(), {table})
        for cause in {one.table for one in self.history}:
            failures, checks = list(self.failures(cause)), {one.check for _, one in self.events(Result, cause)}
            if checks and near.get(cause, inf) <= self.max_hops:
                risks[cause] = 0
            if (terms.domain, cause) in self.released:
                continue
            failing = {one.check for one in failures if one.bad_until == inf}
            for is_mended in (True, False):
                some = [one for one in failures if CHECKS[one.check].gating and (one.bad_until < inf) == is_mended]
                bad, back = self.exposed(some)
                bad -= (
                    set()
                    if is_mended
                    else hops_from(graph, {p for one in some for p in CHECKS[one.check].places(cause)}).keys()
                )
                blocked |= bool(bad & read) and not ((table, job) in back and any(one[0] == job for one in bad))
            if cause == job or not (terms.hold_unexposed or cause == table or self.exposed(failures)[0] & read):
                continue
            counted = [CHECKS[name] for name in failing if job is None or CHECKS[name].also_reads != job]
            arriving = [(one, min(hops.get(place, inf) for place in one.places(cause))) for one in counted]
            blocked |= any(one.gating and distance < inf for one, distance in arriving)
            decayed = [(one, DECAY**h) for one, h in arriving if h <= (self.max_hops if cause != table else 0)]
            if decayed:
                risks[cause] = max(sum(d for _, d in decayed) / len(checks), *(d * one.gating for one, d in decayed))
        unverified = table not in risks and not self.is_dropped(table)
        trust = 100 * (1 - risks.pop(table, 0)) * (1 - max(risks.values(), default=0))
        return blocked or round(trust, 2) < terms.hold_below or (terms.wants_checks and unverified)

    def tables(self):
        return nx.relabel_nodes(self.lineage(), lambda place: place[0])

    def is_view(self, table):
        return all(build.kind == "view" for _, build in self.events(Build, table))

    def is_dropped(self, table):
        return any(isinstance(one, Drop) for _, one in self.events(Build | Drop, table)[-1:])


def hops_from(graph, starts):
    return nx.multi_source_dijkstra_path_length(graph, set(starts)) if starts else {}


def by_table(hops):
    return {table: distance for (table, _), distance in sorted(hops.items(), key=lambda item: -item[1])}
