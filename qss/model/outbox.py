"""Everything that leaves the service is one of these first."""

from dataclasses import dataclass
from typing import Any, NamedTuple

ATLAS = "atlas"


@dataclass(frozen=True)
class Message:
    destination: str
    kind: str
    key: str
    """Messages with one destination and key arrive in order."""
    payload: dict[str, Any]
    id: int = 0
    version: int = 0
    """Raised when a newer payload replaces an unsent one."""
    attempts: int = 0


class Failure(NamedTuple):
    """Why one message did not arrive. A destination that is down raises Unavailable instead."""

    reason: str
    permanent: bool
