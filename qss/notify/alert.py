"""What one domain is told about one root cause at one time: all of it in a single message."""

from dataclasses import dataclass, field
from typing import Literal

from qss.model.documents import DatasetScores
from qss.model.stewardship import IncidentSummary

News = Literal["opened", "worsened", "cleared", "reminded", "rejected"]


@dataclass
class Alert:
    domain: str
    root: IncidentSummary
    own: list[tuple[News, IncidentSummary]] = field(default_factory=list)
    """Of the incidents on datasets that it owns or subscribes to."""
    fallen: list[tuple[DatasetScores, str]] = field(default_factory=list)
    """Its datasets that crossed a threshold, each with the dataset that is to blame."""
    still_low: int = 0
    """When the root clears: how many of the datasets reported earlier are low for other causes."""
    reach: dict[str, int] = field(default_factory=dict)
    note: str = ""

    @property
    def event(self) -> str:
        kinds = {kind for kind, _ in self.own}
        first = next((kind for kind in ("rejected", "opened", "worsened", "reminded") if kind in kinds), None)
        return f"incident.{first or ('affected' if self.fallen else 'cleared')}"
