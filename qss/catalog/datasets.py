"""The catalog of datasets. Each has a number, its node, which it keeps for as long as it keeps its id."""

from array import array
from bisect import bisect
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Self

import numpy as np

from qss.catalog.domains import Domains
from qss.catalog.entries import END, Entry, Labels
from qss.catalog.matching import LooseNames
from qss.catalog.names import bare, plainest
from qss.catalog.resolving import Resolver
from qss.model.access import Caller
from qss.model.arrays import Flags, Index, Nodes, key_of, numbers, overwritten
from qss.model.errors import Ambiguous, NotFound
from qss.model.records import Dataset, ResultNames
from qss.model.sources.contracts import Contract, Subject
from qss.policy.rules import Policy

_DROPPED, _REPLACED, _GONE, _TORN, _AMBIGUOUS, _CLASSIFIED, _HAS_MEANINGS = 1, 2, 4, 8, 16, 32, 64
_ENTRIES_KEPT = 50_000


@dataclass(frozen=True)
class Catalog:
    """Its answers never change. Facts are in arrays by node, and an `Entry` is made for a dataset that is asked about.

    A dataset that is forgotten, or joined to another, leaves its node behind: dropped, and with no names.
    """

    policy: Policy
    contracts: dict[str, Contract]
    domains: tuple[str, ...] = ()
    domain_numbers: Nodes = field(default_factory=numbers)
    rank: Nodes = field(default_factory=numbers)
    """Each node's place in the order of the ids. That order settles every tie, since nodes go by arrival."""
    in_order: Nodes = field(default_factory=numbers)
    _marks: Nodes = field(default_factory=lambda: np.zeros(0, dtype=np.int8))
    _rows: bytearray = field(default_factory=bytearray)
    """It only grows, so that an updated catalog can share it."""
    _starts: Nodes = field(default_factory=numbers)
    _by_name: Index = field(default_factory=Index)
    _by_stem: Index = field(default_factory=Index)
    """Like `_by_name`, it may offer too many, and never too few."""

    @classmethod
    def of(
        cls, records: Sequence[Dataset], result_names: ResultNames, contracts: Iterable[Contract], policy: Policy
    ) -> Self:
        return cls(policy, {}).updated((), records, result_names, contracts)[0]

    def updated(
        self,
        nodes: Collection[int],
        records: Sequence[Dataset],
        result_names: ResultNames,
        contracts: Iterable[Contract] | None = None,
    ) -> tuple[Self, Nodes]:
        """The catalog in which these records and names take the place of some nodes, and the nodes that differ.

        With other contracts, the nodes must include all that the changed ones covered.
        """
        in_force = self.contracts if contracts is None else {one.id: one for one in contracts}
        resolver = self._resolver if contracts is None else Resolver(self.policy, [*in_force.values()])
        batch = _Batch(self, nodes)
        for entry, stems in resolver.resolve(records, result_names):
            batch.add(entry, stems)
        for id_, node in list(batch.unclaimed.items()):
            batch.add(Entry(id_, (), [], domain=self[node].domain), [])

        arrivals = sorted((at for at, node in enumerate(batch.nodes) if node < 0), key=batch.ids.__getitem__)
        size, node_of = len(self) + len(arrivals), np.array(batch.nodes, dtype=np.intp)
        node_of[arrivals] = np.arange(len(self), size)
        rank, in_order = self._ranked_with([batch.ids[at] for at in arrivals])
        starts = overwritten(self._starts, size, 0, node_of, np.asarray(batch.starts))
        catalog = replace(
            self,
            contracts=in_force,
            domains=tuple(batch.domains),
            domain_numbers=overwritten(self.domain_numbers, size, 0, node_of, np.asarray(batch.domain_numbers)),
            rank=rank,
            in_order=in_order,
            _marks=overwritten(self._marks, size, 0, node_of, np.asarray(batch.marks)),
            _starts=starts,
            _by_name=self._by_name.adding(np.asarray(batch.names), node_of.repeat(batch.name_counts)),
            _by_stem=self._by_stem.adding(np.asarray(batch.stems), node_of.repeat(batch.stem_counts)),
        )
        vars(catalog).update(_resolver=resolver, _entries=self._entries if contracts is None else {})
        return catalog, node_of[np.asarray(batch.starts) >= batch.first_new_row]

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, node: int) -> Entry:
        if (entry := self._entries.get(start := self._starts[node])) is None:
            if len(self._entries) > _ENTRIES_KEPT:
                self._entries.clear()
            entry = self._entries[start] = Entry.from_row(self.row(node), self.contracts)
        return entry

    @property
    def row_bytes(self) -> int:
        return len(self._rows)

    def row(self, node: int) -> bytearray:
        start = self._starts[node]
        return self._rows[start : self._rows.index(END, self._rows.index(END, start) + 1) + 1]

    def items(self) -> Iterator[tuple[int, Entry]]:
        return ((node, self[node]) for node in self.nodes.tolist())

    def ids(self, nodes: Iterable[int]) -> list[str]:
        rows, starts = self._rows, self._starts[nodes if isinstance(nodes, np.ndarray) else numbers(nodes)]
        return [rows[start : rows.index(END, start)].decode() for start in starts.tolist()]

    def by_id(self, nodes: Iterable[int]) -> Nodes:
        """These nodes in the order of their ids."""
        return self.in_order[np.sort(self.rank[nodes if isinstance(nodes, np.ndarray) else numbers(nodes)])]

    def with_ids(self, ids: Collection[str]) -> Nodes:
        """The datasets that have any of these ids, in order."""
        near = self.by_id(self.near(ids))
        return near.compress([id_ in ids for id_ in self.ids(near)])

    def by_domain(self, nodes: Nodes) -> Iterator[tuple[str, Nodes]]:
        """Each domain among these nodes, with the positions of its own."""
        order = np.argsort(
            codes := self.domain_numbers[nodes].astype(np.min_scalar_type(len(self.domains))), kind="stable"
        )
        for some in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(order) else ():
            yield self.domains[codes[some[0]]], some

    def has_domain(self, domain: str) -> bool:
        if domain not in self.domains:
            return False
        return bool(((self.domain_numbers == self.domains.index(domain)) & (self._marks & _GONE == 0)).any())

    def node_of(self, name: str) -> int | None:
        """The dataset under which the store holds something of exactly this name."""
        return next((node for node in self._by_name[key_of(name)] if name in self[node].names), None)

    def known(self, names: Iterable[str]) -> set[int]:
        """The datasets of those names that are stored ones."""
        return {node for name in names if (node := self.node_of(name)) is not None}

    def node(self, stored_name: str) -> int:
        if (node := self.node_of(stored_name)) is None:
            raise KeyError(stored_name)
        return node

    def nodes_of(self, names: Sequence[str]) -> Nodes:
        """As `node`, for many names at once."""
        nodes, is_sure = self._by_name.only(numbers(map(key_of, names)))
        for at in np.flatnonzero(~is_sure).tolist():
            nodes[at] = self.node(names[at])
        return nodes

    def near(self, names: Iterable[str]) -> set[int]:
        """The datasets that these names may fit, or be joined to."""
        nodes = self._by_stem.under(numbers(self._resolver.stem_keys(names)))
        return set(nodes[self._marks[nodes] & _GONE == 0].tolist())

    def contracts_near(self, names: Iterable[str]) -> list[Contract]:
        """The contracts that may cover these names."""
        return self._resolver.contracts_near([self._resolver.stem_keys(names)])

    def fits(self, name: str) -> set[int]:
        if (node := self.node_of(name)) is not None and self[node].is_called(name):
            return {node}
        return self._loose_names(name).fits(self._resolver.respell(name)) or self.known([name])

    def stored_names(self, name: str) -> list[str]:
        """Every name under which the store holds something of the datasets that this one fits."""
        return [one for node in self.fits(name) for one in self[node].names]

    def spelled(self, name: str) -> set[int]:
        """The datasets that have a name as one of their own spellings."""
        return self._loose_names(name).spelled(self._resolver.respell(name))

    def find(self, name: str) -> int:
        """The one dataset that a name in a query means."""
        fits = self.fits(name)
        if len(fits) > 1:
            raise ambiguity(name, self.ids(self.by_id(fits)))
        if not fits:
            nearest = self.nearest(name)
            raise NotFound(f"no dataset matches {name!r}" + (f"; nearest: {', '.join(nearest)}" if nearest else ""))
        return min(fits)

    def successor(self, node: int) -> int:
        """The dataset that this one's job builds now: itself, unless it was left in a rename."""
        name = self[node].renamed_to
        return node if name is None or (found := self.node_of(name)) is None else found

    def find_job(self, name: str) -> int:
        """The dataset whose job a name means. A job is still known by the table that it built before a rename."""
        return self.successor(self.find(name))

    def alone(self, name: str, local_names: tuple[str, ...] = ()) -> Entry:
        """The dataset that a name would be if it fitted no other."""
        return self.domain_rules.alone(self._resolver.respell(name), local_names)

    @property
    def domain_rules(self) -> Domains:
        return self._resolver.domains

    def covered(self, subject: Subject) -> list[int]:
        """The datasets that a contract's table means: on each of its servers, the one that fits."""
        return list(self.by_id({min(fits) for fits in map(self.fits, subject.names) if len(fits) == 1}).tolist())

    def require_owner(self, caller: Caller, node: int) -> None:
        """Refuse a caller who does not own the dataset. For an ambiguous name, they must own every candidate."""
        for meant in self.candidates(node) or [node]:
            caller.require(self[meant].domain, self[meant].id)

    def candidates(self, node: int) -> list[int]:
        """The datasets that the results under an ambiguous name may belong to."""
        return [self.find(id_) for id_ in self[node].candidates]

    def overreach(self, name: str) -> str | None:
        """The id of the dataset that a name fits only once the start of the name is cut off, if there is one."""
        fits, name = self.fits(name), self._resolver.respell(name)
        stem = plainest(name).rpartition("@")[0] or plainest(name)
        lineage = (self[fit] for fit in self.by_id(fits) if self[fit].in_lineage)
        return next((entry.id for entry in lineage if not any(stem in plainest(one) for one in entry.known_as)), None)

    def nearest(self, name: str, in_lineage: bool = False) -> list[str]:
        wanted = bare(name)[-100:]
        pairs = {wanted[start : start + 2] for start in range(len(wanted))}
        nodes = {label: node for label, node in self._bare_ids if not in_lineage or self[node].in_lineage}
        # difflib is slow, so it sees only those that share the most letter pairs.
        likely = sorted(nodes, key=lambda label: -sum(pair in label for pair in pairs))[:50]
        return self.ids(nodes[label] for label in get_close_matches(wanted, likely))

    def containing(self, text: str) -> Nodes:
        """The datasets whose ids contain every word of a text, in any order and letter case."""
        ids = self._folded_ids
        found: Sequence[int] = range(len(ids))
        for word in sorted(set(text.casefold().split()), key=len, reverse=True):  # the longest narrows most
            found = [at for at in found if word in ids[at]]
        return self.nodes[numbers(found)]

    def matching(self, pattern: str) -> list[int]:
        return list(self.by_id(self._labels.matching(pattern)).tolist())

    @cached_property
    def nodes(self) -> Nodes:
        """Those of all datasets, in the order of their ids."""
        return self.in_order.compress(self._marks[self.in_order] & _GONE == 0)

    @cached_property
    def members(self) -> dict[str, Nodes]:
        return {domain: self.nodes[some] for domain, some in sorted(self.by_domain(self.nodes), key=lambda one: one[0])}

    @cached_property
    def id_lengths(self) -> Nodes:
        """By node."""
        return overwritten(numbers(), len(self), 0, self.nodes, numbers(map(len, self._folded_ids)))

    @cached_property
    def dropped(self) -> Flags:
        return np.asarray(self._marks & _DROPPED != 0)

    @cached_property
    def ever_dropped(self) -> Flags:
        return np.asarray(self._marks & (_DROPPED | _REPLACED) != 0)

    @cached_property
    def classified(self) -> Flags:
        """Those with a tag or a contract."""
        return np.asarray(self._marks & _CLASSIFIED != 0)

    @cached_property
    def torn(self) -> Nodes:
        return np.flatnonzero(self._marks & _TORN != 0)

    @cached_property
    def ambiguous(self) -> Nodes:
        """The entries that hold results whose name fits several datasets."""
        return self.by_id(np.flatnonzero(self._marks & _AMBIGUOUS != 0))

    @cached_property
    def meanings(self) -> dict[str, list[str]]:
        """For each reference that fits several datasets: a stored name of each. A job that reads it reads them all."""
        nodes = np.flatnonzero(self._marks & _HAS_MEANINGS != 0).tolist()
        return {name: meant for node in nodes for name, meant in self[node].meanings.items()}

    @cached_property
    def _resolver(self) -> Resolver:
        return Resolver(self.policy, [*self.contracts.values()])

    @cached_property
    def _entries(self) -> dict[int, Entry]:
        """Those that have been asked for, by the start of their row."""
        return {}

    @cached_property
    def _loose(self) -> dict[frozenset[int], LooseNames]:
        return {}

    @cached_property
    def _folded_ids(self) -> list[str]:
        """Those of `nodes`."""
        return [id_.casefold() for id_ in self.ids(self.nodes)]

    @cached_property
    def _bare_ids(self) -> list[tuple[str, int]]:
        return [(bare(id_)[-100:], node) for id_, node in zip(self.ids(self.nodes), self.nodes.tolist(), strict=True)]

    @cached_property
    def _labels(self) -> Labels:
        return Labels(self.items())

    def _loose_names(self, name: str) -> LooseNames:
        if (loose := self._loose.get(stems := frozenset(self._resolver.stem_keys([name])))) is None:
            loose = LooseNames({node: self[node] for node in self.near([name])}, self._resolver.domains)
            if len(self._loose) < _ENTRIES_KEPT:
                self._loose[stems] = loose
        return loose

    def _ranked_with(self, new_ids: list[str]) -> tuple[Nodes, Nodes]:
        """`rank` and `in_order` once these ids, which are sorted, have the next nodes."""
        if not new_ids:
            return self.rank, self.in_order
        before = numbers(bisect(self.in_order, id_, key=lambda node: self.ids([node])[0]) for id_ in new_ids)
        in_order = np.insert(self.in_order, before, len(self) + np.arange(len(new_ids)))
        rank = np.empty_like(in_order)
        rank[in_order] = np.arange(len(in_order))
        return rank, in_order


