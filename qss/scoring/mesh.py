"""Every dataset, its lineage and its quality at one moment. Each view and the gate answer from this."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, partial
from operator import attrgetter
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from qss.catalog.datasets import Catalog
from qss.checks.judging import CurrentCheck
from qss.checks.quality import DatasetQuality
from qss.lineage.columns import ColumnGraph, columns_of
from qss.lineage.edges import Lineage
from qss.lineage.graph import UNREACHED, Graph
from qss.lineage.history import EndedEdges, LineageHistory
from qss.model.arrays import Flags, Floats, Nodes
from qss.model.columns import WHOLE
from qss.model.edges import EndedEdge
from qss.model.errors import NotFound, suggestion
from qss.model.records import Check, Job, Score
from qss.policy.rules import Policy, Rules
from qss.scoring import trust
from qss.scoring.failures import Exposed, Failure, Failures
from qss.scoring.propagation import Propagation
from qss.scoring.reach import Causes

_FLAGS = ("blocking", "has_checks", "retired", "stale", "empty_batch")
_FIGURES = np.dtype([*((name, float) for name in ("cqs", "own", "review_at")), *((name, bool) for name in _FLAGS)])


class Scores(NamedTuple):
    """By node and unrounded; NaN where a score is null or not shown."""

    cqs: Floats
    upstream: Floats
    trust: Floats
    status: Nodes


@dataclass(frozen=True)
class Structure:
    """What a new result for a known dataset leaves as it is."""

    policy: Policy
    catalog: Catalog
    lineage: Lineage
    mapped_jobs: list[Job]
    stored_ended_edges: list[EndedEdge]

    @cached_property
    def columns(self) -> ColumnGraph:
        return ColumnGraph(self.lineage, self.mapped_jobs, self.catalog, self.ended_edges.columns)

    @cached_property
    def without_columns(self) -> ColumnGraph:
        """Column maps are slow to read, and bear on nothing until a check of a column fails."""
        return ColumnGraph(self.lineage, [], self.catalog)

    @cached_property
    def ended_edges(self) -> EndedEdges:
        return EndedEdges(self.stored_ended_edges, self.catalog, self.policy)

    @cached_property
    def history(self) -> LineageHistory:
        return LineageHistory(self.ended_edges, self.columns)

    def failure(self, node: int, current: CurrentCheck, share: float = 0) -> Failure:
        places = self.columns.places_of(node, current.check) if self.may_narrow(current.check) else (node,)
        also_reads = tuple(min(fits) for fits in map(self.catalog.fits, current.check.also_reads) if len(fits) == 1)
        return Failure(current, node, places, node, share, also_reads)

    def may_narrow(self, check: Check) -> bool:
        return self.has_column_maps and WHOLE not in columns_of(check)

    @property
    def has_column_maps(self) -> bool:
        """An edge that has ended may have had one."""
        return bool(self.mapped_jobs or self.stored_ended_edges)

    @cached_property
    def opted_out(self) -> Flags:
        flags = np.zeros(len(self.catalog), dtype=bool)
        for domain, nodes in self.catalog.members.items():
            flags[nodes] = not self.policy.rules(domain).scoring
        return flags

    @cached_property
    def below_a_gap(self) -> Flags:
        """At or downstream of a name that two sources share, and that could not be joined."""
        torn = sorted({self.catalog.node_of[name] for name in self.catalog.torn_names})
        return np.asarray(self.lineage.graph.hops_from(torn) != UNREACHED)

    @cached_property
    def dropped(self) -> Flags:
        return np.array([entry.dropped_at is not None for entry in self.catalog.entries], dtype=bool)


@dataclass(frozen=True)
class Mesh:
    """Never changed once made, so threads share it freely."""

    structure: Structure
    qualities: list[DatasetQuality]
    _figures: np.ndarray
    """The qualities again, as columns."""
    exposed: dict[int, Exposed] = field(default_factory=dict)
    _records: dict[int, tuple[Failure, ...]] = field(default_factory=dict)
    """The failures of the datasets that have been asked about. An update keeps those that it does not change."""

    @classmethod
    def of(cls, structure: Structure, qualities: list[DatasetQuality]) -> Self:
        return cls(structure, qualities, _figures(qualities))

    def updated(self, changes: dict[int, DatasetQuality]) -> Self:
        qualities, figures, records = self.qualities.copy(), self._figures.copy(), self._records.copy()
        for node, quality in changes.items():
            qualities[node] = quality
            records.pop(node, None)
        figures[list(changes)] = _figures(changes.values())
        return replace(self, qualities=qualities, _figures=figures, _records=records)

    def with_exposed(self, exposed: dict[int, Exposed]) -> Self:
        same = exposed.keys() == self.exposed.keys() and all(one is self.exposed[n] for n, one in exposed.items())
        return self if same else replace(self, exposed=exposed)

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
        node = self.catalog.find(name)
        if self.forgotten[node]:
            raise NotFound(f"{self.catalog[node].id} was dropped, and nothing that is live depends on it")
        return node

    def find_domain(self, name: str) -> str:
        domain = self.policy.spelling(name)
        if domain not in self.policy.domains and domain not in self.catalog.members:
            hint = suggestion(domain, [*self.policy.domains, *self.catalog.members])
            raise NotFound(f"no domain is called {name!r}{hint or ': it has no dataset, and no section in the policy'}")
        return domain

    def due(self, now: datetime) -> list[int]:
        """The datasets whose quality the passing of time has changed."""
        if now.timestamp() < self.review_at:
            return []
        return list(np.flatnonzero(self._figures["review_at"] <= now.timestamp()).tolist())

    @cached_property
    def review_at(self) -> float:
        """When the first of them will be due, in epoch seconds."""
        return float(np.fmin.reduce(self._figures["review_at"], initial=np.inf))

    def critical_path(self, node: int) -> list[int]:
        """From the lowest trust among a dataset and its ancestors, down to it. Empty if none of them has a score."""
        path = self.graph.path_from_minimum(node, self._lowest_trusts)
        return [] if np.isnan(self.scores.trust[path[0]]) else path

    @cached_property
    def _lowest_trusts(self) -> list[NDArray[np.int16]]:
        hundredths = np.nan_to_num(trust.published(self.scores.trust) * 100, nan=np.iinfo(np.int16).max)
        return self.graph.minima(hundredths.round().astype(np.int16), self.policy.defaults.max_hops)

    @cached_property
    def failures(self) -> Failures:
        structure, defaults, scoring = self.structure, self.policy.defaults, ~self.structure.opted_out
        own, blocking = np.where(scoring, self._figures["own"], np.nan), scoring & self._figures["blocking"]
        # Not a method of the mesh: a cycle of references would keep each outdated mesh in memory.
        records = partial(_failures_on, structure, self.qualities, self._records)
        mapped = np.flatnonzero((own < 100) | blocking).tolist() if structure.has_column_maps else []
        narrowed = frozenset(node for node in mapped if any(one.is_narrowed for one in records(node)))
        suspected = (one.check for node in mapped if self.catalog[node].candidates for one in records(node))
        by_column = narrowed or self.exposed or any(structure.may_narrow(one.check) for one in suspected)
        columns = structure.columns if by_column else structure.without_columns
        return Failures(columns, defaults.decay, defaults.max_hops, own, blocking, records, narrowed, self.exposed)

    @cached_property
    def propagation(self) -> Propagation:
        return Propagation(self.failures)

    @cached_property
    def cautious_propagation(self) -> Propagation:
        """The gate's. A failure under an ambiguous name changes no dataset's scores, but can hold each of them."""
        failures = self.with_ambiguous(self.failures)
        return self.propagation if failures is self.failures else Propagation(failures)

    def with_ambiguous(self, failures: Failures) -> Failures:
        opted_out, ambiguous = self.structure.opted_out, self.catalog.ambiguous
        meant = {name: [node for node in some if not opted_out[node]] for name, some in ambiguous.items()}
        return failures.also_on(meant) if meant else failures

    def top_risk(self, node: int) -> int | None:
        """The ancestor behind the upstream score, if that is below 100."""
        largest, origins = self.propagation.largest_risks
        if largest[node] <= 0:
            return None
        return int(origins[node]) if origins[node] != node else next(Causes(self.propagation, node).risks()).dataset

    @cached_property
    def scores(self) -> Scores:
        own, upstream, blocked = self.failures.own, self.propagation.upstream, self.propagation.blocked
        trusts, statuses = np.empty(self.graph.size), np.empty(self.graph.size, dtype=np.intp)
        for domain, nodes in self.catalog.members.items():
            rules = self.policy.rules(domain)
            trusts[nodes] = trust.trust_score(own[nodes], upstream[nodes], rules)
            statuses[nodes] = trust.status(own[nodes], trusts[nodes], blocked[nodes], rules)
        cqs, upstream, trusts = (
            np.where(self.structure.opted_out, np.nan, score) for score in (self._figures["cqs"], upstream, trusts)
        )
        return Scores(cqs, upstream, trusts, statuses)

    def published(self, nodes: Nodes) -> list[Score]:
        figures = (column[nodes] for column in self.scores[:3])
        cqs, upstream, trusts = (np.where(np.isnan(f), np.array(None), trust.published(f)).tolist() for f in figures)
        entries, words = [self.catalog.entries[node] for node in nodes.tolist()], np.array(trust.STATUSES, dtype=object)
        stale = self.stale[nodes]
        ids, domains = [entry.id for entry in entries], [entry.domain for entry in entries]
        return list(
            map(Score, ids, domains, cqs, upstream, trusts, words[self.scores.status[nodes]].tolist(), stale.tolist())
        )

    @cached_property
    def stale(self) -> Flags:
        return np.asarray(self._figures["stale"] & ~self.structure.opted_out)

    @cached_property
    def empty_batch(self) -> Flags:
        return np.asarray(self._figures["empty_batch"] & ~self.structure.opted_out)

    @cached_property
    def validated_at(self) -> Floats:
        """In epoch seconds; NaN if never, or not shown."""
        times = np.array([one.validated_at and one.validated_at.timestamp() for one in self.qualities], dtype=float)
        return np.where(self.structure.opted_out, np.nan, times)

    @cached_property
    def listed(self) -> Flags:
        """The datasets that lists and indexes show."""
        return np.asarray(~self.structure.dropped & ~self._figures["retired"])

    @cached_property
    def forgotten(self) -> Flags:
        """The dropped datasets that have nothing to hand on, or nobody to hand it to."""
        dropped = self.structure.dropped
        if not dropped.any():
            return dropped
        feeds_live = self.graph.hops_to(np.flatnonzero(~dropped)) != UNREACHED
        carries = self.graph.hops_from(np.flatnonzero(~dropped | self._figures["has_checks"])) != UNREACHED
        return np.asarray(dropped & ~(feeds_live & carries))

    def unresolved(self, node: int) -> list[CurrentCheck]:
        """The checks that fail on a dataset, and the mended ones that still block what was built from it."""
        mended = self.exposed[node].failures if node in self.exposed else ()
        return [*self.qualities[node].failures, *(one.check for one in mended)]

    def is_violation(self, node: int) -> bool:
        """Marked critical, yet without a suite."""
        if self.qualities[node].has_checks or not self.listed[node] or self.structure.opted_out[node]:
            return False
        entry = self.catalog[node]
        classified = {tag.casefold() for tag in self.policy.defaults.critical_classifications}
        return (
            any(map(entry.matches, self.rules(node).critical))
            or any(tag.casefold() in classified for tag in entry.tags)
            or any(term.kind == "critical" for _, subject in entry.contracts for term in subject.terms)
        )


def _failures_on(
    structure: Structure, qualities: list[DatasetQuality], known: dict[int, tuple[Failure, ...]], node: int
) -> tuple[Failure, ...]:
    if node not in known:
        total = qualities[node].weight or 1
        known[node] = tuple(structure.failure(node, one, one.weight / total) for one in qualities[node].failing)
    return known[node]


def _figures(qualities: Iterable[DatasetQuality]) -> np.ndarray:
    flags = attrgetter(*_FLAGS)
    rows = [(one.cqs, one.own, one.review_at and one.review_at.timestamp(), *flags(one)) for one in qualities]
    return np.array(rows, dtype=_FIGURES)
