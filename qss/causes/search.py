"""The walk upstream from a symptom. It goes as far as the fault may have come from, and notes the evidence."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qss.causes import evidence, profiles
from qss.causes.evidence import Against, Cleared, Record, Weight
from qss.causes.parts import Part, parts_read
from qss.causes.symptoms import LATENESS, ROWS, Symptom
from qss.causes.versions import Reads, Versions, versions
from qss.lineage.columns import Input
from qss.model.arrays import Nodes
from qss.model.columns import WHOLE
from qss.scoring.mesh import Mesh

MAX_EXAMINED = 150
"""For one symptom, the nearest first. In a dense mesh half of all datasets are ancestors."""

_ALL = "all"
"""Among the kinds of fault that a dataset is free of, it stands for every kind."""


class News(NamedTuple):
    """The datasets on which something has happened lately."""

    failed: Mapping[str, Collection[int]]
    """By the kind of check."""
    unusual: Collection[int]
    redefined: Collection[int]
    """The SQL or schema has changed."""


class Records(NamedTuple):
    """How the walk reads the store."""

    of: Callable[[Collection[int], Reads], Mapping[int, Record]]
    news: Callable[[Nodes, datetime], News]


@dataclass(frozen=True)
class Way:
    """All the paths from a dataset down to the symptom."""

    part: Part
    reads: Reads
    hops: int = 0
    readers: frozenset[int] = frozenset()
    """The next dataset on each."""
    ruled_out: frozenset[str] = frozenset()
    """The kinds of fault that cannot have come down any of them."""
    is_open: bool = True
    """Whether one carries what the symptom is about, and nothing on it is cleared."""

    def merged(self, other: "Way") -> "Way":
        return replace(
            self,
            part=self.part.merged(other.part),
            readers=self.readers | other.readers,
            ruled_out=self.ruled_out & other.ruled_out,
            is_open=self.is_open or other.is_open,
        )


@dataclass
class Candidate:
    """A dataset that the walk has reached, with the evidence on it."""

    dataset: int
    way: Way
    record: Record
    versions: Versions
    against: list[Against] = field(default_factory=list)
    cleared: Cleared | None = None
    """What shows that it did not have the fault."""
    free_of: frozenset[str] = frozenset()
    """All the kinds of fault that it is shown not to have had."""
    is_mapped: bool = True
    """Whether column maps say what it reads for its part."""

    @property
    def has_same_sql(self) -> bool:
        """Whether its SQL is known not to have changed, as far as it bears on the symptom."""
        if self.record.has_failed_build:  # only a build that succeeds reports its SQL
            return False
        known_since = self.record.definition.known_since.get("sql")
        was_known = known_since is not None and known_since <= self.versions.inputs.good_at
        changes = evidence.definition_changes(self.record, self.way.part, self.versions)
        return was_known and all(one.kind != "sql" for one in changes)


class Search:
    """The candidates for one symptom's cause. They are examined a hop at a time, as it is made."""

    def __init__(self, mesh: Mesh, symptom: Symptom, records: Records) -> None:
        self.mesh, self.symptom, self._records = mesh, symptom, records
        self.candidates: dict[int, Candidate] = {}
        self._good_at = symptom.passed_at or symptom.failed_at - mesh.policy.defaults.echo_window
        self._trusts_builds, self._is_blind = True, False
        self.is_cut_short, allowance = False, MAX_EXAMINED

        ways = {symptom.dataset: Way(Part(symptom.columns), Reads(self._good_at, symptom.failed_at))}
        while ways:
            times = [time for way in ways.values() for time in way.reads]
            found = records.of(ways, Reads(min(times), max(times)))
            self.candidates |= {node: self._examine(node, way, found[node]) for node, way in ways.items()}
            allowance -= len(ways)
            ways = self._next(list(ways))
            if ways and len(ways) > allowance and len(self.candidates) > 1:  # the first hop is always taken
                with_news = {node: way for node, way in ways.items() if self._leads_to_news(node, way)}
                self.is_cut_short, ways = True, with_news if len(with_news) <= allowance else {}

    def accuses(self, node: int) -> bool:
        return node in self.candidates and bool(self.candidates[node].against)

    def below(self, nodes: list[int], pending: Mapping[int, Way] = {}) -> set[int]:
        """The datasets between these and the symptom, the symptom's own included."""
        found, waiting = set[int](), [*nodes]
        while waiting:
            way = pending.get(node := waiting.pop()) or self.candidates[node].way
            waiting += way.readers - found
            found |= way.readers
        return found

    def _examine(self, node: int, way: Way, record: Record) -> Candidate:
        symptom, times = self.symptom, versions(way.reads, record.builds if self._trusts_builds else ())
        if node == symptom.dataset:
            return self._examine_start(way, record, times)
        part, level = way.part.within(record.columns), self.mesh.rules(node).sensitivity
        way = replace(way, part=part, is_open=way.is_open and (bool(part.values) or symptom.is_about_rows))
        against = [*evidence.failed_checks(record, symptom, part, times)]
        proofs = [*evidence.passed_checks(record, symptom, part, times)]
        for series in record.series:
            against += profiles.against(series, symptom, part, times, level)
            proofs += profiles.normal(series, symptom, part, times, self._is_blind)
        against += evidence.changes(record, symptom, part, times)
        if times.is_unchanged and not times.is_missing and symptom.passed_at and symptom.kind != LATENESS:
            proofs.insert(0, Cleared(frozenset([symptom.kind, ROWS, _ALL]), "it has not been built since"))

        candidate = Candidate(node, way, record, times, [one for one in against if self._may_arrive(one, way)])
        if not times.is_missing and all(one.weight == Weight.HINT for one in against):
            wanted = symptom.kind if part.values or symptom.is_about_rows else ROWS
            candidate.cleared = next((one for one in proofs if wanted in one.kinds), None)
            candidate.free_of = frozenset().union(*(one.kinds for one in proofs))
        if candidate.cleared:
            candidate.against = []
        return candidate

    def _examine_start(self, way: Way, record: Record, times: Versions) -> Candidate:
        """Its failures and anomalies are what is to be explained, so only its changes count against it."""
        symptom = self.symptom
        if times.is_unchanged and symptom.kind != LATENESS:
            # Its data has changed with no build that was reported. So may others'.
            self._trusts_builds, times = False, versions(way.reads, ())
        self._is_blind = not symptom.is_anomaly and profiles.misses(record.series, symptom, times)
        return Candidate(symptom.dataset, way, record, times, [*evidence.changes(record, symptom, way.part, times)])

    def _may_arrive(self, against: Against, way: Way) -> bool:
        """Whether what was found on a dataset can have come down to the symptom."""
        if against.weight == Weight.HINT:
            return self.symptom.kind not in way.ruled_out
        if against.is_anomaly and profiles.ANY_ANOMALY in way.ruled_out:
            return False
        return way.ruled_out.isdisjoint([against.kind, _ALL])

    def _next(self, nodes: list[int]) -> dict[int, Way]:
        """The inputs of these candidates that are still to be examined, or to be examined again."""
        ways: dict[int, Way] = {}
        for node, inputs in self.mesh.structure.columns.inputs_of(nodes).items():
            for parent, way in self._ways_up(self.candidates[node], inputs):
                known = ways.get(parent) or (self.candidates[parent].way if parent in self.candidates else None)
                if known is None:
                    if self._is_worth_examining(parent, way):
                        ways[parent] = way
                elif (merged := known.merged(way)) != known:
                    closes_a_cycle = parent in self.below([node], ways)
                    if not closes_a_cycle:
                        ways[parent] = merged
        return ways

    def _ways_up(self, candidate: Candidate, inputs: list[Input]) -> Iterator[tuple[int, Way]]:
        symptom, way = self.symptom, candidate.way
        parts = parts_read(way.part, inputs, self._copied(candidate, inputs))
        candidate.is_mapped = all(one.feeds or one.is_narrow for one in inputs if WHOLE in parts[one.dataset].values)
        ruled_out = way.ruled_out | candidate.free_of | ({symptom.kind} if candidate.cleared else set())
        readers, is_open = frozenset([candidate.dataset]), way.is_open and not candidate.cleared
        for parent, part in parts.items():
            carries = is_open and (bool(part.values) or symptom.is_about_rows)
            if parent != candidate.dataset:
                yield parent, Way(part, candidate.versions.inputs, way.hops + 1, readers, ruled_out, carries)
        if candidate.dataset == symptom.dataset:
            yield from ((other, Way(Part(frozenset([WHOLE])), way.reads, 1, readers)) for other in self._compared)

    def _copied(self, candidate: Candidate, inputs: list[Input]) -> dict[str, tuple[int, str]]:
        copies, read = candidate.record.definition.copies, {one.dataset for one in inputs}
        sources = {column: copies[column] for column in candidate.way.part.values & copies.keys()}
        nodes = {column: self.mesh.catalog.node_of(source.dataset) for column, source in sources.items()}
        return {column: (node, sources[column].column) for column, node in nodes.items() if node in read}

    def _is_worth_examining(self, node: int, way: Way) -> bool:
        """Past what is cleared, only evidence against a dataset can make it a cause. Most have none."""
        if way.is_open or _ALL in way.ruled_out:
            return way.is_open
        return self._leads_to_news(node, way)

    def _leads_to_news(self, node: int, way: Way) -> bool:
        return any(node in below for kind, below in self._below_news if kind not in way.ruled_out)

    @cached_property
    def _compared(self) -> tuple[int, ...]:
        """The other datasets that the failed check reads."""
        symptom = self.symptom
        also = self.mesh.structure.failure(symptom.dataset, symptom.check).also_reads if symptom.check else ()
        return tuple(node for node in also if node != symptom.dataset)

    @cached_property
    def _below_news(self) -> list[tuple[str, set[int]]]:
        """Each kind of fault, with the ancestors that are at or below news which it takes that kind to rule out."""
        mesh, start = self.mesh, self.symptom.dataset
        above = mesh.graph.search_upstream([start, *self._compared]).reached()
        above = mesh.catalog.by_id(above[above != start])
        news = self._records.news(above, self._good_at - mesh.rules(start).stale_after)
        by_kind = [*news.failed.items(), (profiles.ANY_ANOMALY, news.unusual), (self.symptom.kind, news.redefined)]
        starts = [(kind, np.flatnonzero(np.isin(above, list(nodes)))) for kind, nodes in by_kind if nodes]
        graph = mesh.graph.among(above) if starts else mesh.graph
        return [(kind, set(above[graph.search_downstream(some).reached()].tolist())) for kind, some in starts]
