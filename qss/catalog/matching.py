"""Finds which of some datasets a name means. Queries, results, references and contracts are all matched here."""

from collections.abc import Callable, Iterator, Mapping

from qss.catalog.domains import Domains
from qss.catalog.entries import Entry
from qss.catalog.names import Matcher, bare
from qss.model.records import SentFor


class LooseNames:
    """A dataset that only its domain's producers know takes no name of another domain's: `a.b.orders` is no `b.orders`.

    A dataset that is known only from references comes after all others.
    """

    def __init__(self, entries: Mapping[int, Entry], domains: Domains) -> None:
        self._entries, self._domains = entries, domains
        described = {key: entry for key, entry in entries.items() if entry.origin != "references"}
        self._described = _matcher(described)
        self._referenced = _matcher({key: entries[key] for key in entries.keys() - described.keys()})
        self._has_producers = any(entry.by_producer for entry in described.values())

    def fits(self, name: str, sent_for: SentFor | None = None, accepts: Callable[[Entry], bool] = bool) -> set[int]:
        """The closest fits that are accepted, and of those the live ones if there are any."""
        if name in self._described.exact:
            return {self._described.exact[name]}
        for some in self.loose_fits(name, sent_for):
            if fits := {fit for fit in some if accepts(self._entries[fit])}:
                return {fit for fit in fits if self._entries[fit].dropped_at is None} or fits
        return self._among_references(name)

    def loose_fits(self, name: str, sent_for: SentFor | None = None) -> Iterator[set[int]]:
        """As `Matcher.loose_fits`, less the datasets of the domains that the name cannot belong to."""
        every = self._described.loose_fits(name)
        if not sent_for and not self._has_producers:
            return every
        found = list(every)
        home = self._home(name, sent_for, {self._entries[fit].domain for some in found for fit in some})

        def is_open(entry: Entry) -> bool:
            if sent_for:  # the dataset may have moved to another domain since
                return entry.domain == home or sent_for.dataset in entry.spellings
            return not entry.by_producer or home in (None, entry.domain)

        return ({fit for fit in some if is_open(self._entries[fit])} for some in found)

    def _home(self, name: str, sent_for: SentFor | None, fitting: set[str]) -> str | None:
        """The domain that a name belongs to. Its first part tells only if that is a domain of the fitting datasets."""
        alone = Entry.named(name)
        if sent_for:
            return self._domains.of(alone, stated=sent_for.domain)
        return self._domains.claim(alone) or (domain if (domain := self._domains.of(alone)) in fitting else None)

    def _among_references(self, name: str) -> set[int]:
        if name in self._referenced.exact:
            return {self._referenced.exact[name]}
        fits = next(filter(None, self._referenced.loose_fits(name)), set())
        # Readers spell one table's namespace in several ways, and nothing is known of any that would tell them apart.
        in_order = sorted(fits, key=lambda fit: self._entries[fit].id, reverse=True)
        return set({(self._entries[fit].domain, bare(self._entries[fit].id)): fit for fit in in_order}.values())


def _matcher(entries: Mapping[int, Entry]) -> Matcher:
    return Matcher(
        ((spelling, key) for key, entry in entries.items() for spelling in entry.spellings),
        ((name, key) for key, entry in entries.items() for name in entry.local_names),
    )
