"""Whether two stores hold the same value, though each hands it over in a type of its own."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
from dateutil import parser

from ge_actions.gates.literals import Untyped
from ge_actions.values import EVERY_DIGIT

BYTES = (bytes, bytearray, memoryview)
SEQUENCES = (list, tuple, np.ndarray)
NESTED = (*SEQUENCES, Mapping, set, frozenset)

_FLOATS = (float, np.floating)
_NUMBERS = (int, Decimal, np.integer, *_FLOATS)
_TRUTHS = (bool, np.bool_)
_SIMPLE = frozenset({str, int, float, bool, bytes, date, Decimal})
_MICROSECOND = timedelta(microseconds=1)


def same(one: Any, other: Any) -> bool:
    """Whether nothing was lost or changed between the two. Every kind of null is the same."""
    if type(one) is type(other) and type(one) in _SIMPLE and one == other:
        return True
    one, other = _plain(one), _plain(other)
    if one is None or other is None:
        return one is other
    if isinstance(one, NESTED) or isinstance(other, NESTED):
        return _same_items(one, other)
    if isinstance(one, _NUMBERS) and isinstance(other, _NUMBERS):
        return _same_number(one, other)
    if isinstance(one, date) and isinstance(other, date):
        return _same_time(_in_utc(one), _in_utc(other))
    return bool(one == other)


def hashable(value: Any) -> Any:
    """The value in a form that can be grouped by. It is for values of one store; `common_form` is for two."""
    if type(value) in _SIMPLE:
        return value
    value = _plain(value)
    if isinstance(value, Mapping):
        return frozenset((key, hashable(item)) for key, item in value.items())
    if isinstance(value, NESTED):
        return tuple(map(hashable, value)) if isinstance(value, SEQUENCES) else frozenset(value)
    if isinstance(value, datetime) and (offset := value.utcoffset()) is not None:
        return value.replace(tzinfo=timezone(offset))  # in one zone, Python takes a repeated hour for one hour
    return value


def common_form(value: Any) -> Any:
    """A hashable value that is equal for one key in any store."""
    value = _plain(value)
    if isinstance(value, _FLOATS):
        return int(value) if float(value).is_integer() else Decimal(str(value))
    if isinstance(value, date):
        return _in_utc(value)
    return tuple(map(common_form, value)) if isinstance(value, SEQUENCES) else hashable(value)


def is_map(value: Any) -> bool:
    """Whether it is a list of pairs, which is how Arrow hands over a map."""
    return isinstance(value, list) and all(type(item) is tuple and len(item) == 2 for item in value)


def _plain(value: Any) -> Any:
    if hasattr(type(value), "asDict"):  # a struct from Spark
        return value.asDict()
    if value is np.ma.masked or (not isinstance(value, NESTED) and pd.isna(value) is True):
        return None
    if isinstance(value, BYTES):
        return bytes(value)
    if isinstance(value, (np.datetime64, np.timedelta64)):
        return pd.Timestamp(value) if isinstance(value, np.datetime64) else pd.Timedelta(value)
    is_wrapped = isinstance(value, (np.generic, np.ndarray)) and not value.ndim
    return value.item() if is_wrapped and not isinstance(value, np.floating) else value  # a float32 must stay one


def _same_items(one: Any, other: Any) -> bool:
    if isinstance(one, SEQUENCES) and isinstance(other, SEQUENCES):
        return len(one) == len(other) and all(map(_same_item, one, other))
    one, other = (_as_map(side) for side in (one, other))
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        # Parquet gives every struct of a column the same fields, and Spark leaves null ones out of JSON.
        return all(_same_item(one.get(key), other.get(key)) for key in {*one, *other})
    return isinstance(one, (set, frozenset)) and isinstance(other, (set, frozenset)) and one == other


def _as_map(value: Any) -> Any:
    """With text for keys, as JSON has them."""
    if not (isinstance(value, Mapping) or (is_map(value) and value)):
        return value
    items = {str(key): item for key, item in (value.items() if isinstance(value, Mapping) else value)}
    return items if len(items) == len(value) else value


def _same_item(one: Any, other: Any) -> bool:
    if isinstance(one, str) != isinstance(other, str):
        return _spells(one, _plain(other)) if isinstance(one, str) else _spells(other, _plain(one))
    # A store that has lists also has truth values, so in a list 1 is not true.
    return isinstance(one, _TRUTHS) == isinstance(other, _TRUTHS) and same(one, other)


def _spells(text: str, value: Any) -> bool:
    """Whether an item's text stands for the value. JSON writes times and decimals as text, but "1" is not 1."""
    with suppress(ValueError, ArithmeticError):
        if isinstance(value, date):
            return same(parser.isoparse(text), value)
        if isinstance(text, Untyped) and isinstance(value, bool):
            return text in (("t", "true", "True") if value else ("f", "false", "False"))
        if isinstance(value, Decimal) or (isinstance(text, Untyped) and isinstance(value, (*_NUMBERS, type(None)))):
            return same(Decimal(text), value)
    return isinstance(value, (UUID, time)) and text == str(value)


def _same_number(one: Any, other: Any) -> bool:
    """A float stands for its shortest spelling, and for its exact value to any more digits than that."""
    if not isinstance(one, _FLOATS):
        one, other = other, one
    if not isinstance(one, _FLOATS):
        return bool(one == other)
    if isinstance(other, _FLOATS):
        return float(one) == float(other) or float(str(one)) == float(str(other))
    shortest, exact, stated = Decimal(str(one)), Decimal(float(one)), Decimal(other)
    if not (exact.is_finite() and stated.is_finite() and _places(stated)):
        return stated == exact  # a whole number that is written out claims each of its digits
    is_longer = _places(shortest) < _places(stated) < _places(exact)
    return stated in (shortest, exact) or (is_longer and exact.quantize(stated, context=EVERY_DIGIT) == stated)


def _places(number: Decimal) -> int:
    return -int(number.as_tuple().exponent)


def _in_utc(value: date) -> datetime:
    """Without a zone. A time that has none is taken to be in UTC, and a date is its midnight."""
    if not isinstance(value, datetime):
        return datetime.combine(value, time())
    try:
        return value.astimezone(timezone.utc).replace(tzinfo=None) if value.tzinfo else value
    except OverflowError:  # the end of 9999-12-31, west of Greenwich
        return value


def _same_time(one: datetime, other: datetime) -> bool:
    """Databases and their drivers stop at microseconds, so nanoseconds count only if both sides can hold them."""
    if one == other:
        return True
    finer = [side for side in (one, other) if isinstance(side, pd.Timestamp) and getattr(side, "unit", "ns") == "ns"]
    return len(finer) == 1 and one.year == other.year and abs(one - other) < _MICROSECOND
