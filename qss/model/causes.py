"""What a scoring run keeps of where faults began. The store has these as arrays: add fields at the end."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Certainty = Literal["likely", "possible"]


class LikelyCause(NamedTuple):
    """A dataset on which an incident's fault may have begun."""

    dataset: str
    columns: Sequence[str]
    certainty: Certainty
    evidence: Sequence[str]
    since: float
    """From when it may have had the fault, in epoch seconds."""
    is_suspected: bool
    """Whether its owner is told, and what is built from it is suspect."""


class Suspected(NamedTuple):
    """Why some columns of a dataset are taken to have a fault, though no check on it fails."""

    columns: Sequence[str]
    """Empty for all of them."""
    cause: str
    """The dataset itself. Once the fault is mended, the one that this was built from in the meantime."""
    cause_columns: Sequence[str]
    certainty: Certainty
    incident: int | None
    """None if the fault was an anomaly of the cause."""
    seen_on: str
    """The dataset on which the fault showed."""
    since: float
    until: float | None = None
    """When it was seen to be mended. Both are in epoch seconds."""
