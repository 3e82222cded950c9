"""Which of the jobs' edges count, given what was dropped, made anew, retired or cut."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

import numpy as np

from qss.catalog.datasets import Catalog
from qss.catalog.entries import Entry, Labels
from qss.lineage.adjacency import Edges
from qss.lineage.graph import Graph
from qss.lineage.maps import ColumnMaps
from qss.model.arrays import Flags, Index, Nodes, distinct, located, numbers
from qss.model.columns import as_stored
from qss.model.records import Job

_JOBS_AT_A_TIME = 20_000


@dataclass(frozen=True)
class Lineage:
    graph: Graph
    maps: ColumnMaps
    kept: frozenset[tuple[int, int]]
    """The edges that stand although one of their ends was dropped."""
    cut: Index
    """By upstream end, the edges that jobs report and that do not count, or once did not."""

    @classmethod
    def of(cls, jobs: Iterable[Job], catalog: Catalog, retired_at: Mapping[int, datetime]) -> "Lineage":
        reader = _Reader(catalog, retired_at, ColumnMaps(), Index())
        graph = Graph.ranked(catalog.rank, reader.inputs(jobs))
        return cls(graph, reader.maps, frozenset(reader.kept), reader.cut)

    def rewired(
        self, nodes: Nodes, jobs: Iterable[Job], catalog: Catalog, retired_at: Mapping[int, datetime]
    ) -> "Lineage":
        """With these as all the jobs that write some datasets, which are sorted."""
        reader, again = _Reader(catalog, retired_at, self.maps, self.cut, nodes), set(nodes.tolist())
        graph = self.graph.rewired(catalog.rank, nodes, reader.inputs(jobs))
        kept = reader.kept.union(edge for edge in self.kept if edge[1] not in again)
        return Lineage(graph, self.maps, frozenset(kept), reader.cut)

    def readers(self, nodes: Nodes) -> Nodes:
        """The datasets whose jobs read these, whether or not the edge counts."""
        return np.append(self.graph.outputs(nodes).ends, self.cut.under(nodes))


class _Reader:
    """Turns jobs into edges, from each output to its inputs."""

    def __init__(
        self,
        catalog: Catalog,
        retired_at: Mapping[int, datetime],
        maps: ColumnMaps,
        cut: Index,
        only: Nodes | None = None,
    ) -> None:
        self._catalog, self._retired_at, self._only = catalog, retired_at, only
        self.maps, self.cut, self.kept = maps, cut, set[tuple[int, int]]()

    def inputs(self, jobs: Iterable[Job]) -> Edges:
        none = Edges(numbers(), numbers(), numbers())
        edges = self._each_once(Edges(*map(np.concatenate, zip(none, *map(self._read, _batches(jobs)), strict=True))))
        is_cut = ignored(edges.ends, edges.starts, self._catalog)
        self.kept.difference_update(zip(edges.ends[is_cut].tolist(), edges.starts[is_cut].tolist(), strict=True))
        return self._without(edges, is_cut)

    def _read(self, jobs: Sequence[Job]) -> Edges:
        catalog, by_column = self._catalog, self._catalog.policy.defaults.column_aware
        inputs, outputs, of_job, mapped, read, fed = list[str](), [], [], [], [], []
        for job in jobs:
            maps = as_stored(job.columns) if by_column else {}
            for name, meant, output in _edges_of(job, catalog):
                if name in maps and maps[name][0]:
                    mapped.append(len(inputs))
                    read.append(maps[name][1])
                    fed.append(maps[name][2])
                inputs.append(meant)
                outputs.append(output)
                of_job.append(job)
        edges = Edges(catalog.nodes_of(outputs), catalog.nodes_of(inputs), np.zeros(len(inputs), dtype=np.intp))
        edges.labels[mapped] = self.maps.add(read, fed)
        is_wanted = np.ones(len(inputs), dtype=bool) if self._only is None else located(edges.starts, self._only)[1]
        has_ended = np.zeros(len(inputs), dtype=bool)
        in_doubt = is_wanted & (catalog.ever_dropped[edges.starts] | catalog.ever_dropped[edges.ends])
        for at in np.flatnonzero(in_doubt).tolist():
            has_ended[at] = not self._stands(of_job[at], int(edges.ends[at]), int(edges.starts[at]))
        return self._without(edges.where(is_wanted), has_ended[is_wanted])

    def _stands(self, job: Job, up: int, down: int) -> bool:
        drops = {node: drop for node in (up, down) if (drop := _dropped_since(job, self._catalog[node]))}
        if _made_anew(job, self._catalog[down]):
            return False
        if any(node in self._retired_at and self._retired_at[node] >= drop for node, drop in drops.items()):
            return False
        if drops:
            self.kept.add((up, down))
        return True

    def _each_once(self, edges: Edges) -> Edges:
        edges = edges.where(np.argsort(edges.starts << 32 | edges.ends))
        firsts = np.flatnonzero(np.diff(edges.starts << 32 | edges.ends, prepend=-1))
        once, ends = edges.where(firsts), np.append(firsts[1:], len(edges.starts))[: len(firsts)]
        for at in np.flatnonzero(ends - firsts > 1).tolist() if edges.labels.any() else ():
            once.labels[at] = self.maps.merged(edges.labels[firsts[at] : ends[at]])
        return once

    def _without(self, edges: Edges, is_cut: Flags) -> Edges:
        self.cut = self.cut.adding(edges.ends[is_cut], edges.starts[is_cut])
        return edges.where(~is_cut) if is_cut.any() else edges


def ignored(upstream: Nodes, downstream: Nodes, catalog: Catalog) -> Flags:
    """Which of these edges the policy cuts."""
    policy, is_cut = catalog.policy, np.zeros(len(upstream), dtype=bool)
    sections = [(None, policy.defaults), *policy.domains.items()]
    if rules := [(domain, rule) for domain, section in sections for rule in section.ignore_edges]:
        ends = distinct(np.append(upstream, downstream))
        labels = Labels((node, catalog[node]) for node in ends[ends < len(catalog)].tolist())
        for domain, rule in rules:
            # A domain cuts only the edges into its own datasets: a producer cannot hide from its consumers.
            consumers = [node for node in labels.matching(rule.downstream) if domain in (None, catalog[node].domain)]
            is_cut |= np.isin(downstream, consumers) & np.isin(upstream, [*labels.matching(rule.upstream)])
    return is_cut


def jobs_on(
    edges: list[tuple[int, int]], jobs: Iterable[Job], catalog: Catalog
) -> dict[tuple[int, int], list[tuple[Job, str]]]:
    """The jobs that report each of these edges, each with its name for the input."""
    found: dict[tuple[int, int], list[tuple[Job, str]]] = {edge: [] for edge in edges}
    for job in jobs:
        for name, meant, output in _edges_of(job, catalog):
            if (edge := (catalog.node(meant), catalog.node(output))) in found:
                found[edge].append((job, name))
    return found


def _edges_of(job: Job, catalog: Catalog) -> list[tuple[str, str, str]]:
    """Each edge as the job's name for the input, a stored name of the dataset that this means, and the output."""
    meanings = catalog.meanings
    return [(name, one, output) for name in job.inputs for one in meanings.get(name, (name,)) for output in job.outputs]


def _dropped_since(job: Job, entry: Entry) -> datetime | None:
    """When the table that the job knew under this name was dropped."""
    return entry.dropped_at or (entry.replaced_at if _made_anew(job, entry) else None)


def _made_anew(job: Job, entry: Entry) -> bool:
    return job.changed_at is not None and entry.replaced_at is not None and job.changed_at <= entry.replaced_at


def _batches(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    remaining = iter(jobs)
    return iter(lambda: list(islice(remaining, _JOBS_AT_A_TIME)), [])
