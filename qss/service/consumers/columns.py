"""Finds the column that a name in a question means."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import NamedTuple

from sqlalchemy import Connection

from qss.catalog.names import folded
from qss.model.columns import WHOLE, column_key
from qss.model.errors import NotFound
from qss.model.words import listed
from qss.service.mesh.snapshots import Snapshot
from qss.store.monitors import profiles

_SHOWN = 30
_TYPO_LIKENESS = 0.8


class UnknownColumn(NotFound):
    """The dataset was found, and the column was not."""

    def __init__(self, message: str, choices: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.choices = choices
        """The dataset's known columns, those spelt most like it first."""


class UnlistedColumn(UnknownColumn):
    """It may be a real one: the dataset's columns are not all known, and none of the known ones is spelt like it."""


class _Known(NamedTuple):
    names: set[str]
    """Without case and quoting."""
    is_complete: bool


def find_column(db: Connection, snapshot: Snapshot, node: int, name: str) -> str:
    """A column that the dataset's sources, column maps, checks or profiles name, without case and quoting.

    A nested field gives its column, unless it is known by its own name.
    """
    known, wanted = _known_columns(db, snapshot, node), folded(name).strip()
    for spelling in (wanted, column_key(name)):
        if spelling in known.names:
            return spelling

    dataset, names = snapshot.mesh.catalog[node].id, listed(sorted(known.names), most=_SHOWN)
    if not known.names:
        raise UnlistedColumn(
            f"no column of {dataset} is known, so {name!r} cannot be followed; `qss profile` would list them"
        )
    nearest = get_close_matches(wanted, known.names)
    problem = f"{dataset} has no known column {name!r}" + f"; nearest: {', '.join(nearest)}" * bool(nearest)
    choices = [*nearest, *sorted(known.names.difference(nearest))]
    if known.is_complete:
        raise UnknownColumn(f"{problem}; it has {names}", choices)
    is_a_typo = get_close_matches(wanted, nearest, cutoff=_TYPO_LIKENESS)
    raise (UnknownColumn if is_a_typo else UnlistedColumn)(
        f"{problem}; it has {names}, and perhaps others, which `qss profile` would list", choices
    )


def column_names(db: Connection, snapshot: Snapshot, node: int) -> list[str]:
    """The names that `find_column` knows."""
    return sorted(_known_columns(db, snapshot, node).names)


def _known_columns(db: Connection, snapshot: Snapshot, node: int) -> _Known:
    mesh, entry = snapshot.mesh, snapshot.mesh.catalog[node]
    names = entry.columns.split(",") if entry.columns else []
    is_complete = bool(names) and WHOLE not in names  # WHOLE stands in for a name that has punctuation
    names += mesh.structure.columns.named_in_maps(node)
    if not mesh.structure.opted_out[node]:
        names += (column for one in snapshot.assess(db, node).checks for column in one.check.columns)
        newest = profiles.series_between(db, entry.names, snapshot.now, snapshot.now).values()
        for profile in (batch.profile for series in newest for some, _ in series for batch in some):
            names += (*profile.columns, *(profile.schema or ()))
            is_complete |= bool(profile.schema)
    spellings = {folded(name).strip() for name in names}
    # Of `address.city`, `address` is a column too.
    return _Known((spellings | set(map(column_key, spellings))) - {"", WHOLE}, is_complete)
