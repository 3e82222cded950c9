"""What a process keeps of its last survey of columns and checks."""

import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qss.service.advice.survey import Survey


@dataclass
class KeptSurvey:
    survey: "Survey | None" = None
    lock: threading.Lock = field(default_factory=threading.Lock)
    """Held while a survey is taken. It is not the mesh's lock, so only other questions about coverage wait."""
    awaited: threading.Event = field(default_factory=threading.Event)
    """Set while a request waits for the lock. A survey in the background then does not rest."""

    in_background: bool = False
    """Whether this process is a server, which lives long enough to renew column coverage in the background."""
    refreshing: threading.Lock = field(default_factory=threading.Lock)
