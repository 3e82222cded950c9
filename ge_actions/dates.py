"""Dates and times in free spelling, read by dateutil without its guesses."""

from __future__ import annotations

import re
from datetime import datetime, tzinfo

from dateutil import parser, tz


def readings(text: str, *, day_first: bool = False, needs_day: bool = True, strict_zone: bool = True) -> set[datetime]:
    """What the text could mean: one time if it is a whole date, two if a part is missing. Else a ValueError.

    Without `needs_day`, a month is its first day. Without `strict_zone`, an unknown zone is dropped with a warning.
    """
    if len(text) > 80 or re.search(r"(?i)(utc|gmt) ?[+-]", text):  # dateutil reads GMT+2 as two hours west
        raise ValueError
    # dateutil fills in what is missing, so it is asked twice, with different fillings.
    defaults = datetime(2000, 1, 1), datetime(2004, 3, 3 if needs_day else 1)  # noqa: DTZ001
    zones = _known_zone if strict_zone else None
    try:
        return {parser.parse(text, default=default, dayfirst=day_first, tzinfos=zones) for default in defaults}
    except ArithmeticError as error:  # dateutil lets Decimal's errors and overflows through
        raise ValueError from error


def _known_zone(name: str | None, offset: int | None) -> tzinfo | int | None:
    """The zone that an offset or this machine's own abbreviation stands for. Any other name is a ValueError."""
    if name is None or offset == 0:
        return offset
    local, year = tz.tzlocal(), datetime.now(tz.UTC).year
    if name in {datetime(year, month, 1, tzinfo=local).tzname() for month in (1, 7)}:
        return local
    if offset is None:
        raise ValueError
    return offset
