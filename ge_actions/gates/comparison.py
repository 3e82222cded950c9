"""One column as two stores have it, brought to where the two can be compared: a file's "1,50" is a database's 1.5."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from ge_actions.gates.cells import BYTES, NESTED, common_form, hashable, is_map, same
from ge_actions.gates.literals import read_all, read_bytes, read_duration, read_nested
from ge_actions.gates.tables import values_of
from ge_actions.values import Kind, Spelling, as_text

_SAMPLE = 100
_KINDS: dict[Kind, Any] = {
    "boolean": (bool, np.bool_),
    "decimal": (int, float, Decimal, np.integer, np.floating),
    "timestamp": date,
}
_EXTREME_NUMBER = re.compile(r"[+-]?(nan|inf|infinity|\d(\.\d+)?e[+-]?\d{3})", re.I)
_NANOSECONDS = re.compile(r"\d{4}-.*:\d\d\.\d{7}")
_READERS: dict[Any, Callable[[str], Any]] = {
    BYTES: read_bytes,
    UUID: UUID,
    time: time.fromisoformat,
    timedelta: read_duration,
}


class Comparison:
    """`kind` is the type that the user gave, and `padded` the cells that were trimmed as a file was read."""

    def __init__(self, ours: Any, theirs: Any, kind: Kind | None, spelling: Spelling, padded: Collection[str]) -> None:
        is_char = _is_char(ours) or _is_char(theirs)
        sides = [_trimmed(side, padded, is_char) for side in (ours, theirs)]
        native = None if kind else _native(*sides)
        self._is_native, self._as_given = native is not None, [] if kind else sides
        self._sides = native or _in_one_type(sides, kind, spelling)

    def as_keys(self) -> list[Any]:
        """Both sides as Series, in which one key is one value."""
        if self._is_native:
            return self._sides
        form = hashable if _of_one_type(self._as_given) else common_form
        return [_series(list(map(form, _values(side))), side.name) for side in self._sides]

    def differing(self, rows: Any, partners: Any) -> Any:
        """Those of our rows whose value is not that of their partner, a row of the other side."""
        ours, theirs = self._sides
        if self._is_native:
            equal = pd.array(ours.array.take(rows) == theirs.array.take(partners), dtype="boolean")
            doubts = np.flatnonzero(~equal.to_numpy(dtype=bool, na_value=False))
            doubts = doubts[~(ours.array.take(rows[doubts]).isna() & theirs.array.take(partners[doubts]).isna())]
            rows, partners = rows[doubts], partners[doubts]
        verdicts = map(same, _values(ours.take(rows)), _values(theirs.take(partners)))
        return rows[~np.fromiter(verdicts, dtype=bool, count=len(rows))]


def _native(ours: Any, theirs: Any) -> list[Any] | None:
    """Both in types that pandas compares exactly, if there are such. That is many times faster than value by value."""
    sides, kinds = [ours, theirs], ours.dtype.kind + theirs.dtype.kind
    if ours.dtype == theirs.dtype and kinds != "OO":
        return sides
    if kinds == "ii":
        return [side.astype("Int64") for side in sides]
    if kinds == "ff" and ours.dtype.itemsize == theirs.dtype.itemsize == 8:
        return [pd.Series(side.to_numpy(dtype=float, na_value=np.nan)) for side in sides]
    if all(isinstance(side.array, pd.arrays.DatetimeArray) for side in sides):
        return [side.dt.tz_convert(None) if side.dt.tz else side for side in sides]
    found = {pd.api.types.infer_dtype(side, skipna=True) for side in sides}
    if found not in ({"string"}, {"integer"}, {"boolean"}, {"decimal"}):
        return None
    if ours.dtype == theirs.dtype:
        return sides
    return [pd.Series(side.to_numpy(dtype=object, na_value=None), dtype=object) for side in sides]


def _of_one_type(sides: list[Any]) -> bool:
    """Whether the keys can keep their own form, in which they are reported: dates as dates, times in their zone."""
    values = (value for side in sides for value in _values(side) if value is not None)
    return len({(type(value), getattr(value, "tzinfo", None) is None) for value in values}) == 1


def _is_char(series: Any) -> bool:
    """Whether spaces fill up its texts to one length, as a database's CHAR column does. One text shows nothing."""
    if pd.api.types.infer_dtype(series) not in ("string", "categorical"):
        return False
    lengths = {len(str(text)) for text in series.iloc[:_SAMPLE].dropna()}
    if len(lengths) > 1:  # most columns end here
        return False
    texts = [text for text in series.unique().tolist() if isinstance(text, str)]
    return any(text[-1:] == " " for text in texts) and len(set(map(len, texts))) == 1 and series.count() > 1


