"""Gives a dataset the names under which other domains read it.

Such a name is matched as a result's is, and adds nothing to the dataset: no id, spelling, domain or description.
"""

from collections import defaultdict
from collections.abc import Sequence

from qss.catalog.domains import Domains
from qss.catalog.entries import Entry
from qss.catalog.matching import LooseNames
from qss.catalog.names import Respelling, bare, plainest
from qss.model.paths import is_path
from qss.model.records import Dataset


class References:
    def __init__(self, entries: Sequence[Entry], domains: Domains, respell: Respelling) -> None:
        self._entries, self._domains, self._respell = entries, domains, respell
        self._holders = {name: entry for entry in entries for name in entry.names}
        self._loose = LooseNames({at: entry for at, entry in enumerate(entries) if not entry.candidates}, domains)

    def attach(self, references: Sequence[Dataset]) -> list[Entry]:
        """Give each reference to the dataset that it fits. Returns new datasets for those that fit none, or several."""
        by_name, unmatched = defaultdict(list), dict[str, Entry]()
        for record in sorted(references, key=lambda record: (self._respell(record.name), record.name, record.source)):
            by_name[record.name].append(record)
        by_plainest = {plainest(entry.id): entry for entry in self._entries if entry.candidates}
        for name, records in by_name.items():
            local_names = tuple(local for record in records for local in record.local_names)
            alone = Entry.named(self._respell(name), local_names)
            meant = self._meant(name, alone, is_loose=any(record.sender == "loose reader" for record in records))
            if (entry := self._holders.get(name)) is None:
                alone.names, alone.origin, alone.domain = [], "references", self._domains.of(alone)
                alone.candidates = [one.id for one in meant]
                plain = plainest(alone.id)
                entry = meant[0] if len(meant) == 1 else by_plainest.get(plain) or unmatched.setdefault(plain, alone)
                entry.names.append(name)
                entry.references += (name,)
            entry.sources = entry.sources or tuple(record.source for record in records)
            if len(meant) > 1:
                entry.meanings[name] = [one.names[0] for one in meant]
        return list(unmatched.values())

    def _meant(self, name: str, alone: Entry, is_loose: bool) -> list[Entry]:
        """The datasets that a reference may mean, in the order of their ids."""
        holder = self._holders.get(name)
        if holder and holder.origin == "lineage":
            return [holder]

        def accepts(entry: Entry) -> bool:
            return not self._is_elsewhere(alone, entry) and (is_loose or not self._only_ends_like(alone, entry))

        fits = next(filter(None, (self._loose.fits(one, accepts=accepts) for one in alone.known_as)), set())
        # An owner that sends no lineage may report on one table under several names.
        every = (fit for one in alone.known_as for some in self._loose.loose_fits(one) for fit in some)
        fits |= {fit for fit in every if self._entries[fit].origin == "results" and accepts(self._entries[fit])}
        found = {entry.id: entry for entry in map(self._entries.__getitem__, fits)}
        if holder and not holder.candidates:
            found[holder.id] = holder
        return [found[id_] for id_ in sorted(found)]

    def _is_elsewhere(self, alone: Entry, entry: Entry) -> bool:
        """Whether both say where they are, and differ: in a bucket, or on servers that the policy tells apart."""
        if not all("/" in name for name in (alone.id, *entry.spellings)):
            return False
        if is_path(alone.id) and all(map(is_path, entry.spellings)):
            return plainest(alone.id) not in map(plainest, entry.spellings)
        return self._domains.claim(alone) != self._domains.claim(entry)

    def _only_ends_like(self, alone: Entry, entry: Entry) -> bool:
        """Whether a producer's own dataset has further leading parts. `a.vendor.feed` is not what others read as
        `vendor.feed`, unless it was there first."""
        longest = max(len(bare(name)) for name in alone.known_as)
        is_longer = all(len(bare(name)) > longest for name in entry.known_as)
        return is_longer and entry.by_producer and entry.domain != self._domains.of(alone)
