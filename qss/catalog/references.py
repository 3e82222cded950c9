"""Gives a dataset the names under which other domains read it. They add no id, spelling, domain or description.

A reference means every dataset that it may mean, so that no later dataset can take its edge from another.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from qss.catalog.domains import Domains
from qss.catalog.entries import Entry
from qss.catalog.matching import LooseNames
from qss.catalog.names import Respelling, bare, folded, plainest
from qss.model.paths import is_path
from qss.model.records import Dataset


class References:
    def __init__(self, records: Sequence[Dataset], domains: Domains, respell: Respelling) -> None:
        self._domains, self._respell, self._records = domains, respell, defaultdict(list)
        for record in sorted(records, key=lambda record: (respell(record.name), record.name, record.source)):
            self._records[record.name].append(record)

    def claimed(self, lineage: Sequence[Entry]) -> list[Entry]:
        """Those that the policy gives to a domain, and that are not in the lineage of any, each on its own."""
        known = {plainest(name) for entry in lineage for name in entry.spellings} if self._records else ()
        every = {plainest(one.id): one for name in reversed(self._records) for one in self._alone(name)}
        return [one for plain, one in every.items() if plain not in known and self._domains.claim(one)]

    def attach(self, entries: Sequence[Entry]) -> list[Entry]:
        """Give each reference to the dataset that it means. Returns new datasets for those that mean none."""
        if not self._records:
            return []
        holders, unmatched = {name: entry for entry in entries for name in entry.names}, dict[str, Entry]()
        ambiguous = {plainest(entry.id): entry for entry in entries if entry.candidates}
        loose = LooseNames({at: entry for at, entry in enumerate(entries) if not entry.candidates}, self._domains)
        for name, records in self._records.items():
            entry, spellings = holders.get(name), list(self._alone(name))
            is_short = any(record.sender == "short name" for record in records)
            fits = (entries[at] for one in spellings for at in self._fits(one, is_short, entries, loose))
            found = {one.id: one for one in fits} if not entry or entry.origin != "lineage" else {}
            found |= {entry.id: entry} if entry and not entry.candidates else {}
            meant = [found[id_] for id_ in sorted(found)]
            if entry is None:
                new, plain = spellings[0], plainest(spellings[0].id)
                new.names, new.origin = [], "references"
                entry = meant[0] if meant else ambiguous.get(plain) or unmatched.setdefault(plain, new)
                entry.names.append(name)
                entry.references += (name,)
            entry.sources = entry.sources or tuple(record.source for record in records)
            if len(meant) > 1:
                entry.meanings[name] = [one.names[0] for one in meant]
        return list(unmatched.values())

    def _alone(self, name: str) -> Iterator[Entry]:
        """A reference before it is matched: its name, or for one with symlinks each name that it stands for."""
        records = self._records[name]
        spellings = [alias for record in records for alias in record.aliases] or [name]
        local_names = {local for record in records for local in record.local_names}
        for one in sorted(spellings, key=lambda one: (is_path(one), one)):
            own = (local for local in local_names if folded(one).replace("/", ".").endswith(folded(local)))
            yield self._domains.alone(self._respell(one), tuple(sorted(own)))

    def _fits(self, alone: Entry, is_short: bool, entries: Sequence[Entry], loose: LooseNames) -> set[int]:
        exact = {at for at in loose.spelled(alone.id) if alone.id in entries[at].spellings}
        if any(entries[at].origin == "lineage" for at in exact):
            return exact
        every = {at for name in alone.known_as for some in loose.loose_fits(name) for at in some}
        return loose.live(exact | {at for at in every if self._may_mean(alone, is_short, entries[at])})

    def _may_mean(self, alone: Entry, is_short: bool, entry: Entry) -> bool:
        """Whether a dataset that a reference fits loosely is the one that is read."""
        if self._domains.are_apart(alone, entry):
            return False
        if any({*map(form, alone.known_as)} & {*map(form, entry.known_as)} for form in (bare, plainest)):
            return True
        claim = self._domains.claim_by_ending(alone.id)
        is_home = entry.domain == (claim or alone.domain)
        if entry.by_producer and claim and not is_home:
            return False
        if entry.origin == "results":  # they count for lineage that they fit, as far as their sender's word goes
            return is_home or not (entry.by_producer and all(map(entry.is_longer_than, alone.known_as)))
        return is_short or (is_home and not is_path(alone.id))