class _Batch:
    """Entries on their way into a catalog, as columns."""

    def __init__(self, catalog: Catalog, nodes: Collection[int]) -> None:
        self._catalog, self.first_new_row = catalog, len(catalog._rows)
        self.unclaimed = dict(zip(catalog.ids(nodes), nodes, strict=True))
        self.domains = {domain: number for number, domain in enumerate(catalog.domains)}
        self.ids: list[str] = []
        self.nodes, self.starts, self.domain_numbers, self.marks = (array("q") for _ in range(4))
        self.names, self.name_counts, self.stems, self.stem_counts = (array("q") for _ in range(4))

    def add(self, entry: Entry, stems: list[int]) -> None:
        catalog, node, row = self._catalog, self.unclaimed.pop(entry.id, -1), entry.as_row()
        if node >= 0 and row == catalog.row(node):
            self.starts.append(catalog._starts[node])
        else:
            self.starts.append(len(catalog._rows))
            catalog._rows.extend(row)
        self.ids.append(entry.id)
        self.nodes.append(node)
        self.domain_numbers.append(self.domains.setdefault(entry.domain, len(self.domains)))
        life = _DROPPED * bool(entry.dropped_at) if entry.names else _DROPPED | _GONE
        naming = _TORN * entry.is_torn | _AMBIGUOUS * bool(entry.candidates) | _HAS_MEANINGS * bool(entry.meanings)
        self.marks.append(
            life | _REPLACED * bool(entry.replaced_at) | naming | _CLASSIFIED * bool(entry.tags or entry.contracts)
        )
        self.names.extend(map(key_of, entry.names))
        self.name_counts.append(len(entry.names))
        self.stems.extend(stems)
        self.stem_counts.append(len(stems))


def ambiguity(name: str, ids: list[str]) -> Ambiguous:
    listed = ", ".join(ids[:10]) + (", ..." if len(ids) > 10 else "")
    return Ambiguous(f"{name!r} fits {len(ids)} datasets: {listed}; give the whole id")
