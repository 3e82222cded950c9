"""The catalog of datasets. It is built from all names at once, so their order of arrival cannot matter."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from difflib import get_close_matches
from functools import cached_property

import numpy as np

from qss.catalog.joining import join
from qss.catalog.names import Matcher, Respelling, bare, dataset_glob, folded, is_literal, plainest
from qss.model.access import Caller
from qss.model.arrays import Nodes
from qss.model.errors import Ambiguous, NotFound
from qss.model.paths import is_path
from qss.model.records import Dataset
from qss.model.sources.contracts import Contract, Subject
from qss.policy.rules import Policy

NO_DOMAIN = "unassigned"

_LEADING_SOURCES = ("atlas", "openlineage", "dbt")  # the first that knows a dataset gives its id
_GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_FIRST_PART = re.compile(r"([^./]+)[./]")


@dataclass(slots=True)
class Entry:
    id: str
    spellings: tuple[str, ...]
    """Its id and its aliases, which names and policy patterns are matched against."""
    names: list[str]
    """Every name under which the store holds something of it."""
    sources: tuple[str, ...] = ()
    """The lineage sources that know this dataset."""
    local_names: tuple[str, ...] = ()
    domain: str = ""
    owners: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    dropped_at: datetime | None = None
    replaced_at: datetime | None = None
    columns: str | None = None
    """Every column that its sources report, separated by commas."""
    adopted: tuple[str, ...] = ()
    """The names in results that fit it only loosely."""
    candidates: list[str] = field(default_factory=list)
    """For results whose name fits several datasets: the ids of those."""
    contracts: tuple[tuple[Contract, Subject], ...] = ()

    @property
    def in_lineage(self) -> bool:
        return bool(self.sources)

    @property
    def known_as(self) -> tuple[str, ...]:
        return (*self.spellings, *self.local_names)

    @property
    def labels(self) -> set[str]:
        """The names that policy patterns match. Guids are left out, or `f*` would claim a sixteenth of all datasets."""
        names = (spelling for spelling in self.known_as if spelling == self.id or not _GUID.fullmatch(spelling))
        labels = {form(name) for name in names for form in (folded, bare)}
        # So that `s3://lake/sales/*` matches the folder whose partitions it means.
        return (
            labels | {f"{folded(self.id)}/", plainest(self.id), f"{plainest(self.id)}/"} if is_path(self.id) else labels
        )

    @property
    def extended_names(self) -> list[str]:
        """The names in its results that have extra parts, such as a database, a namespace or another cluster."""
        return [name for name in self.adopted if not any(plainest(name) in plainest(one) for one in self.known_as)]

    def names_by_table(self) -> list[list[str]]:
        """Its names, grouped by the table that they may mean. `dev.ledger` and `prod.ledger` both fit `ledger`,
        and a pass under one must not clear a failure under the other."""
        extended = self.extended_names
        fullest = folded(max(extended, key=len, default=""))
        agree = all(folded(name) in fullest for name in extended) and any(folded(s) in fullest for s in self.known_as)
        if not extended or agree:
            return [self.names]
        apart = defaultdict(list)
        for name in self.names:
            apart[folded(name) if name in extended else ""].append(name)
        return list(apart.values())

    def matches(self, pattern: str) -> bool:
        return pattern == "*" or any(map(dataset_glob(pattern).match, self.labels))


class Catalog:
    def __init__(
        self, records: list[Dataset], result_names: Iterable[str], contracts: list[Contract], policy: Policy
    ) -> None:
        self._policy = policy
        self._respell = Respelling(policy)
        groups, self.torn_names = join(records, self._respell)
        entries = [self._lineage_entry(group) for group in groups]
        entries += self._adopt(entries, result_names)
        self.entries = sorted(entries, key=lambda entry: entry.id)
        self.node_of = {name: node for node, entry in enumerate(self.entries) for name in entry.names}
        self.uncovered: list[tuple[Contract, Subject]] = []
        self._bind(contracts)
        self._assign_domains()

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, node: int) -> Entry:
        return self.entries[node]

    def ids(self, nodes: Iterable[int]) -> list[str]:
        return [self.entries[node].id for node in nodes]

    def fits(self, name: str) -> set[int]:
        if name in self.node_of:
            return {self.node_of[name]}
        return _prefer_live(self._matcher.fits(self._respell(name)), self.entries)

    def find(self, name: str) -> int:
        """The one dataset that a name in a query means."""
        fits = self.fits(name)
        if len(fits) > 1:
            raise ambiguity(name, self.ids(sorted(fits)))
        if not fits:
            nearest = self.nearest(name)
            raise NotFound(f"no dataset matches {name!r}" + (f"; nearest: {', '.join(nearest)}" if nearest else ""))
        return min(fits)

    def covered(self, subject: Subject) -> list[int]:
        """The datasets that a contract's table means: on each of its servers, the one that fits."""
        return sorted({min(fits) for fits in map(self.fits, subject.names) if len(fits) == 1})

    def require_owner(self, caller: Caller, node: int) -> None:
        """Refuse a caller who does not own the dataset. For an ambiguous name, they must own every candidate."""
        for meant in self.ambiguous.get(node, [node]):
            caller.require(self.entries[meant].domain, self.entries[meant].id)

    def overreach(self, name: str) -> str | None:
        """The id of the dataset that a name fits only once the start of the name is cut off, if there is one."""
        fits, name = self.fits(name), self._respell(name)
        stem = plainest(name).rpartition("@")[0] or plainest(name)
        lineage = (self.entries[fit] for fit in sorted(fits) if self.entries[fit].in_lineage)
        return next((entry.id for entry in lineage if not any(stem in plainest(one) for one in entry.known_as)), None)

    def nearest(self, name: str, in_lineage: bool = False) -> list[str]:
        wanted = bare(name)[-100:]
        pairs = {wanted[start : start + 2] for start in range(len(wanted))}
        ids = {label: entry.id for label, entry in self._bare_ids if entry.in_lineage or not in_lineage}
        # difflib is slow, so it sees only those that share the most letter pairs.
        likely = sorted(ids, key=lambda label: -sum(pair in label for pair in pairs))[:50]
        return [ids[label] for label in get_close_matches(wanted, likely)]

    def containing(self, text: str) -> list[int]:
        wanted = text.casefold()
        return [node for node, entry in enumerate(self.entries) if wanted in entry.id.casefold()]

    def matching(self, pattern: str) -> list[int]:
        if is_literal(pattern) and not is_path(pattern):
            return self._by_label.get(folded(pattern), [])
        fits = dataset_glob(pattern).match
        return sorted({node for label, nodes in self._by_label.items() if fits(label) for node in nodes})

    @cached_property
    def members(self) -> dict[str, Nodes]:
        by_domain = defaultdict(list)
        for node, entry in enumerate(self.entries):
            by_domain[entry.domain].append(node)
        return {domain: np.array(nodes) for domain, nodes in by_domain.items()}

    @cached_property
    def ambiguous(self) -> dict[int, list[int]]:
        """The candidate datasets of each entry that holds results with an ambiguous name."""
        entries = enumerate(self.entries)
        return {node: [self.find(id_) for id_ in entry.candidates] for node, entry in entries if entry.candidates}

    @cached_property
    def _matcher(self) -> Matcher:
        return _matcher(self.entries)

    @cached_property
    def _bare_ids(self) -> list[tuple[str, Entry]]:
        return [(bare(entry.id)[-100:], entry) for entry in self.entries]

    @cached_property
    def _by_label(self) -> dict[str, list[int]]:
        index = defaultdict(list)
        for node, entry in enumerate(self.entries):
            for label in entry.labels:
                index[label].append(node)
        return index

    def _lineage_entry(self, records: list[Dataset]) -> Entry:
        if len(records) == 1 and not (only := records[0]).other_names and not only.dropped_at:  # most datasets
            id_ = self._respell(only.name)
            described = only.domain or "", only.owners, only.tags, None, only.replaced_at, only.columns
            return Entry(id_, (id_,), [only.name], (only.source,), only.local_names, *described)
        records = sorted(records, key=self._precedence)
        lead = records[0]
        spellings = (self._respell(name) for record in records for name in (record.name, *record.other_names))
        dropped_at, replaced_at = _last_drop([record for record in records if record.source == lead.source])
        if dropped_at and any(record.written_at and record.written_at > dropped_at for record in records):
            dropped_at, replaced_at = None, dropped_at  # another source has seen it made anew
        return Entry(
            id=self._respell(lead.name),
            spellings=tuple(dict.fromkeys(spellings)),
            names=list(dict.fromkeys(record.name for record in records)),
            sources=tuple(dict.fromkeys(record.source for record in records)),
            local_names=tuple(name for record in records for name in record.local_names),
            domain=next((record.domain for record in records if record.domain), ""),
            owners=next((record.owners for record in records if record.owners), ()),
            tags=tuple(tag for record in records for tag in record.tags),
            dropped_at=dropped_at,
            replaced_at=replaced_at,
            columns=",".join(filter(None, (record.columns for record in records))) or None,
        )

    def _precedence(self, record: Dataset) -> tuple[int, bool, bool, bool, str, str]:
        name = self._respell(record.name)
        gone = record.renamed_to is not None, record.dropped_at is not None
        return precedence(record.source), *gone, name not in self._respell.ids, name, record.source

    def _adopt(self, entries: list[Entry], result_names: Iterable[str]) -> list[Entry]:
        """Give each name in results to the dataset that it fits. Returns new datasets for the rest."""
        if not (loose := set(result_names) - {name for entry in entries for name in entry.names}):
            return []
        matcher, unmatched = _matcher(entries), defaultdict(list)
        for name in sorted(loose):
            fits = _prefer_live(matcher.fits(self._respell(name)), entries)
            if len(fits) == 1:
                entry = entries[min(fits)]
                entry.names.append(name)
                entry.adopted += (name,) * (self._respell(name) == name)  # policy vouches for those that it respells
            else:
                unmatched[plainest(self._respell(name))].append(name)
        strays = []
        for plain, names in unmatched.items():
            spellings = sorted(set(map(self._respell, names)), key=lambda name: (name != plain, name))
            candidates = sorted(entries[fit].id for fit in _prefer_live(matcher.fits(spellings[0]), entries))
            strays.append(Entry(spellings[0], tuple(spellings), names, candidates=candidates))
        return strays

    def _bind(self, contracts: list[Contract]) -> None:
        for contract in contracts:
            for subject in contract.subjects:
                nodes = self.covered(subject)
                if not nodes:
                    self.uncovered.append((contract, subject))
                for entry in (self.entries[node] for node in nodes):
                    entry.contracts += ((contract, subject),)
                    entry.domain = contract.domain or entry.domain
                    entry.owners = (*contract.owners, *entry.owners)

    def _assign_domains(self) -> None:
        # Patterns can come to overlap on a dataset that arrives later. Then the longest wins, and doctor says so.
        claims = [(pattern, name) for name, domain in self._policy.domains.items() for pattern in domain.datasets]
        claimed = {}
        for pattern, name in sorted(claims, key=lambda claim: (len(claim[0]), claim)):
            claimed.update(dict.fromkeys(self.matching(pattern), name))
        for node, entry in enumerate(self.entries):
            entry.domain = claimed.get(node) or self._policy.spelling(entry.domain or _domain_in(entry))


