"""The verdict, naively. Time is a history's index, and a place is a table with one of its columns, or with `*`."""

from dataclasses import dataclass
from functools import cache
from itertools import groupby, pairwise, product
from math import inf

import networkx as nx

from tests.gate.histories import CHECKS, COLUMNS, TABLES, Build, Drop, Failure, Result, Verdict

DECAY = 0.8


@dataclass(frozen=True, eq=False)
class Reference:
    history: list
    max_hops: int
    decisions: frozenset = frozenset()
    """Pairs: `override`, `close` or the consumer that is released; and a table."""


@cache
def events(model, table, kind):
    return [(time, one) for time, one in enumerate(model.history) if isinstance(one, kind) and one.table == table]


@cache
def lineage(model, time=inf):
    """The edges between places. A build counts as having read all that its job reads from then on."""
    graph = nx.empty_graph(product(TABLES, COLUMNS), nx.DiGraph)
    for table in TABLES:
        for (built, build), (replaced, _) in pairwise([*events(model, table, Build), (inf, None)]):
            if replaced == inf or time <= (replaced - 1 if build.kind == "view" else built):
                graph.add_edges_from(build.edges())
    return graph


@cache
def failures(model, table):
    """One for each unbroken run of a check's failures on a partition, with its window."""
    results, found = events(model, table, Result), []
    built = [time for time, build in events(model, table, Build) if build.kind != "view"]
    for check, partition in {(one.check, one.partition) for _, one in results}:
        own = [(time, one.passed) for time, one in results if (one.check, one.partition) == (check, partition)]
        for run in ([time for time, _ in run] for passed, run in groupby(own, lambda one: one[1]) if not passed):
            passes = [time for time, passed in own if passed and time < run[0]]
            passes = passes or [time for time, one in results if one.check == check and one.passed and time < run[0]]
            vouched = passes[-1] + (run[0] - passes[-1]) / 10 if passes else -inf
            start = min((time for time in built if passes and passes[-1] < time < run[0]), default=vouched)
            mended = min((time for time, _ in own if time > run[-1]), default=inf)
            end = max((time for time in built if run[-1] < time < mended < inf), default=mended)
            if ("override" if mended == inf else "close", table) not in model.decisions:
                found.append(Failure(table, CHECKS[check], start, end))
    return frozenset(found)


def hops(graph, starts):
    return nx.multi_source_dijkstra_path_length(graph, set(starts)) if starts else {}


@cache
def exposure(model, some):
    """The places that now hold bad rows from some of one table's failures. None comes back round a cycle."""
    starts, far, found = {place for one in some for place in one.places}, {}, set()
    for graph in (lineage(model, -inf), lineage(model)):
        far |= {place[0]: steps for place, steps in sorted(hops(graph, starts).items(), key=lambda pair: -pair[1])}
    edges = {(up[0], down[0]) for up, down in graph.edges}
    back = {(up, down) for up, down in edges if is_cycle(model, up, down) and far.get(up, -1) >= far.get(down, inf)}
    views = {one.table for one in model.history if isinstance(one, Build) and one.kind == "view"}
    for failure in some:
        stored = set()
        for time, event in enumerate([*model.history, None]):
            edges = [
                (u, d) for u, d in lineage(model, time).edges if (u[0], d[0]) not in back and d[0] != failure.table
            ]
            bad = stored | (failure.places if failure.bad_from <= time < failure.bad_until else set())
            while shown := {down for up, down in edges if up in bad and down[0] in views} - bad:
                bad |= shown
            if isinstance(event, Build) and event.kind != "view":
                kept = {
                    one for one in stored if one[0] != event.table or (event.kind == "append" and failure.check.gating)
                }
                stored = kept | {down for up, down in edges if up in bad and down[0] == event.table}
        found |= {place for place in bad if place[0] != failure.table}
    return found


@cache
def left_behind(model, cause):
    """The places that are exposed to a table's blocking failures, and that those no longer reach."""
    blocking = frozenset(one for one in failures(model, cause) if one.check.gating)
    running = frozenset(one for one in blocking if one.bad_until == inf)
    reached = hops(lineage(model), {place for one in running for place in one.places})
    cut_off = {place for place in exposure(model, running) if place not in reached and (place[0], "*") not in reached}
    return {place for place in exposure(model, blocking - running) | cut_off if not is_dropped(model, place[0])}


def is_cycle(model, table, job):
    return nx.has_path(lineage(model), (job, "*"), (table, "*"))


def is_dropped(model, table):
    return isinstance(events(model, table, Build | Drop)[-1][1], Drop)


def decide(model, table, terms, job=None):
    """The verdict on a table for a consumer, or as an input for the job that builds another."""
    graph, risks, blockers, exposed_to = lineage(model), {}, set(), set()
    read = {(table, one) for one in COLUMNS if job is None or any(down == job for down, _ in graph[table, one])}
    distance = hops(graph.reverse(copy=False), read)
    exposed = {place[0] for cause in TABLES for place in left_behind(model, cause)}
    is_rebuilding = job in exposed and is_cycle(model, table, job)
    for cause in TABLES:
        if (checks := {one.check for _, one in events(model, cause, Result)}) and distance.get(
            (cause, "*"), inf
        ) <= model.max_hops:
            risks[cause] = 0
        if (terms.domain, cause) in model.decisions:
            continue
        if left_behind(model, cause) & read and not is_rebuilding:
            exposed_to.add(cause)
        is_unexposed = cause != table and not exposure(model, failures(model, cause)) & read
        if cause == job or (is_unexposed and not terms.hold_unexposed):
            continue
        running = (one for one in failures(model, cause) if one.bad_until == inf)
        counted = (one for one in running if job is None or one.check.also_reads != job)
        arriving = {one.check: min(distance.get(place, inf) for place in one.places) for one in counted}
        blockers |= {cause for check, far in arriving.items() if check.gating and far < inf}
        if decayed := {
            c: DECAY**far for c, far in arriving.items() if far <= (model.max_hops if cause != table else 0)
        }:
            risks[cause] = max(sum(decayed.values()) / len(checks), *(decayed[one] * one.gating for one in decayed))
    unverified = terms.wants_checks and table not in risks and not is_dropped(model, table)
    above = {cause: size for cause, size in risks.items() if cause != table and size}
    trust = 100 * (1 - risks.get(table, 0)) * (1 - max(above.values(), default=0)) if risks else None
    is_low = trust is not None and round(trust, 2) < terms.hold_below
    return Verdict(bool(blockers or exposed_to or is_low or unverified), trust, blockers, exposed_to, above)
