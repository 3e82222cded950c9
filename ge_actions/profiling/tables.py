"""A table that is open for measuring, and its columns as SQL."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from ge_actions.errors import CannotProfile

if TYPE_CHECKING:
    from ge_actions.profiling.dialects import Dialect

Family = Literal["number", "text", "boolean", "date/time", "other"]
Row = Sequence[Any]

MAX_COLUMNS = 2_000
_NAMES_LISTED = 30


class NoSuchColumn(CannotProfile):
    pass


@dataclass(frozen=True)
class Column:
    """A name, a family, and SQL expressions over a row of the table, which the query calls `t`."""

    name: str
    family: Family
    value: str
    """Can be compared for equality. It is null for every kind of missing value, and 0 or 1 for a boolean."""
    number: str = ""
    """A number column's value as a double."""
    identity: str = ""
    """Tells values apart where `value` cannot."""
    has_equality: bool = True
    is_stray: str = ""
    """Where types are not enforced: whether the cell holds something that is neither missing nor of the family."""
    timestamp: str = ""
    """Its value in UTC, if the database knows it for a date or a time."""
    stored: str = ""
    """The column itself, if the database can skip rows by comparing it with a date."""

    @property
    def compared(self) -> str:
        return self.identity or self.value


@dataclass(frozen=True)
class Table:
    name: str
    """What messages call it."""
    sql: str
    columns: list[Column]
    dialect: Dialect
    fetch: Callable[[str], Sequence[Row]]
    notices: list[str] = field(default_factory=list)

    def column(self, name: str) -> Column:
        names = [column.name for column in self.columns]
        found = find_name(name, names)
        if found is None:
            raise NoSuchColumn(f"{self.name} has no column {name!r}; it has {listed(names)}")
        return self.columns[names.index(found)]


def check_width(name: str, columns: int) -> None:
    if not 0 < columns <= MAX_COLUMNS:
        raise CannotProfile(f"{name} has {columns:,} columns, and a profile has from 1 to {MAX_COLUMNS:,}")


def find_name(name: str, names: Sequence[str]) -> str | None:
    """The name as it is given; else the only one that differs from it in letter case or in what joins its words."""
    if name in names:
        return name
    fits = [one for one in names if _plain(one) == _plain(name)]
    return fits[0] if len(fits) == 1 else None


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_LISTED:,} more" if len(names) > _NAMES_LISTED else ""
    return ", ".join(map(repr, names[:_NAMES_LISTED])) + more if names else "none"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip()).casefold()
