"""Whose a name is, as a domain's producer is about to write it."""

from dataclasses import dataclass
from typing import Literal

from qss.catalog.datasets import Catalog
from qss.catalog.domains import NO_DOMAIN
from qss.catalog.entries import Entry
from qss.catalog.names import plainest
from qss.model.access import Caller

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
        if any(map(self.is_foreign, spelled or fits)) or (not spelled and self.catalog.claim(alone)):
            return "foreign"
        return "own" if any(self.caller.acts_for(entry.domain) for entry in spelled or fits) else "free"

    def fits(self, name: str) -> list[Entry]:
        """The datasets that a name fits, less those of which only readers have spoken."""
        entries = (self.catalog[node] for node in self.catalog.by_id(self.catalog.fits(name)).tolist())
        return [entry for entry in entries if entry.origin != "references"]

    def is_foreign(self, entry: Entry) -> bool:
        """Whether a dataset is another domain's. It is nobody's yet if only readers know it, or it has no domain."""
        has_owner = entry.origin == "lineage" or (entry.origin == "results" and entry.domain != NO_DOMAIN)
        return has_owner and not self.caller.acts_for(entry.domain)

    def is_own_by_name(self, name: str) -> bool:
        """Whether the policy's patterns or the name's first part make it the caller's, whatever else is stored."""
        return self.caller.acts_for(self.catalog.alone(name).domain)