def precedence(source: str) -> int:
    kind = source.partition(":")[0]
    return (*_LEADING_SOURCES, kind).index(kind)


def ambiguity(name: str, ids: list[str]) -> Ambiguous:
    listed = ", ".join(ids[:10]) + (", ..." if len(ids) > 10 else "")
    return Ambiguous(f"{name!r} fits {len(ids)} datasets: {listed}; give the whole id")


def _last_drop(records: list[Dataset]) -> tuple[datetime | None, datetime | None]:
    """When one source's names for a dataset were dropped: as `dropped_at`, or as `replaced_at` if it is live again."""
    lead = records[0]
    drop = max((record.dropped_at for record in records if record.dropped_at), default=None)
    if drop and (writes := [record.written_at for record in records if record.written_at]):
        return (None, drop) if max(writes) > drop else (drop, None)
    return drop if all(record.dropped_at for record in records) else None, lead.replaced_at


def _domain_in(entry: Entry) -> str:
    name = bare(entry.id)
    if "/" in name or entry.local_names:  # a table's name says more than the path of its files
        tables = (table for table in map(bare, (*entry.local_names, *entry.spellings)) if "/" not in table)
        name = next((table for table in tables if "." in table), name)
    first = _FIRST_PART.match(name)
    return first[1] if first else NO_DOMAIN


def _matcher(entries: list[Entry]) -> Matcher:
    return Matcher(
        ((spelling, node) for node, entry in enumerate(entries) for spelling in entry.spellings),
        ((name, node) for node, entry in enumerate(entries) for name in entry.local_names),
    )


def _prefer_live(fits: set[int], entries: list[Entry]) -> set[int]:
    return {fit for fit in fits if entries[fit].dropped_at is None} or fits
