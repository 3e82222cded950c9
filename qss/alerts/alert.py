"""What one domain is told about one root cause at one time: all of it in a single message."""

from dataclasses import dataclass, field
from typing import Literal

from qss.documents.answers import DatasetScores
from qss.documents.causes import Cause
from qss.documents.stewardship import IncidentSummary

News = Literal["opened", "worsened", "improved", "cleared", "reminded", "rejected", "recovering", "explained"]
_BY_URGENCY = ("rejected", "opened", "worsened", "explained", "reminded", "recovering")


@dataclass
class Alert:
    domain: str
    root: IncidentSummary
    own: list[tuple[News, IncidentSummary]] = field(default_factory=list)
    """What happened to each incident on a dataset that the domain owns or subscribes to."""
    fallen: list[tuple[DatasetScores, str]] = field(default_factory=list)
    """Its datasets that crossed a threshold, each with the dataset that is to blame."""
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

    @property
    def event(self) -> str:
        kinds = {kind for kind, _ in self.own}
        first = next((kind for kind in _BY_URGENCY if kind in kinds), None)
        good_news = "cleared" if self.root.state == "cleared" or "cleared" in kinds else "improved"
        return f"incident.{first or ('suspected' if self.asked else 'affected' if self.fallen else good_news)}"
