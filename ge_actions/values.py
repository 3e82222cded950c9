"""Numbers, dates and truth values as people write them. Spellings are judged a column at a time, and never guessed."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import MAX_PREC, Context, Decimal
from functools import partial
from typing import Any, Literal

from dateutil import parser

from ge_actions.dates import readings

Kind = Literal["text", "integer", "decimal", "date", "timestamp", "boolean"]

EVERY_DIGIT = Context(prec=MAX_PREC)
EXACT_IN_A_FLOAT = 2**53
"""From here on, a float cannot tell one integer from the next."""

_SHORTENED_FROM = 10**11
"""A spreadsheet writes a number of this size with an exponent, unasked."""
NUMBERS = {
    mark: re.compile(
        rf"[+-]?(\d+|[1-9]\d{{0,2}}([{other} ']\d{{3}})+|(?=[{mark}]\d))([{mark}]\d*)?(e[+-]?\d\d?)?", re.I
    )
    for mark, other in (".,", ",.")
}
_TYPOGRAPHY = str.maketrans("\u00a0\u202f\u2019\u2212", "  '-")
_DAY_AND_MONTH = re.compile(r"(\d\d?)([./ -]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])(.*)")
_TIME_OF_DAY = re.compile(r"\d\d?(:\d\d){0,2}\s*[ap]\.?m\.?|\d\d?(:\d\d){1,2}", re.I)
_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0"), False),
}


class Unreadable(ValueError):
    """Input cannot be read, or could mean two things. The message may quote data, and is never sent."""


@dataclass(frozen=True)
class Spelling:
    """Settles what a column's own values may leave open."""

    decimal_mark: str | None = None
    day_first: bool | None = None

    def convert(self, values: Iterable[Any], kind: Kind | Literal["month"], column: str) -> dict[Any, Any]:
        """What each value means. Nulls, and values that are not of the kind, are left out."""
        distinct = set(values) - {None}
        if kind in ("integer", "decimal"):
            marks = [self.decimal_mark] if self.decimal_mark else [".", ","]
            numbers = _settle(distinct, [partial(_number, mark=mark) for mark in marks], column, "decimal_mark")
            return numbers if kind == "decimal" else {v: int(n) for v, n in numbers.items() if _is_integer(v, n)}
        if kind in ("date", "timestamp", "month"):
            orders = [True, False] if self.day_first is None else [self.day_first]
            readers = [partial(_time, day_first=order, needs_day=kind != "month") for order in orders]
            times = _settle(distinct, readers, column, "day_first")
            return times if kind == "timestamp" else {value: moment.date() for value, moment in times.items()}
        return _read_all(distinct, as_text if kind == "text" else lambda value: _TRUTHS[as_text(value).lower()])

    def convert_all(self, values: Iterable[Any], kind: Kind | Literal["month"], column: str) -> dict[Any, Any]:
        """The same, with null for null; any other value that is not of the kind is an error."""
        distinct = set(values)
        meanings = self.convert(distinct, kind, column) | {None: None}
        if wrong := distinct - meanings.keys():
            raise Unreadable(f"column {column}: {min(map(str, wrong))[:40]!r} is not a valid {kind}")
        return meanings


def as_text(value: Any) -> str:
    """The same for one key in any store: 7, 7.0 and "7"; a date and its midnight."""
    if isinstance(value, (float, Decimal)):
        return f"{Decimal(str(value)).normalize(EVERY_DIGIT):f}"
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else str(value).strip()


def time_of_day(text: str) -> time:
    with suppress(ValueError):
        if _TIME_OF_DAY.fullmatch(text.strip()):
            return parser.parse(text).time()
    raise ValueError(f"{text!r} is not a time of day; write it as 21:00 or 9 pm")


def _settle(values: set[Any], readers: list[Any], column: str, option: str) -> dict[Any, Any]:
    """By the reading that fits most values. If two fit equally well, they must agree."""
    best, *others = sorted((_read_all(values, reader) for reader in readers), key=len, reverse=True)
    for rival in (other for other in others if len(other) == len(best)):
        if doubts := [value for value in best.keys() & rival.keys() if best[value] != rival[value]]:
            raise Unreadable(f"column {column}: {min(doubts)!r} can be read in two ways; set {option}")
    return best


def _read_all(values: set[Any], reader: Callable[[Any], Any]) -> dict[Any, Any]:
    meanings = {}
    for value in values:
        with suppress(ValueError, ArithmeticError, LookupError):
            meanings[value] = reader(value)
    return meanings


def _number(value: Any, mark: str) -> Decimal:
    if isinstance(value, str):
        text = value.strip().translate(_TYPOGRAPHY)
        if not NUMBERS[mark].fullmatch(text):
            raise ValueError
        value = re.sub(rf"[^\deE{mark}+-]", "", text).replace(",", ".")
    if not (number := Decimal(str(value))).is_finite():
        raise ValueError
    return number


def _is_integer(value: Any, number: Decimal) -> bool:
    """Whether it is whole and has all of its digits. 4.00638E+12 has lost seven, but R writes 100000 as 1e+05."""
    if isinstance(value, float) and abs(value) >= EXACT_IN_A_FLOAT:
        return False
    if isinstance(value, str) and int(number.as_tuple().exponent) > 0 and number:
        return abs(number) < _SHORTENED_FROM and not re.search(r"E\+\d\d", value)  # as a spreadsheet writes it
    return number == int(number)


def _time(value: Any, day_first: bool, needs_day: bool) -> datetime:
    """The value as a time, with day and month in the given order only, so that a column can show which it uses."""
    if isinstance(value, datetime):
        return value
    text = value.isoformat() if isinstance(value, date) else as_text(value)
    if numeric := _DAY_AND_MONTH.fullmatch(text):
        first, separator, second, year, rest = numeric.groups()
        day, month = (first, second) if day_first or separator == "." else (second, first)  # nobody dots month first
        date(2000, int(month), int(day))  # dateutil would swap them rather than fail
        text = f"{parser.parserinfo().convertyear(int(year))}-{month:0>2}-{day:0>2}{rest}"
    elif re.fullmatch(r"\d{6}", text):
        text = f"{text[:4]}-{text[4:]}"
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    # A named zone at the end is refused. One before the year, as `date` and Java write it, is accepted.
    if re.search(r"(?i):\d\d(\.\d+)? ?([ap]m )?(?!utc|gmt)[a-z]{3,5}$", text):
        raise ValueError
    (moment,) = readings(text[:80], needs_day=needs_day, strict_zone=False)  # two readings are a ValueError
    return moment
