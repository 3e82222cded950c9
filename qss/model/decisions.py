"""What stewards decide, and the incidents that they decide about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, NamedTuple, Self

from qss.model.causes import Certainty, LikelyCause

DecisionKind = Literal["override", "reject", "release", "ack", "close", "accept"]
Mailed = Literal["by_route", "told", "told_to_rebuild"]
EventKind = Literal[
    "opened",
    "worsened",
    "improved",
    "acknowledged",
    "overridden",
    "rejected",
    "released",
    "revoked",
    "reminded",
    "ungrouped",
    "renamed",
    "explained",
    "suspected",
    "accepted",
    "recovering",
    "closed",
    "cleared",
]


class Failing(NamedTuple):
    """One failure of one check. The store keeps it as an array: add fields at the end."""

    dataset: str
    suite: str
    name: str
    columns: tuple[str, ...]
    partition: str | None
    gating: bool
    result: str

    @property
    def check(self) -> tuple[str, str, tuple[str, ...]]:
        return self.suite, self.name, self.columns


@dataclass(frozen=True)
class Decision:
    kind: DecisionKind
    actor: str
    reason: str
    time: datetime
    domain: str
    """Whose decision it is: the dataset's domain, or for a release the consumer."""
    dataset: str
    covers: tuple[Failing, ...] = ()
    incident: int | None = None
    expires_at: datetime | None = None
    revoked_at: datetime | None = None
    id: int = 0

    @property
    def datasets(self) -> set[str]:
        """Those that it bears on. After a rename, the table that was left is among them."""
        return {self.dataset, *(one.dataset for one in self.covers)}

    def stands(self, now: datetime) -> bool:
        return all(end is None or now < end for end in (self.expires_at, self.revoked_at))

    def excuses(self, check: tuple[str, str, tuple[str, ...]], result: str) -> bool:
        """Whether this override covers a failure. With an expiry it covers the check; without, just one result."""
        return any(one.check == check and (self.expires_at or one.result == result) for one in self.covers)


class OpenIncident(NamedTuple):
    id: int
    root: int
    opened_at: datetime


@dataclass
class Incident:
    dataset: str
    domain: str
    opened_at: datetime
    failed_at: datetime
    """The time of the evidence that opened it."""
    moved_at: datetime
    """The time of the evidence that last opened or worsened it."""
    worst_score: float
    checks: dict[str, float | None]
    """Its failing checks (None), and those that passed lately (since when), so a quick relapse is not news."""
    pages: bool
    """Whether it pages its owner. It does not while only warnings have failed."""
    echo_of: int | None = None
    clearing_since: datetime | None = None
    cleared_at: datetime | None = None
    acknowledged_by: str | None = None
    paged_at: datetime | None = None
    told: dict[str, dict[str, int]] = field(default_factory=dict)
    """The worst level that each domain has been alerted to, by domain and then dataset."""
    recovering: bool = False
    """Whether its checks pass again while datasets built from its bad data still need a rebuild."""
    id: int = 0
    likely_causes: Sequence[LikelyCause] | None = None
    """The likeliest first. None if they have not been looked for: it is an echo, or only warnings fail."""
    asked: Mapping[str, Certainty] | None = None
    """The likely causes whose owners have been told, and how."""
    mailed: Mapping[str, Mailed] | None = None
    """By address: the owners who have heard of it."""

    @property
    def mailed_owners(self) -> set[str]:
        """Those who were mailed as owners and not by a route, and so expect to hear of its end."""
        return {address for address, how in (self.mailed or {}).items() if how != "by_route"}

    @property
    def root(self) -> int:
        return self.echo_of or self.id

    def copy(self) -> Self:
        return replace(self, checks=dict(self.checks), told={name: dict(told) for name, told in self.told.items()})