def _trimmed(series: Any, padded: Collection[str], is_char: bool) -> Any:
    """A copy may hold a file's cell as it was written, or a CHAR column's. Other padding stays, and so differs."""

    def trimmed(text: str) -> str | None:
        bare = text.rstrip(" ") if is_char else text
        return text.strip() or None if text in padded or bare in padded else bare

    if not (padded or is_char) or series.dtype.kind not in "OU":
        return series
    return _series([trimmed(value) if isinstance(value, str) else value for value in values_of(series)], series.name)


def _in_one_type(sides: list[Any], kind: Kind | None, spelling: Spelling) -> list[Any]:
    """Text is read as the type of the other side's values. What does not convert stays as it is, and so differs."""
    columns = list(map(_values, sides))
    types = [set(map(type, values)) - {type(None)} for values in columns]
    if kind:
        columns = [_converted(values, kind, spelling, sides[0].name) for values in columns]
    elif any(map(_is_nested, types)):
        columns = _nested(columns, types)
    elif typed := next((one for one in types if one and not any(issubclass(t, str) for t in one)), None):
        columns = [_read_as(typed, values, spelling, sides[0].name) for values in columns]
    elif len(types[0] | types[1]) > 1:  # numbers among text, as SQLite allows
        columns = [[v if v is None or isinstance(v, str) else as_text(v) for v in values] for values in columns]
    return [_series(values, side.name) for values, side in zip(columns, sides)]


def _converted(values: list[Any], kind: Kind, spelling: Spelling, column: str) -> list[Any]:
    if kind in ("integer", "decimal", "timestamp"):  # those that have such a type already are compared as they are
        return _texts_as(kind, values, spelling, column)
    values = list(map(hashable, values))
    if kind == "date":  # one instant in two zones is one key of a dict, and may be two days
        return [v.date() if hasattr(v, "date") else v for v in _texts_as("timestamp", values, spelling, column)]
    meanings = spelling.convert(values, kind, column)
    return [meanings.get(value, value) for value in values]


def _read_as(types: set[type], values: list[Any], spelling: Spelling, column: str) -> list[Any]:
    for kind, of_kind in _KINDS.items():
        if all(issubclass(one, of_kind) for one in types):
            return _texts_as(kind, values, spelling, column)
    for of_kind, reader in _READERS.items():
        if all(issubclass(one, of_kind) for one in types):
            return _replaced(values, read_all(reader, _texts(values)))
    return [None if value is None else as_text(value) for value in values]


def _texts_as(kind: Kind, values: list[Any], spelling: Spelling, column: str) -> list[Any]:
    if kind == "timestamp":  # a warehouse's 20260105
        values = [as_text(value) if type(value) in (int, float, Decimal) else value for value in values]
    texts = _texts(values)
    meanings = spelling.convert(texts, kind, column)
    if kind == "decimal":
        meanings |= read_all(Decimal, [*filter(_EXTREME_NUMBER.fullmatch, texts - meanings.keys())])
    elif kind == "timestamp":
        meanings |= read_all(pd.Timestamp, [*filter(_NANOSECONDS.match, meanings)])
    return _replaced(values, meanings)


def _nested(columns: list[list[Any]], types: list[set[type]]) -> list[list[Any]]:
    columns = [
        values if _is_nested(own) else _replaced(values, read_nested(_texts(values)))
        for values, own in zip(columns, types)
    ]
    has_maps = [any(isinstance(value, Mapping) for value in values) for values in columns]
    if has_maps[0] == has_maps[1]:
        return columns
    # Only the other side shows that an empty list is an empty map.
    return [
        [{} if not own and is_map(value) and not value else value for value in values]
        for values, own in zip(columns, has_maps)
    ]


def _is_nested(types: set[type]) -> bool:
    return any(issubclass(one, NESTED) for one in types)


def _texts(values: list[Any]) -> set[str]:
    return {value for value in values if isinstance(value, str)}


def _replaced(values: list[Any], meanings: Mapping[str, Any]) -> list[Any]:
    return [meanings.get(value, value) if isinstance(value, str) else value for value in values]


def _values(series: Any) -> list[Any]:
    """As `values_of`, but a float32 stays one: as a Python float, its 0.1 would be 0.10000000149."""
    is_narrow = getattr(series.dtype, "numpy_dtype", series.dtype) == np.float32
    return [None if v is None else np.float32(v) for v in values_of(series)] if is_narrow else values_of(series)


def _series(values: list[Any], name: str) -> Any:
    return pd.Series(values, dtype=object, name=name)
