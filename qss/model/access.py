"""Who is calling, and for which domains."""

from dataclasses import dataclass
from typing import Literal

from qss.model.errors import Forbidden

Role = Literal["reader", "producer", "steward", "admin"]

ANONYMOUS = "anonymous"
"""Whoever calls a server that has no tokens."""


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role = "admin"
    domains: tuple[str, ...] = ()
    over_api: bool = False
    """False for someone who has the store itself, and so could do anything anyway."""

    @property
    def acts_for_all(self) -> bool:
        """A scheduler that all teams share reports for all, and yet need not be an admin."""
        return self.role == "admin" or "*" in self.domains

    def acts_for(self, domain: str) -> bool:
        return self.acts_for_all or domain.casefold() in map(str.casefold, self.domains)

    def require(self, domain: str, what: str) -> None:
        if not self.acts_for(domain):
            raise Forbidden(
                f"{what} belongs to the domain {domain}, and {self.name} acts for {', '.join(self.domains)}"
            )
