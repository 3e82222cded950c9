"""Which of the jobs' edges count, given what was dropped, made anew, retired or cut."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import product

import numpy as np
from numpy.typing import NDArray

from qss.catalog.datasets import Catalog, Entry
from qss.lineage.graph import Graph
from qss.model.records import Job
from qss.policy.rules import Policy


@dataclass(frozen=True)
class Lineage:
    graph: Graph
    kept: list[tuple[int, int]]
    """The edges that stand although one of their ends was dropped."""
    all_jobs_mapped: NDArray[np.bool_]
    """By edge: each of the jobs that report it has column maps."""


def build_lineage(jobs: Iterable[Job], catalog: Catalog, retired_at: dict[int, datetime], policy: Policy) -> Lineage:
    ever_dropped = {node for node, entry in enumerate(catalog.entries) if entry.dropped_at or entry.replaced_at}
    upstream, downstream = array("q"), array("q")
    mapped: list[slice] = []
    kept, node_of = set(), catalog.node_of.__getitem__
    for job in jobs:
        inputs, outputs = [*map(node_of, job.inputs)], [*map(node_of, job.outputs)]
        if ever_dropped and not ever_dropped.isdisjoint(inputs + outputs):
            drops = {node: drop for node in inputs + outputs if (drop := _dropped_since(job, catalog[node]))}
            ended = {node for node, drop in drops.items() if node in retired_at and retired_at[node] >= drop}
            inputs = [node for node in inputs if node not in ended]
            outputs = [node for node in outputs if node not in ended and not _made_anew(job, catalog[node])]
            kept |= {(up, down) for up in inputs for down in outputs if up in drops or down in drops}
        if job.columns:
            mapped.append(slice(len(upstream), len(upstream) + len(inputs) * len(outputs)))
        for output in outputs:
            upstream.fromlist(inputs)
            downstream.fromlist([output] * len(inputs))
    graph = without_ignored(Graph(len(catalog), upstream, downstream), catalog, policy)
    all_mapped = np.zeros(len(graph.upstream), dtype=bool)
    if mapped:
        unmapped = np.asarray(downstream) * graph.size + np.asarray(upstream)
        for part in mapped:
            unmapped[part] = -1
        all_mapped = ~np.isin(graph.downstream * graph.size + graph.upstream, unmapped[unmapped >= 0])
    return Lineage(graph, sorted((up, down) for up, down in kept if up in graph.parents(down)), all_mapped)


def jobs_on(
    edges: list[tuple[int, int]], jobs: Iterable[Job], catalog: Catalog
) -> dict[tuple[int, int], list[tuple[Job, str]]]:
    """The jobs that report each of these edges, each with its name for the input."""
    found: dict[tuple[int, int], list[tuple[Job, str]]] = {edge: [] for edge in edges}
    for job in jobs:
        for name, output in product(job.inputs, job.outputs):
            if (edge := (catalog.node_of[name], catalog.node_of[output])) in found:
                found[edge].append((job, name))
    return found


def _dropped_since(job: Job, entry: Entry) -> datetime | None:
    """When the table that the job knew under this name was dropped."""
    return entry.dropped_at or (entry.replaced_at if _made_anew(job, entry) else None)


def _made_anew(job: Job, entry: Entry) -> bool:
    return job.changed_at is not None and entry.replaced_at is not None and job.changed_at <= entry.replaced_at


def without_ignored(graph: Graph, catalog: Catalog, policy: Policy) -> Graph:
    cut = np.zeros(len(graph.upstream), dtype=bool)
    for domain, section in [(None, policy.defaults), *policy.domains.items()]:
        for rule in section.ignore_edges:
            # A domain cuts only the edges into its own datasets: a producer cannot hide from its consumers.
            consumers = [node for node in catalog.matching(rule.downstream) if domain in (None, catalog[node].domain)]
            cut |= np.isin(graph.downstream, consumers) & np.isin(graph.upstream, catalog.matching(rule.upstream))
    return Graph(graph.size, graph.upstream[~cut], graph.downstream[~cut]) if cut.any() else graph
