"""The settings and look-ups that every reader is given along with its document."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from ge_actions.identity import iso_time
from qss.model.errors import InvalidInput
from qss.model.limits import CLOCK_TOLERANCE, MAX_CLOCK_LEAD
from qss.model.sources.dbt import Project
from qss.sources.reserve import Reserve


@dataclass(frozen=True)
class Context:
    """What a reader needs to know besides the document."""

    now: datetime
    dataset: str | None = None
    """The dataset of results that do not say."""
    datasets: Mapping[str, str] = field(default_factory=dict)
    """Ids for GX's names of assets, tables and suites."""
    ignored_types: Sequence[str] = ()
    """The policy's additions to the Atlas types that are no datasets."""
    call_began: datetime | None = None
    """When the call began. All its undated results get this time, so the order of its files does not matter."""
    sent_at: datetime | None = None
    """A message's own time, used for undated results. The same content in a later message is then a new result."""
    source: str | None = None
    """The user's name for a dbt project, or for where plain edges come from."""
    stored_project: Callable[[str], Project | None] = lambda source: None
    """Looks up what the store has of a dbt project, so that its SQL is not read again."""
    reserve: Reserve = field(default_factory=Reserve)
    """Shared by all the SQL that is read with this context."""

    def check_time(self, time: datetime, place: str) -> datetime:
        """The time that counts: the given one, or its arrival if that is well before it."""
        if time > self.now + MAX_CLOCK_LEAD:
            raise InvalidInput(f"{place}: {iso_time(time)} is more than a day ahead; look at the sender's clock")
        arrival = min(self.sent_at or self.call_began or self.now, self.now)
        return arrival if time > (self.sent_at or self.now) + CLOCK_TOLERANCE else time
