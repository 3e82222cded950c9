"""What a scoring run knows of the store as it leaves it. With that, the next looks only at what has changed."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from qss.model.arrays import Nodes
from qss.model.causes import LikelyCause
from qss.service.mesh.stored_scores import StoredScores


class Reviewed(NamedTuple):
    """How far the holds have been reviewed."""

    work: int
    """As in the snapshot."""
    writes: int
    """As in its revisions."""
    policy: int
    """Its version. One that was applied and taken back leaves the mesh as it was, but not the holds."""
    terms: tuple[object, ...]
    own_write: int = 0
    """The one that stored what this review found."""


class Searched(NamedTuple):
    """A search for the causes of one dataset's symptoms."""

    work: int
    """As in the snapshot."""
    examined: Nodes
    newest_batches: Mapping[str, datetime | None]
    """For each name that nothing cleared, when its last profile came."""
    accused: Sequence[int]
    """The datasets that have evidence against them."""
    causes: Sequence[LikelyCause]
    is_cut_short: bool = False


class LastRun(NamedTuple):
    line: str
    """As in the snapshot. To one of another line, none of this means anything."""
    scores: StoredScores
    reviewed: Reviewed
    searched: Mapping[int, Searched]
