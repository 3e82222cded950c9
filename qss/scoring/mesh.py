"""Every dataset, its lineage and its standing at one moment. Each view and the gate answer from this."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from qss.catalog.datasets import Catalog
from qss.checks.judging import CurrentCheck
from qss.checks.quality import Standing
from qss.lineage.columns import ColumnGraph, columns_of
from qss.lineage.edges import Lineage
from qss.lineage.graph import UNREACHED, Graph
from qss.lineage.history import FormerLineage, FormerLinks
from qss.model.arrays import Flags, Floats, Nodes
from qss.model.columns import WHOLE
from qss.model.edges import FormerFeed
from qss.model.errors import NotFound, suggestion
from qss.model.records import Job, Score
from qss.policy.rules import Policy, Rules
from qss.scoring import trust
from qss.scoring.failures import faults_of
from qss.scoring.propagation import Exposed, Spread

_FLAGS = ("blocking", "has_checks", "retired", "stale")
_FIGURES = np.dtype([*((name, float) for name in ("cqs", "own", "review_at")), *((name, bool) for name in _FLAGS)])


class Scores(NamedTuple):
    """By node and unrounded; NaN where a score is null or not shown."""

    cqs: Floats
    upstream: Floats
    trust: Floats
    status: Nodes


class Totals(NamedTuple):
    """Of the whole mesh. They tell a search when it has found all that there is."""

    failing: int
    blocking: int
    opted_out: int


@dataclass(frozen=True)
class Structure:
    """What a new result for a known dataset leaves as it is."""

    policy: Policy
    catalog: Catalog
    lineage: Lineage
    mapped_jobs: list[Job]
    former_feeds: list[FormerFeed]

    @cached_property
    def columns(self) -> ColumnGraph:
        return ColumnGraph(self.lineage, self.mapped_jobs, self.catalog, self.former.known_ends)

    @cached_property
    def former(self) -> FormerLineage:
        return FormerLineage(self.former_feeds, self.catalog, self.policy)

    @cached_property
    def last_rewired(self) -> Floats:
        return self.former.last_used(self.lineage.graph)

    @cached_property
    def former_links(self) -> FormerLinks:
        return FormerLinks(self.former, self.columns)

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
        return np.asarray(self.lineage.graph.hops_from(torn, self.policy.defaults.max_hops) != UNREACHED)

    @cached_property
    def dropped(self) -> Flags:
        return np.array([entry.dropped_at is not None for entry in self.catalog.entries], dtype=bool)


@dataclass(frozen=True)
class Mesh:
    """Never changed once made, so threads share it freely."""

    structure: Structure
    standings: list[Standing]
    _figures: np.ndarray
    """The standings again, as columns."""
    exposed: dict[int, Exposed] = field(default_factory=dict)

    @classmethod
    def of(cls, structure: Structure, standings: list[Standing]) -> Self:
        return cls(structure, standings, _figures(standings))

    def updated(self, changes: dict[int, Standing]) -> Self:
        standings, figures = self.standings.copy(), self._figures.copy()
        for node, standing in changes.items():
            standings[node] = standing
        figures[list(changes)] = _figures(changes.values())
        return replace(self, standings=standings, _figures=figures)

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
        """The datasets whose standing the passing of time has changed."""
        if now.timestamp() < self.review_at:
            return []
        return list(np.flatnonzero(self._figures["review_at"] <= now.timestamp()).tolist())

    @cached_property
    def review_at(self) -> float:
        """When the first of them will be due, in epoch seconds."""
        return float(np.fmin.reduce(self._figures["review_at"], initial=np.inf))

    @cached_property
    def totals(self) -> Totals:
        flags = self.spread.own < 100, self.spread.blocking, self.structure.opted_out
        return Totals(*(int(np.count_nonzero(some)) for some in flags))

    def critical_path(self, node: int) -> list[int]:
        """From the lowest trust among a dataset and its ancestors, down to it. Empty if none of them has a score."""
        path = self.graph.path_from_minimum(node, self._lowest_trusts)
        return [] if np.isnan(self.scores.trust[path[0]]) else path

    @cached_property
    def _lowest_trusts(self) -> list[NDArray[np.int16]]:
        hundredths = np.nan_to_num(trust.published(self.scores.trust) * 100, nan=np.iinfo(np.int16).max)
        return self.graph.minima(hundredths.round().astype(np.int16), self.policy.defaults.max_hops)

    @cached_property
    def spread(self) -> Spread:
        scoring = ~self.structure.opted_out
        own = np.where(scoring, self._figures["own"], np.nan)
        defaults = self.policy.defaults
        spread = Spread(self.graph, own, scoring & self._figures["blocking"], defaults.decay, defaults.max_hops)
        failing = np.flatnonzero(spread.failing).tolist() if self.structure.mapped_jobs else []
        by_column = [n for n in failing if any(WHOLE not in columns_of(one.check) for one in self.standings[n].failing)]
        if not by_column and not self.exposed:
            return spread
        columns = self.structure.columns
        faults = {node: some for node in by_column if (some := faults_of(columns, node, self.standings[node]))}
        return replace(spread, columns=columns, faults=faults, exposed=self.exposed)

    @cached_property
    def suspected_spread(self) -> Spread:
        return self.suspecting(self.spread)

    def suspecting(self, real: Spread) -> Spread:
        """The spread if each failing result whose name fits several datasets belonged to all of them."""
        suspects = [node for node in self.catalog.ambiguous if real.failing[node]]
        if not suspects:
            return real
        own, blocking, faults = real.own.copy(), real.blocking.copy(), dict(real.faults)
        for suspect in suspects:
            candidates = [node for node in self.catalog.ambiguous[suspect] if not self.structure.opted_out[node]]
            own[candidates] = np.fmin(own[candidates], real.own[suspect])
            blocking[candidates] |= real.blocking[suspect]
            faults = {node: some for node, some in faults.items() if node not in candidates}
        return replace(real, own=own, blocking=blocking, faults=faults)

    @cached_property
    def scores(self) -> Scores:
        spread = self.spread
        trusts, statuses = np.empty(self.graph.size), np.empty(self.graph.size, dtype=np.intp)
        for domain, nodes in self.catalog.members.items():
            rules = self.policy.rules(domain)
            trusts[nodes] = trust.trust_score(spread.own[nodes], spread.upstream[nodes], rules)
            statuses[nodes] = trust.status(spread.own[nodes], trusts[nodes], spread.blocked[nodes], rules)
        cqs, upstream, trusts = (
            np.where(self.structure.opted_out, np.nan, score)
            for score in (self._figures["cqs"], spread.upstream, trusts)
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
    def validated_at(self) -> Floats:
        """In epoch seconds; NaN if never, or not shown."""
        times = np.array([one.validated_at and one.validated_at.timestamp() for one in self.standings], dtype=float)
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

    def troubles(self, node: int) -> tuple[CurrentCheck, ...]:
        """What fails on it, and what still blocks the datasets that were built from it."""
        return (*self.standings[node].failures, *(self.exposed[node].checks if node in self.exposed else ()))

    @cached_property
    def compared_with(self) -> dict[int, set[int]]:
        """By dataset: the others that fail a check which reads it too."""
        found = defaultdict(set)
        for node in np.flatnonzero(self.spread.failing).tolist():
            names = {name for current in self.standings[node].failing for name in current.check.also_reads}
            for name in filter(self.catalog.node_of.__contains__, names):
                found[self.catalog.node_of[name]].add(node)
        return found

    def blocking_above_rewiring(self) -> list[int]:
        if not self.structure.former_feeds or not self._figures["blocking"].any():
            return []
        return list(np.flatnonzero(self._figures["blocking"] & (self.structure.last_rewired > 0)).tolist())

    def is_violation(self, node: int) -> bool:
        """Marked critical, yet without a suite."""
        if self.standings[node].has_checks or not self.listed[node] or self.structure.opted_out[node]:
            return False
        entry = self.catalog[node]
        classified = {tag.casefold() for tag in self.policy.defaults.critical_classifications}
        return (
            any(map(entry.matches, self.rules(node).critical))
            or any(tag.casefold() in classified for tag in entry.tags)
            or any(term.kind == "critical" for _, subject in entry.contracts for term in subject.terms)
        )


def _figures(standings: Iterable[Standing]) -> np.ndarray:
    rows = [
        (s.cqs, s.own, s.review_at and s.review_at.timestamp(), s.blocking, s.has_checks, s.retired, s.stale)
        for s in standings
    ]
    return np.array(rows, dtype=_FIGURES)
