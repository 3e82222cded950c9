"""Whose a name is, as a domain's producer is about to write it."""

from dataclasses import dataclass
from typing import Literal

from qss.catalog.datasets import Catalog
from qss.catalog.domains import NO_DOMAIN
from qss.catalog.entries import Entry
from qss.catalog.names import bare, plainest
from qss.model.access import Caller
from qss.model.paths import is_path

Whose = Literal["own", "foreign", "free"]


@dataclass(frozen=True)
class Ownership:
    caller: Caller
    catalog: Catalog
    """As it was before the write."""

    def whose(self, name: str, local_names: tuple[str, ...] = ()) -> Whose:
        """A dataset of that very name decides; failing that, the name itself; failing that, what it fits."""
        alone, fits = self.catalog.alone(name, local_names), self.fits(name)
        spelled = [entry for entry in fits if plainest(alone.id) in map(plainest, entry.spellings)]
        if not spelled and self.caller.acts_for(alone.domain):
            return "own"
        if any(map(self.is_foreign, spelled or fits)) or (not spelled and self.catalog.domain_rules.claim(alone)):
            return "foreign"
        return "own" if any(self.caller.acts_for(entry.domain) for entry in spelled or fits) else "free"

    def fits(self, name: str) -> list[Entry]:
        """The datasets that a name in lineage would be taken for, less those of which only readers have spoken."""
        alone, rules = self.catalog.alone(name), self.catalog.domain_rules

        def is_meant(entry: Entry) -> bool:
            if entry.origin != "lineage" or alone.id in entry.spellings:
                return entry.origin != "references"
            has_further_parts = all(map(alone.is_longer_than, entry.known_as)) and not is_path(name)
            is_another = has_further_parts and rules.claim_by_ending(alone.id) != entry.domain
            return not is_another and not rules.are_apart(alone, entry)

        return list(filter(is_meant, map(self.catalog.__getitem__, self.catalog.by_id(self.catalog.fits(name)))))

    def is_foreign(self, entry: Entry) -> bool:
        """Whether a dataset is another domain's. It is nobody's yet if only readers know it, or it has no domain."""
        has_owner = entry.origin == "lineage" or (entry.origin == "results" and entry.domain != NO_DOMAIN)
        return has_owner and not self.caller.acts_for(entry.domain)

    def is_own_by_name(self, name: str) -> bool:
        """Whether the policy's patterns or the name's first part make it the caller's, whatever else is stored."""
        return self.caller.acts_for(self.catalog.alone(name).domain)

    def claims(self, name: str) -> bool:
        """Whether the policy's patterns make it the caller's, whatever a source says."""
        return self.caller.acts_for(self.catalog.domain_rules.claim(self.catalog.alone(name)) or "")

    def is_short(self, name: str) -> bool:
        """Whether it fits some dataset, and only by its ending."""
        fits = self.fits(name)
        return bool(fits) and all(bare(name) not in map(bare, entry.known_as) for entry in fits)
