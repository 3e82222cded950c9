"""Every dataset, its lineage and its quality at one moment. Each view and the gate answer from this."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from qss.catalog.datasets import Catalog
from qss.checks.judging import CurrentCheck
from qss.checks.quality import DatasetQuality
from qss.lineage.adjacency import UNREACHED
from qss.lineage.columns import owners
from qss.lineage.graph import Graph
from qss.model.arrays import Flags, Floats, Index, Nodes, distinct, numbers
from qss.model.causes import Suspected
from qss.model.errors import NotFound, suggestion
from qss.model.records import Score
from qss.policy.rules import Policy, Rules
from qss.scoring import trust
from qss.scoring.failures import Exposed, Failure, Failures, is_same
from qss.scoring.propagation import Propagation, Received
from qss.scoring.qualities import Qualities
from qss.scoring.reach import Cause, Causes
from qss.scoring.structure import Structure
from qss.scoring.suspicion import Anomalies, LikelyCauses, stand_in

_Records = dict[int, tuple[Failure, ...]]


class Scores(NamedTuple):
    """By node and unrounded; NaN where a score is null or not shown."""

    cqs: Floats
    upstream: Floats
    trust: Floats
    status: Nodes


@dataclass(frozen=True)
class Mesh:
    """Never changed once made, so threads share it freely. An update shares with it all that stays the same."""

    structure: Structure
    qualities: Qualities
    suspicion: Anomalies
    likely_causes: LikelyCauses
    narrowed: frozenset[int]
    exposed: dict[int, Exposed] = field(default_factory=dict)
    traced: Index = field(default_factory=Index)
    """For these three, see `Failures`."""
    earlier: Received | None = None
    reexposed: Nodes = field(default_factory=numbers)
    """The datasets whose exposure the last update may have changed."""

    @classmethod
    def of(cls, structure: Structure, qualities: Qualities) -> Self:
        records: _Records = {}
        suspicion = Anomalies(structure).updated(structure, qualities, qualities.detailed, set())
        likely_causes = LikelyCauses(structure).updated(structure, qualities, qualities.detailed, set())
        narrowed = frozenset(_narrowed(structure, qualities, records, qualities.detailed))
        mesh = cls(structure, qualities, suspicion, likely_causes, narrowed)
        vars(mesh)["_records"] = records
        return mesh

    def updated(
        self, qualities: Qualities, assessed: Nodes, structure: Structure | None = None, rewired: Collection[int] = ()
    ) -> Self:
        """`assessed` are the datasets whose quality may differ, and `rewired` those whose inputs may, or that fail
        and whose outputs may."""
        structure, before = structure or self.structure, self.qualities
        known, added = assessed[assessed < self.graph.size], range(self.graph.size, len(structure.catalog))
        old, new = before.columns["own"][known], qualities.columns["own"][known]
        changed = {*rewired, *added, *known[np.nan_to_num(old, nan=-1) != np.nan_to_num(new, nan=-1)].tolist()}
        changed.update(node for node in assessed.tolist() if node in before.detailed or node in qualities.detailed)

        records = self._records.copy()
        for node in changed & records.keys():
            del records[node]
        if structure is not self.structure:  # any new name may be the one that a check also reads
            records = {n: some for n, some in records.items() if not any(one.check.check.also_reads for one in some)}
        narrowed = _narrowed(structure, qualities, records, changed)
        mesh = replace(
            self,
            structure=structure,
            qualities=qualities,
            suspicion=self.suspicion.updated(structure, qualities, changed, {*rewired, *added}),
            likely_causes=self.likely_causes.updated(structure, qualities, changed, {*rewired, *added}),
            narrowed=self.narrowed - changed | narrowed if changed else self.narrowed,
            earlier=self._received_but_for(changed),
            reexposed=numbers(),
        )
        vars(mesh)["_records"] = records
        if not changed and structure is self.structure:
            vars(mesh).update(failures=self.failures, propagation=self.propagation)
        return mesh

    def with_qualities(self, changes: Mapping[int, DatasetQuality]) -> Self:
        return self.updated(self.qualities.updated(self.graph.size, changes), numbers(changes))

    def with_exposed(self, exposed: dict[int, Exposed], traced: Index, causes: Collection[int]) -> Self:
        """It differs at most in what these causes have exposed."""
        pairs = ((self.exposed.get(cause), exposed.get(cause)) for cause in causes)
        places = [numbers(), *(one.places for pair in pairs if not is_same(*pair) for one in pair if one)]
        earlier = self._received_but_for((reexposed := distinct(owners(np.concatenate(places)))).tolist())
        mesh = replace(self, exposed=exposed, traced=traced, earlier=earlier, reexposed=reexposed)
        vars(mesh)["_records"] = self._records
        return mesh

    def as_worsening_of(self, before: "Mesh", node: int) -> Self:
        """The same mesh, knowing that it differs from `before` only by a failure on one dataset.

        If no risk or block can have lessened, scoring what is below it needs no other ancestor. One more check makes
        the dataset's other failures weigh less, which cannot matter if they gate, or once the whole table fails a
        gating one.
        """
        is_worst = any(one.check.check.gating and not one.is_narrowed for one in self.failures.on(node))
        all_gate = all(one.check.check.gating for one in before.failures.on(node))
        if node in before.exposed or not (all_gate or is_worst):
            return self
        received = before.propagation.received.but_for([node, *self.reexposed.tolist()])
        mesh = replace(self, earlier=received and received._replace(only_worse=True))
        vars(mesh)["_records"] = self._records
        return mesh

    def settled(self) -> Self:
        """The same mesh, with what is slow to work out as part of it."""
        suspicion, likely_causes = self.suspicion.settled(), self.likely_causes.settled()
        return replace(self, earlier=self.propagation.received, suspicion=suspicion, likely_causes=likely_causes)

    @property
    def policy(self) -> Policy:
        return self.structure.policy

    @property
    def catalog(self) -> Catalog:
        return self.structure.catalog

    @property
    def graph(self) -> Graph:
        return self.structure.lineage.graph

    def rules(self, node: int) -> Rules:
        return self.policy.rules(self.catalog[node].domain)

    def owners(self, node: int) -> list[str]:
        """The dataset's own, then its domain's; failing both, those of `defaults`."""
        entry = self.catalog[node]
        section = self.policy.domains.get(entry.domain)
        named = [*entry.owners, *(section.owners if section else ())]
        return list(dict.fromkeys(named or self.policy.defaults.owners))

    def find(self, name: str) -> int:
        if self.forgotten[node := self.find_any(name)]:
            raise NotFound(f"{self.catalog[node].id} was dropped, and nothing that is live depends on it")
        return node

    def find_any(self, name: str) -> int:
        """As `find`, even if it was dropped. A renamed model's old name means the model, once nothing reads that."""
        node = self.catalog.find(name)
        return self.catalog.successor(node) if self.forgotten[node] else node

    def find_read(self, name: str) -> list[int]:
        """What a pipeline that names a dataset may read. After a rename, it may mean the old table or the new."""
        node = self.catalog.find(name)
        return [self.find(name)] if self.catalog[node].renamed_to is None else [node, self.catalog.successor(node)]

    def find_domain(self, name: str) -> str:
        domain = self.policy.spelling(name)
        if domain not in self.policy.domains and not self.catalog.has_domain(domain):
            hint = suggestion(domain, [*self.policy.domains, *self.catalog.members])
            raise NotFound(f"no domain is called {name!r}{hint or ': it has no dataset, and no section in the policy'}")
        return domain

    def critical_path(self, node: int) -> list[int]:
        """From the lowest trust among a dataset and its ancestors, down to it. Empty if none of them has a score."""
        if self.propagation.is_searched_often:
            path = self.graph.path_from_minimum(node, self._lowest_trusts)
        else:
            near = self.catalog.by_id(self.graph.search_upstream([node]).reached(self.policy.defaults.max_hops))
            self.propagation.note_search(len(near))
            graph = self.graph.among(near)
            minima = self._minima(graph, self.scores_of(near).trust)
            path = near[graph.path_from_minimum(int((near == node).argmax()), minima)].tolist()
        return [] if np.isnan(self.scores_of(numbers(path[:1])).trust[0]) else path

    @cached_property
    def _lowest_trusts(self) -> list[NDArray[np.int16]]:
        return self._minima(self.graph, self.scores.trust)

    def _minima(self, graph: Graph, trusts: Floats) -> list[NDArray[np.int16]]:
        hundredths = np.nan_to_num(trust.published(trusts) * 100, nan=np.iinfo(np.int16).max)
        return graph.minima(hundredths.round().astype(np.int16), self.policy.defaults.max_hops)

    @cached_property
    def failures(self) -> Failures:
        defaults, own, blocking = self.policy.defaults, self._shown("own", np.nan), self._shown("blocking", False)
        # Not a method of the mesh: a cycle of references would keep each outdated mesh in memory.
        records = partial(_failures_on, self.structure, self.qualities, self._records)
        terms = self.structure.columns, defaults.decay, defaults.max_hops
        return Failures(*terms, own, blocking, records, self.narrowed, self.exposed, self.traced)

    @cached_property
    def propagation(self) -> Propagation:
        return Propagation(self.failures, self.earlier)

    @cached_property
    def cautious_propagation(self) -> Propagation:
        """The gate's. A failure under an ambiguous name changes no dataset's scores, but can hold each of them."""
        failures = self.structure.with_ambiguous(self.failures)
        return self.propagation if failures is self.failures else Propagation(failures)

    def top_risk(self, node: int) -> int | None:
        """The ancestor behind the upstream score, if that is below 100."""
        largest, origins, *_ = self.propagation.received
        if largest[node] <= 0:
            return None
        return int(origins[node]) if origins[node] != node else next(Causes(self.propagation, node).risks()).dataset

    @cached_property
    def scores(self) -> Scores:
        return self.scores_of(np.arange(self.graph.size))

    def scores_of(self, nodes: Nodes) -> Scores:
        own, upstream = self.failures.own[nodes], self.propagation.upstream(nodes)
        blocked, anomalous = self.propagation.received.blocked[nodes], self.qualities.columns["anomalous"][nodes]
        trusts, statuses = np.empty(len(nodes)), np.empty(len(nodes), dtype=np.intp)
        for domain, some in self.catalog.by_domain(nodes):
            rules = self.policy.rules(domain)
            trusts[some] = trust.trust_score(own[some], upstream[some], rules)
            statuses[some] = trust.status(own[some], trusts[some], blocked[some], anomalous[some], rules)
        figures = self.qualities.columns["cqs"][nodes], upstream, trusts
        cqs, upstream, trusts = (np.where(self.structure.opted_out[nodes], np.nan, score) for score in figures)
        return Scores(cqs, upstream, trusts, statuses)

    def published(self, nodes: Nodes) -> list[Score]:
        *figures, statuses = self.scores_of(nodes)
        cqs, upstream, trusts = (np.where(np.isnan(f), np.array(None), trust.published(f)).tolist() for f in figures)
        domains = np.array(self.catalog.domains, dtype=object)[self.catalog.domain_numbers[nodes]].tolist()
        words, stale = np.array(trust.STATUSES, dtype=object)[statuses].tolist(), self.stale[nodes].tolist()
        return list(map(Score, self.catalog.ids(nodes), domains, cqs, upstream, trusts, words, stale))

    @cached_property
    def stale(self) -> Flags:
        return self._shown("stale", False)

    @cached_property
    def empty_batch(self) -> Flags:
        return self._shown("empty_batch", False)

    @cached_property
    def validated_at(self) -> Floats:
        """In epoch seconds; NaN if never, or not shown."""
        return self._shown("validated_at", np.nan)

    @cached_property
    def listed(self) -> Flags:
        """The datasets that lists and indexes show."""
        return np.asarray(~(self.structure.dropped | self.qualities.columns["retired"]))

    @cached_property
    def forgotten(self) -> Flags:
        """The dropped datasets that have nothing to hand on, or nobody to hand it to."""
        graph, dropped = self.graph, self.structure.dropped
        if not len(nodes := np.flatnonzero(dropped)):
            return dropped
        inputs, outputs = graph.inputs(nodes), graph.outputs(nodes)
        feeds_live = graph.search_upstream(nodes[outputs.starts[~dropped[outputs.ends]]], dropped).finish()
        has_evidence = self.qualities.columns["has_checks"][nodes] | self.qualities.columns["anomalous"][nodes]
        sources = np.append(nodes[inputs.starts[~dropped[inputs.ends]]], nodes[has_evidence])
        carries = graph.search_downstream(sources, dropped).finish()
        return np.asarray(dropped & ((feeds_live == UNREACHED) | (carries == UNREACHED)))

    def unresolved(self, node: int) -> list[CurrentCheck]:
        """The checks that fail on a dataset, and the mended ones that still block what was built from it."""
        mended = self.exposed[node].failures if node in self.exposed else ()
        return [*self.qualities[node].failures, *(one.check for one in mended)]

    def suspect(self, nodes: Nodes) -> Flags:
        """Which of these datasets are built from an anomalous column, or are a likely cause or built from one."""
        return np.asarray(self.suspicion.suspect(nodes) | self.likely_causes.reached(nodes))

    def suspected(self, node: int, read_by: int | None = None) -> Iterator[tuple[Cause, Suspected]]:
        """The likely causes on a dataset and above it, the nearest first, each with its reason."""
        for cause in self.likely_causes.reaching(node, read_by).blocking() if self.likely_causes.origins else ():
            reasons = self.qualities[cause.failure.reported_on].suspected
            yield cause, next(one for one in reasons if stand_in(one) == cause.failure.check)

    def troubles(self, node: int) -> Failures:
        """Where to look for what a dataset's incident reaches: among the anomalies, if it has nothing worse."""
        has_worse = self.failures.failing[node] or node in self.exposed
        return self.suspicion.failures if node in self.suspicion.anomalies and not has_worse else self.failures

    def violations(self, nodes: Nodes) -> list[int]:
        """Those that are marked critical, yet have no suite."""
        nodes = nodes[self.listed[nodes] & ~self.qualities.columns["has_checks"][nodes]]
        nodes = nodes[~self.structure.opted_out[nodes]]
        has_patterns = np.array([bool(self.policy.rules(one).critical) for one in self.catalog.domains], dtype=bool)
        may_be_critical = self.catalog.classified[nodes] | has_patterns[self.catalog.domain_numbers[nodes]]
        return list(filter(self.is_critical, nodes[may_be_critical].tolist()))

    def is_critical(self, node: int) -> bool:
        entry = self.catalog[node]
        classified = {tag.casefold() for tag in self.policy.defaults.critical_classifications}
        return (
            any(map(entry.matches, self.rules(node).critical))
            or any(tag.casefold() in classified for tag in entry.tags)
            or any(term.kind == "critical" for _, subject in entry.contracts for term in subject.terms)
        )

    @cached_property
    def _records(self) -> _Records:
        """The failures of the datasets that have been asked about. An update keeps those that it does not change."""
        return {}

    def _shown(self, column: str, hidden: object) -> NDArray[Any]:
        values, opted_out = self.qualities.columns[column], self.structure.opted_out
        return np.where(opted_out, np.array(hidden), values) if opted_out.any() else values

    def _received_but_for(self, changed: Collection[int]) -> Received | None:
        known = self.propagation.latest if "propagation" in vars(self) else self.earlier
        return known and known.but_for(changed)


def _narrowed(structure: Structure, qualities: Qualities, records: _Records, among: Collection[int]) -> set[int]:
    failing = (node for node in among if node in qualities.detailed and not structure.opted_out[node])
    on = partial(_failures_on, structure, qualities, records)
    return {node for node in failing if structure.has_column_maps and any(one.is_narrowed for one in on(node))}


def _failures_on(structure: Structure, qualities: Qualities, known: _Records, node: int) -> tuple[Failure, ...]:
    if node not in known:
        total = qualities[node].weight or 1
        known[node] = tuple(structure.failure(node, one, one.weight / total) for one in qualities[node].failing)
    return known[node]
