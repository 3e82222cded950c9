"""Whose a name is, as a domain's producer is about to write it."""

from dataclasses import dataclass, field
from typing import Literal

from qss.catalog.datasets import Catalog
from qss.catalog.domains import NO_DOMAIN
from qss.catalog.entries import Entry
from qss.catalog.names import bare
from qss.catalog.namesakes import LooseFitBudget
from qss.model.access import Caller
from qss.model.paths import is_path

Whose = Literal["own", "foreign", "free"]


@dataclass(frozen=True)
class Ownership:
    caller: Caller
    catalog: Catalog
    """As it was before the write."""
    _budget: LooseFitBudget = field(default_factory=LooseFitBudget)

    def whose(self, name: str, local_names: tuple[str, ...] = ()) -> Whose:
        """A dataset of that very name decides; failing that, the name itself; failing that, what it fits."""
        catalog = self.catalog
        entries = [catalog[node] for node in catalog.spelled(name)]
        if not entries:
            if self.caller.acts_for((alone := catalog.alone(name, local_names)).domain):
                return "own"
            if catalog.domain_rules.claim(alone):
                return "foreign"
            entries = self.fits(name)
        if any(map(self.is_foreign, entries)):
            return "foreign"
        return "own" if any(self.caller.acts_for(entry.domain) for entry in entries) else "free"

    def fits(self, name: str) -> list[Entry]:
        """The datasets that a name in lineage would be taken for, less those of which only readers have spoken."""
        alone, rules = self.catalog.alone(name), self.catalog.domain_rules

        def is_meant(entry: Entry) -> bool:
            if entry.origin != "lineage" or alone.id in entry.spellings:
                return entry.origin != "references"
            has_further_parts = all(map(alone.is_longer_than, entry.known_as)) and not is_path(name)
            is_another = has_further_parts and rules.claim_by_ending(alone.id) != entry.domain
            return not is_another and not rules.are_apart(alone, entry)

        self._budget.spend(name, len(fits := self.catalog.fits(name)))
        return list(filter(is_meant, map(self.catalog.__getitem__, self.catalog.by_id(fits))))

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
        """Whether it has no namespace, and fits some dataset only by its ending."""
        fits = [] if "/" in name else self.fits(name)
        return bool(fits) and all(bare(name) not in map(bare, entry.known_as) for entry in fits)
