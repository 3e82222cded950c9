"""Outbox messages. Everything that the service sends out is stored as one of these first."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

ATLAS = "atlas"
DEFAULT_URL = "http://127.0.0.1:8000"
"""Where `qss serve` listens unless it is told otherwise."""


@dataclass(frozen=True)
class Message:
    destination: str
    kind: str
    key: str
    """Messages with one destination and key arrive in order."""
    payload: dict[str, Any]
    id: int = 0
    version: int = 0
    """A counter that goes up when a newer payload replaces an unsent one."""
    attempts: int = 0


class Failure(NamedTuple):
    """Why one message did not arrive. A destination that is down raises Unavailable instead."""

    reason: str
    permanent: bool


@dataclass(frozen=True)
class Alerting:
    """The operator's settings for alerts."""

    public_url: str | None = None
    hosts: tuple[str, ...] = ()
    """What a policy that comes over the API may send to, and which variables it may read."""
    variables: tuple[str, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    mail_url: str | None = field(default=None, repr=False)
    """The mail server through which owners are told. Without one, they are not."""
    mail_domains: tuple[str, ...] = ()
    own_url: str | None = None
    """Where this process listens, if it is a server."""
