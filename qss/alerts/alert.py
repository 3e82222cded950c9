"""What one domain or one owner is told about one root cause at one time: all of it in a single message."""

from dataclasses import dataclass, field
from typing import Literal

from qss.documents.answers import DatasetScores
from qss.documents.causes import Cause
from qss.documents.failures import FailedCheck, Held, NextStep
from qss.documents.stewardship import IncidentSummary

News = Literal["opened", "worsened", "improved", "cleared", "reminded", "rejected", "recovering", "explained"]
SHOWN = 5
"""How many of a list the text of an alert names."""
MAX_IN_PAYLOAD = 1_000

_BY_URGENCY = ("rejected", "opened", "worsened", "explained", "reminded", "recovering")


@dataclass
class Alert:
    domain: str
    root: IncidentSummary
    owner: str | None = None
    """An address, if it is for one person. It then has no domain."""
    own: list[tuple[News, IncidentSummary]] = field(default_factory=list)
    """What happened to each incident on a dataset that the domain owns or subscribes to."""
    fallen: list[tuple[DatasetScores, str]] = field(default_factory=list)
    """Its datasets that crossed a threshold, each with the dataset that is to blame. The lowest come first."""
    fallen_count: int = 0
    """Including those that are not listed."""
    other_causes: list[IncidentSummary] = field(default_factory=list)
    """The incidents, other than the root, that also keep its datasets below a threshold."""
    recovered: int = 0
    still_low: int = 0
    """How many of the datasets that it was alerted about earlier are still below a threshold."""
    reach: dict[str, int] = field(default_factory=dict)
    note: str = ""
    causes: list[Cause] = field(default_factory=list)
    """Where the root's fault may have begun, the likeliest first."""
    asked: list[str] = field(default_factory=list)
    """Those of them that are this domain's, and that it is told of now."""
    failures: dict[int, list[FailedCheck]] = field(default_factory=dict)
    """By incident."""
    held: Held = field(default_factory=Held)
    next_steps: list[NextStep] = field(default_factory=list)

    @property
    def is_good_news(self) -> bool:
        return self.event in ("incident.cleared", "incident.improved", "incident.recovering")

    @property
    def event(self) -> str:
        kinds = {kind for kind, _ in self.own}
        first = next((kind for kind in _BY_URGENCY if kind in kinds), None)
        good_news = "cleared" if self.root.state == "cleared" or "cleared" in kinds else "improved"
        return f"incident.{first or ('suspected' if self.asked else 'affected' if self.fallen else good_news)}"
