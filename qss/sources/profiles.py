"""Free profiles: what every source's builds and counts have in common."""

from collections.abc import Iterable
from datetime import datetime
from itertools import islice
from typing import TypeVar

from ge_actions.identity import digest
from qss.model.limits import MAX_NAME, MAX_PROFILED_COLUMNS
from qss.model.profiles import Profile, TableMetric
from qss.model.records import Build, BuildKind

ADDS_ROWS: tuple[BuildKind, ...] = ("increment", "snapshot")
LANDS_DATA: tuple[BuildKind, ...] = ("copy", "overwrite", "unknown", *ADDS_ROWS)

_MAX_SERIES = 200  # PostgreSQL has to index it

Value = TypeVar("Value")


def build_profiles(
    build: Build,
    now: datetime,
    rows: int | None = None,
    schema: dict[str, str] | None = None,
    scope: str = "",
    series: str | None = None,
) -> list[Profile]:
    """A build's arrival and schema, in `builds`, with its rows and duration. Those two go in `series` if it is given,
    or else in `increments` if the build only added rows. `scope` ends the names of all."""
    if build.kind not in LANDS_DATA and not (build.kind == "live" and schema):
        return []
    landed = Profile(build.dataset, series_name("builds", scope), build.finished_at, now, schema=schema)
    if build.kind == "live":  # a view is never late, and takes no time to make
        return [landed]
    landed.is_arrival = True
    numbers: dict[TableMetric, float] = {} if rows is None else {"rows": rows}
    if build.started_at < build.finished_at:  # else its start is not known
        numbers["duration"] = (build.finished_at - build.started_at).total_seconds()
    series = series or ("increments" if build.kind in ADDS_ROWS else None)
    if series and numbers:
        return [landed, Profile(build.dataset, series_name(series, scope), build.finished_at, now, numbers)]
    landed.table = numbers
    return [landed]


def series_name(*parts: str | None) -> str:
    name = " ".join(filter(None, parts))
    return name if len(name) <= _MAX_SERIES else f"{name[: _MAX_SERIES - 9]} {digest(name, 8)}"


def as_count(value: object) -> int | None:
    """The value if it is a count, or else None. Tools write -1 for one that they do not know."""
    return int(value) if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 2**63 else None


def is_name(text: object) -> bool:
    return isinstance(text, str) and 0 < len(text) <= MAX_NAME and "\0" not in text


def first_columns(columns: Iterable[tuple[str, Value]]) -> dict[str, Value]:
    """As many of these columns as a profile may have, less those whose names no column can have."""
    return dict(islice(((name, value) for name, value in columns if is_name(name)), MAX_PROFILED_COLUMNS))
