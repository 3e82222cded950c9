"""Which of the jobs' edges count, given what was dropped, made anew, retired or cut."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import product

import numpy as np

from qss.model.policy import Policy
from qss.model.records import Job
from qss.scoring.catalog import Catalog, Entry
from qss.scoring.graph import Graph


@dataclass(frozen=True)
class Lineage:
    graph: Graph
    kept: list[tuple[int, int]]
    """The edges that stand although one of their ends was dropped."""


def build_lineage(jobs: Iterable[Job], catalog: Catalog, retired_at: dict[int, datetime], policy: Policy) -> Lineage:
    ever_dropped = {node for node, entry in enumerate(catalog.entries) if entry.dropped_at or entry.replaced_at}
    upstream, downstream = array("q"), array("q")
    kept, node_of = set(), catalog.node_of.__getitem__
    for job in jobs:
        inputs, outputs = [*map(node_of, job.inputs)], [*map(node_of, job.outputs)]
        if ever_dropped and not ever_dropped.isdisjoint(inputs + outputs):
            drops = {node: drop for node in inputs + outputs if (drop := _dropped_since(job, catalog[node]))}
            ended = {node for node, drop in drops.items() if node in retired_at and retired_at[node] >= drop}
            inputs = [node for node in inputs if node not in ended]
            outputs = [node for node in outputs if node not in ended and not _made_anew(job, catalog[node])]
            kept |= {(up, down) for up in inputs for down in outputs if up in drops or down in drops}
        for output in outputs:
            upstream.fromlist(inputs)
            downstream.fromlist([output] * len(inputs))
    graph = _cut(Graph(len(catalog), upstream, downstream), catalog, policy)
    return Lineage(graph, sorted((up, down) for up, down in kept if up in graph.parents(down)))


def sources_of(edges: list[tuple[int, int]], jobs: Iterable[Job], catalog: Catalog) -> dict[tuple[int, int], list[str]]:
    """Which sources report each of these edges."""
    found: dict[tuple[int, int], set[str]] = {edge: set() for edge in edges}
    for job in jobs:
        inputs, outputs = ([catalog.node_of[name] for name in names] for names in (job.inputs, job.outputs))
        for edge in found.keys() & product(inputs, outputs):
            found[edge].add(job.source)
    return {edge: sorted(sources) for edge, sources in found.items()}


def _dropped_since(job: Job, entry: Entry) -> datetime | None:
    """When the table that the job knew under this name was dropped."""
    return entry.dropped_at or (entry.replaced_at if _made_anew(job, entry) else None)


def _made_anew(job: Job, entry: Entry) -> bool:
    return job.changed_at is not None and entry.replaced_at is not None and job.changed_at <= entry.replaced_at


def _cut(graph: Graph, catalog: Catalog, policy: Policy) -> Graph:
    cut = np.zeros(len(graph.upstream), dtype=bool)
    for domain, section in [(None, policy.defaults), *policy.domains.items()]:
        for rule in section.ignore_edges:
            # A domain cuts only the edges into its own datasets: a producer cannot hide from its consumers.
            consumers = [node for node in catalog.matching(rule.downstream) if domain in (None, catalog[node].domain)]
            cut |= np.isin(graph.downstream, consumers) & np.isin(graph.upstream, catalog.matching(rule.upstream))
    return Graph(graph.size, graph.upstream[~cut], graph.downstream[~cut]) if cut.any() else graph
