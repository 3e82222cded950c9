"""The marks that a spreadsheet leaves on keys and codes, when it takes them for numbers, dates or formulas."""

from __future__ import annotations

import re
from collections.abc import Collection
from decimal import Decimal
from typing import Any

from ge_actions.values import EXACT_IN_A_FLOAT, Spelling

_KEPT_DIGITS = 15
_UNLIKELY_ZEROS = 6
"""So many digits are all zero by chance once in a million files."""

_EXPONENT = re.compile(r"-?\d(?:[.,]\d+)?E\+\d{2,3}|-?\d[.,]\d+E\d{2,3}", re.I)  # 12E345 and 1.2E3 may be codes
_ERROR = re.compile(
    r"#(?:N/A|NV|NAME\?|(?:REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC|ERROR|BEZUG|WERT|ZAHL)!)|#{3,}|Err:\d{3}"
)
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DATE = re.compile(rf"\d\d?-{_MONTH}(?:-\d\d)?|{_MONTH}-\d\d")
_LONG_NUMBER = re.compile(rf"[1-9]\d{{{_KEPT_DIGITS},}}")


def damage(values: Collection[Any], numeric: bool = False) -> dict[Any, str]:
    """What befell each damaged one of a column's distinct values. In a `numeric` column, R's 1e+05 is whole."""
    texts = {value: str(value).strip() for value in values if isinstance(value, (str, int))}
    dates = [value for value, text in texts.items() if _DATE.fullmatch(text)]
    rounded: list[Any] = [value for value in values if isinstance(value, float) and abs(value) >= EXACT_IN_A_FLOAT]
    short = [value for value, text in texts.items() if _lacks_digits(text)]
    rounded += [value for value in short if not (numeric and Spelling().convert([value], "integer", ""))]
    return {
        **dict.fromkeys(_zeroed(texts), f"has only zeros after its {_KEPT_DIGITS}th digit, like all that are so long"),
        **dict.fromkeys(rounded, "is a rounded number"),
        # Where most are dates, the column is one of dates.
        **dict.fromkeys(dates if 2 * len(dates) <= len(values) else (), "has been turned into a date"),
        **{value: "is a spreadsheet's error" for value, text in texts.items() if _ERROR.fullmatch(text)},
    }


def _lacks_digits(text: str) -> bool:
    return bool(_EXPONENT.fullmatch(text)) and int(Decimal(text.replace(",", ".")).as_tuple().exponent) > 0


def _zeroed(texts: dict[Any, str]) -> list[Any]:
    """The long numbers, if they all end where a spreadsheet cuts them. Round ones, which end sooner, show nothing."""
    long = {value: text for value, text in texts.items() if _LONG_NUMBER.fullmatch(text)}
    longest = max((len(text.rstrip("0")) for text in long.values()), default=0)
    zeros = sum(len(text) - _KEPT_DIGITS for text in long.values())
    return list(long) if longest == _KEPT_DIGITS and zeros >= _UNLIKELY_ZEROS else []
