"""Finds which of some datasets a name means. Queries, results, references and contracts are all matched here."""

from collections.abc import Iterator, Mapping
from functools import partial

from qss.catalog.domains import Domains
from qss.catalog.entries import Entry
from qss.catalog.names import Matcher, bare, plainest
from qss.model.records import SentFor


class LooseNames:
    """Finds which of some datasets a name fits. Those that are known only from references come last.

    One that only its domain's producers know takes no name of another domain's: `a.b.orders` is not `b.orders`.
    """

    def __init__(self, entries: Mapping[int, Entry], domains: Domains) -> None:
        self._entries, self._domains = entries, domains
        described = {key: entry for key, entry in entries.items() if entry.origin != "references"}
        self._described = _matcher(described)
        self._referenced = _matcher({key: entries[key] for key in entries.keys() - described.keys()})
        self._has_producers = any(entry.by_producer for entry in described.values())

    def fits(self, name: str, sent_for: SentFor | None = None) -> set[int]:
        """The closest fits, and of those the live ones if there are any."""
        if name in self._described.exact:
            return {self._described.exact[name]}
        return self.live(next(filter(None, self.loose_fits(name, sent_for)), set())) or self._among_references(name)

    def spelled(self, name: str) -> set[int]:
        """The datasets that have this very name, apart from case, quoting and a path's spelling."""
        exact = self._described.exact
        return {exact[name]} if name in exact else self.live(next(self._described.loose_fits(name)))

    def live(self, fits: set[int]) -> set[int]:
        return {fit for fit in fits if self._entries[fit].dropped_at is None} or fits

    def loose_fits(self, name: str, sent_for: SentFor | None = None) -> Iterator[set[int]]:
        """As `Matcher.loose_fits`, less the datasets of the domains that the name cannot belong to."""
        every = self._described.loose_fits(name)
        if not sent_for and not self._has_producers:
            return every
        found, alone = list(every), Entry.named(name)
        claim = self._domains.claim(alone)
        if sent_for:
            is_open = partial(_is_what_was_meant, sent_for, claim)
        else:
            # A name's first part tells its domain only if that is the domain of some dataset that it fits.
            domains = {self._entries[fit].domain for some in found for fit in some}
            home = claim or next(iter(domains & {self._domains.of(alone)}), None)
            is_open = partial(self._may_take, name, home)
        return ({fit for fit in some if is_open(self._entries[fit])} for some in found)

    def _may_take(self, name: str, home: str | None, entry: Entry) -> bool:
        if not entry.by_producer:
            return True
        home = home or (self._domains.claim_by_ending(name) if entry.is_longer_than(name) else None)
        return home in (None, entry.domain)

    def _among_references(self, name: str) -> set[int]:
        if name in self._referenced.exact:
            return {self._referenced.exact[name]}
        fits = next(filter(None, self._referenced.loose_fits(name)), ())
        in_order = sorted(fits, key=lambda fit: self._entries[fit].id)
        # Readers spell one table in several ways, and there is no evidence on any that would tell them apart.
        is_one = len({bare(self._entries[fit].id) for fit in in_order}) == 1 or self._domains.claim(Entry.named(name))
        return set(in_order[:1] if is_one else in_order)


def _is_what_was_meant(sent_for: SentFor, claim: str | None, entry: Entry) -> bool:
    """Whether a producer's results may count for a dataset: it is in their domain, or is theirs and has moved since."""
    if entry.domain == (claim or sent_for.domain) or sent_for.dataset in entry.spellings:
        return True
    return claim is None and plainest(sent_for.dataset) in map(bare, entry.spellings)  # they came before its lineage


def _matcher(entries: Mapping[int, Entry]) -> Matcher:
    return Matcher(
        ((spelling, key) for key, entry in entries.items() for spelling in entry.spellings),
        ((name, key) for key, entry in entries.items() for name in entry.local_names),
    )
