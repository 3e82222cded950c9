"""Makes datasets of the stored names. It looks at related names together, so their order of arrival cannot matter."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

import numpy as np

from qss.catalog.domains import Domains
from qss.catalog.entries import Entry
from qss.catalog.joining import join
from qss.catalog.matching import LooseNames
from qss.catalog.names import Respelling, bare, plainest
from qss.catalog.references import References
from qss.model.arrays import Nodes, key_of, numbers
from qss.model.records import NO_TABLE, Dataset, ResultNames, SentFor
from qss.model.sources.contracts import Contract, Subject
from qss.policy.rules import Policy

_LEADING_SOURCES = ("atlas", "openlineage", "dbt")  # the first that knows a dataset gives its id
_NAMES_AT_A_TIME = 20_000


class Resolver:
    def __init__(self, policy: Policy, contracts: Sequence[Contract]) -> None:
        self.respell, self.domains = Respelling(policy), Domains(policy)
        self._contracts, self._contracts_by_stem = contracts, defaultdict(list)
        for at, contract in enumerate(contracts):
            for stem in self.stem_keys(name for subject in contract.subjects for name in subject.names):
                self._contracts_by_stem[stem].append(at)

    def stem_keys(self, names: Iterable[str]) -> set[int]:
        return set(map(key_of, self.respell.stems(names)))

    def resolve(self, records: Sequence[Dataset], result_names: ResultNames) -> Iterator[tuple[Entry, list[int]]]:
        """Each dataset, with the keys of its stems. Names that share a stem must be given together."""
        named: list[Dataset | str] = [*records, *result_names]
        counts, stems = [], list[int]()
        for one in named:
            own = self.stem_keys([one] if isinstance(one, str) else (one.name, *one.other_names, *one.local_names))
            counts.append(len(own))
            stems += own
        ends = numbers(counts).cumsum().tolist()
        for part in _parts(numbers(counts), numbers(stems)):
            some_records, some_results, stems_of = [], {}, defaultdict[str, list[int]](list)
            for at in part.tolist():
                if isinstance(one := named[at], str):
                    some_results[one] = result_names[one]
                else:
                    some_records.append(one)
                stems_of[one if isinstance(one, str) else one.name] += stems[ends[at] - counts[at] : ends[at]]
            for entry in self._entries(some_records, some_results, self.contracts_near(stems_of.values())):
                yield entry, [stem for name in entry.names for stem in stems_of[name]]

    def contracts_near(self, stems: Iterable[Iterable[int]]) -> list[Contract]:
        near = (self._contracts_by_stem.get(stem, ()) for some in stems for stem in some) if self._contracts else ()
        return [self._contracts[at] for at in sorted({at for some in near for at in some})]

    def _entries(self, records: list[Dataset], result_names: ResultNames, contracts: list[Contract]) -> list[Entry]:
        """Lineage makes the datasets, results join those, and references join either."""
        groups, torn_names = join([one for one in records if not one.is_reference], self.respell, self.domains)
        entries = [self._lineage_entry(group) for group in groups]
        read = {bare(self.respell(one.name)) for one in records if one.is_reference}
        for entry, group in zip(entries, groups, strict=True):
            entry.domain, entry.is_torn = self.domains.of(entry), not torn_names.isdisjoint(entry.names)
            entry.by_producer = all(record.sender for record in group)
            if entry.renamed_to is not None and not read.isdisjoint(map(bare, entry.spellings)):
                entry.dropped_at = None
        for entry, contract, _ in self._covered(entries, contracts):  # which names it takes depends on its domain
            entry.domain = self.domains.of(entry, stated=contract.domain)
        references = References([one for one in records if one.is_reference], self.domains, self.respell)
        entries += self._adopt(entries, references, result_names)
        entries += references.attach(entries)
        for entry, contract, subject in self._covered(entries, contracts):
            entry.contracts += ((contract, subject),)
            entry.owners = (*contract.owners, *entry.owners)
            entry.domain = self.domains.of(entry, stated=contract.domain)
        return entries

    def _lineage_entry(self, records: list[Dataset]) -> Entry:
        if len(records) == 1 and not (only := records[0]).other_names and not only.dropped_at:  # most datasets
            id_ = self.respell(only.name)
            domain = only.domain or self.domains.of_folder(only.folder)
            described = domain, only.owners, only.tags, None, only.replaced_at, only.columns
            return Entry(id_, (id_,), [only.name], (only.source,), only.local_names, *described)
        records = sorted(records, key=self._precedence)
        lead = records[0]
        spellings = (self.respell(name) for record in records for name in (record.name, *record.other_names))
        dropped_at, replaced_at = _last_drop([record for record in records if record.source == lead.source])
        if dropped_at and any(record.written_at and record.written_at > dropped_at for record in records):
            dropped_at, replaced_at = None, dropped_at  # another source has seen it made anew
        stated = [*(one.domain for one in records), *(self.domains.of_folder(one.folder) for one in records)]
        if left := _as_left(records):
            dropped_at = None if any(map(_only_reads, records)) else left.dropped_at
        return Entry(
            id=self.respell(lead.name),
            spellings=tuple(dict.fromkeys(spellings)),
            names=list(dict.fromkeys(record.name for record in records)),
            sources=tuple(dict.fromkeys(record.source for record in records)),
            local_names=tuple(name for record in records for name in record.local_names),
            domain=next(filter(None, stated), ""),
            owners=next((record.owners for record in records if record.owners), ()),
            tags=tuple(tag for record in records for tag in record.tags),
            dropped_at=dropped_at,
            replaced_at=replaced_at,
            columns=",".join(filter(None, (record.columns for record in records))) or None,
            renamed_to=None if not left else "" if left.renamed_to == NO_TABLE else left.renamed_to,
        )

    def _precedence(self, record: Dataset) -> tuple[int, bool, bool, bool, str, str]:
        name = self.respell(record.name)
        gone = record.renamed_to is not None, record.dropped_at is not None
        return precedence(record.source), *gone, name not in self.respell.ids, name, record.source

    def _adopt(self, entries: list[Entry], references: References, result_names: ResultNames) -> list[Entry]:
        """Give each name in results to the dataset that it fits. Returns new datasets for the rest."""
        if not (loose := result_names.keys() - {name for entry in entries for name in entry.names}):
            return []
        lineage, unmatched = LooseNames(dict(enumerate(entries)), self.domains), defaultdict(list)
        in_full = _FullNames(references.claimed(entries), self.domains)
        for name in sorted(loose):
            fits = lineage.fits(spelling := self.respell(name), result_names[name])
            if len(fits) == 1:
                entry = entries[min(fits)]
                entry.names.append(name)
                entry.adopted += (name,) * (spelling == name)  # policy vouches for those that it respells
            else:
                full = spelling if fits else in_full.of(spelling, result_names[name])
                unmatched[plainest(full)].append((name, full))
        strays = []
        for plain, pairs in unmatched.items():
            names = [name for name, _ in pairs]
            spellings = sorted({full for _, full in pairs}, key=lambda name: (name != plain, name))
            sent_for = result_names[names[0]] if all(map(result_names.get, names)) else None
            stray = Entry(spellings[0], tuple(spellings), names, origin="results", by_producer=sent_for is not None)
            stray.candidates = sorted(entries[fit].id for fit in lineage.fits(stray.id, sent_for))
            stray.domain = self.domains.of(stray, stated=sent_for.domain if sent_for else None)
            strays.append(stray)
        return strays

    def _covered(self, entries: list[Entry], contracts: list[Contract]) -> list[tuple[Entry, Contract, Subject]]:
        if not contracts:
            return []
        loose = LooseNames(dict(enumerate(entries)), self.domains)
        exact = {name: {at} for at, entry in enumerate(entries) for name in entry.names if entry.is_called(name)}

        def covered(subject: Subject) -> set[int]:
            fitting = (exact.get(name) or loose.fits(self.respell(name)) for name in subject.names)
            return {min(fits) for fits in fitting if len(fits) == 1}

        return [(entries[at], one, subject) for one in contracts for subject in one.subjects for at in covered(subject)]


class _FullNames:
    """Completes a name in results that says of no domain, such as `orders`, by a claimed name that others read."""

    def __init__(self, claimed: list[Entry], domains: Domains) -> None:
        self._claimed, self._domains, self._loose = claimed, domains, LooseNames(dict(enumerate(claimed)), domains)

    def of(self, name: str, sent_for: SentFor | None) -> str:
        if not self._claimed or self._domains.claim(Entry.named(name)):
            return name
        fits = (self._claimed[fit] for fit in self._loose.fits(name, sent_for))
        ids = [one.id for one in fits if not Entry.named(name).is_longer_than(one.id)]
        return sent_for.dataset if sent_for and sent_for.dataset in ids else ids[0] if len(ids) == 1 else name


def precedence(source: str) -> int:
    kind = source.partition(":")[0]
    return (*_LEADING_SOURCES, kind).index(kind)


def _parts(counts: Nodes, stems: Nodes) -> list[Nodes]:
    """The positions of names, each with so many of the stems, in parts that share no stem. It bounds the memory."""
    if (size := len(counts)) <= _NAMES_AT_A_TIME:
        return [np.arange(size)]
    from scipy.sparse import csgraph, csr_array  # slow to import

    stems = size + np.unique(stems, return_inverse=True)[1]
    links = csr_array((np.ones(len(stems)), (np.arange(size).repeat(counts), stems)), shape=(stems.max() + 1,) * 2)
    part_of = csgraph.connected_components(links, directed=False)[1][:size] // _NAMES_AT_A_TIME
    return np.split(np.argsort(part_of, kind="stable"), np.bincount(part_of).cumsum()[:-1])


def _as_left(records: list[Dataset]) -> Dataset | None:
    """The record which says that a table's job has left it, unless another job has written it since."""
    for left in records:
        if left.is_left and (left_at := left.dropped_at):
            is_written = any(one.written_at and one.written_at > left_at for one in records)
            is_written |= any(one.folder and not one.is_left for one in records)  # another dbt project builds it
            return None if is_written or any(one.name == left.renamed_to for one in records) else left
    return None


def _only_reads(record: Dataset) -> bool:
    """Whether a source knows a table as an input. Atlas lists every table, read or not."""
    return record.written_at is None and record.dropped_at is None and record.source != "atlas"


def _last_drop(records: list[Dataset]) -> tuple[datetime | None, datetime | None]:
    """When one source's names for a dataset were dropped: as `dropped_at`, or as `replaced_at` if it is live again."""
    lead = records[0]
    drop = max((record.dropped_at for record in records if record.dropped_at), default=None)
    if drop and (writes := [record.written_at for record in records if record.written_at]):
        return (None, drop) if max(writes) > drop else (drop, None)
    return drop if all(record.dropped_at for record in records) else None, lead.replaced_at
