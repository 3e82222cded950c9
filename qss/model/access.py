"""Who is calling, and for which domains."""

from dataclasses import dataclass
from typing import Literal

from qss.model.errors import Forbidden

Role = Literal["reader", "producer", "steward", "admin"]
"""From the lowest to the highest."""

ANONYMOUS = "anonymous"
"""The name of any caller of a server that has no tokens."""


def require_fitting_domains(role: Role, domains: list[str]) -> None:
    if (role in ("producer", "steward")) != bool(domains):
        raise ValueError("a producer or steward needs a domain; a reader or admin covers all, and takes none")


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role = "admin"
    domains: tuple[str, ...] = ()
    over_api: bool = False
    """Whether the call came over the API. Someone with direct access to the store could do anything anyway."""

    @property
    def acts_for_all(self) -> bool:
        """Whether the caller may act for every domain: an admin, or a token for `*`, such as a shared scheduler's."""
        return self.role == "admin" or "*" in self.domains

    def acts_for(self, domain: str) -> bool:
        return self.acts_for_all or domain.casefold() in map(str.casefold, self.domains)

    def require(self, domain: str, what: str) -> None:
        if not self.acts_for(domain):
            raise Forbidden(
                f"{what} belongs to the domain {domain}, and {self.name} acts for {', '.join(self.domains)}"
            )
