"""What a caller can say about a source and its batches."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, datetime, timezone

from ge_actions.errors import CannotProfile


@dataclass
class Options:
    table: str | None = None
    """`[[database.]schema.]name`. By default, the table that the dataset's id names."""
    by: str | None = None
    """The column whose days are the batches. Without it, the whole table is one batch."""
    since: date | None = None
    with_today: bool = False
    day_first: bool | None = None
    time: datetime | None = None
    """The time of the one batch. By default, when the service receives it."""
    header: bool | None = None
    """Whether a CSV file names its columns. By default it must, and names that look like data are refused."""
    decimal_mark: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        self.since = _in_utc(self.since).date() if self.since else None
        self.time = _in_utc(self.time) if self.time else None
        if self.by is None and (self.since or self.with_today):
            raise CannotProfile("--since and --with-today choose among days, so they need --by")
        if self.by is not None and self.time:
            raise CannotProfile("--time dates the whole table, so it cannot go with --by")
        if self.decimal_mark not in (None, ".", ","):
            raise CannotProfile("--decimal-mark is a point or a comma")


def _in_utc(given: date | str) -> datetime:
    """From a date, a time or their ISO text, as schedulers hand them over. One without a zone is in UTC."""
    try:
        time = given if isinstance(given, datetime) else datetime.fromisoformat(str(given).replace("Z", "+00:00"))
    except ValueError:
        raise CannotProfile(f"{given!r} is not a date or a time; write it as 2026-01-05T06:00:00Z") from None
    return time.astimezone(timezone.utc) if time.tzinfo else time.replace(tzinfo=timezone.utc)
