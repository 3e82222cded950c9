"""Lists, structs, bytes and durations, read back from the text that databases and pandas write in a CSV file."""

from __future__ import annotations

import ast
import json
import re
from collections import deque
from collections.abc import Callable, Collection
from contextlib import suppress
from decimal import Decimal
from typing import Any

import pandas as pd

_TOKEN = re.compile(r"""\s*([][{},]|'(?:[^'\\]|\\.)*':?|"(?:[^"\\]|\\.)*"|[^][{},]+)""", re.S)
_ITEM = r"""[\[({]*(?:b?'(?:[^'\\]|\\.)*'|b?"(?:[^"\\]|\\.)*"|-?[\d.]+(?:e[+-]\d+)?|None|True|False)?[\])}]*"""
_REPR = re.compile(rf"{_ITEM}(?:[,:] *{_ITEM})*")
_CLOSING = {"[": "]", "{": "}"}
_HEX_BYTES = re.compile(r"\\x((?:[0-9a-f]{2})*)")
_ESCAPED_BYTE = re.compile(rb"\\x([0-9A-F]{2})")


class Untyped(str):
    """An item that was written without quotes, and so may be text, a number or a truth value."""


def read_all(reader: Callable[[str], Any], texts: Collection[str]) -> dict[str, Any]:
    """What each text means. Those that the reader refuses are left out."""
    meanings = {}
    for text in texts:
        with suppress(ValueError, SyntaxError, TypeError, LookupError, ArithmeticError, RecursionError, MemoryError):
            meanings[text] = reader(text)
    return meanings


def read_nested(texts: Collection[str]) -> dict[str, Any]:
    """By the one syntax that fits most of a column's texts, since `{}` and `[1]` mean different things in each."""
    best: dict[str, Any] = {}
    for reader in (_json, _python, _database):
        if len(best) < len(texts):
            best = max(best, read_all(reader, texts), key=len)
    return best


def read_bytes(text: str) -> bytes:
    """As PostgreSQL, pandas or DuckDB write them."""
    if hexadecimal := _HEX_BYTES.fullmatch(text):
        return bytes.fromhex(hexadecimal[1])
    if text.startswith(("b'", 'b"')):
        return bytes(_literal(text))
    return _ESCAPED_BYTE.sub(lambda byte: bytes.fromhex(byte[1].decode()), text.encode())


def read_duration(text: str) -> Any:
    """As days or a clock's time. pandas alone would take `5000` for nanoseconds, and the month `P1M` for a minute."""
    if ":" not in text and "day" not in text:
        raise ValueError
    return pd.Timedelta(text)


def _json(text: str) -> Any:
    return json.loads(text, parse_float=Decimal)


def _python(text: str) -> Any:
    if not isinstance(value := _literal(text), (list, tuple, dict)):
        raise ValueError  # {1,2} is PostgreSQL's array far more often than Python's set
    return value


def _literal(text: str) -> Any:
    if not _REPR.fullmatch(text):  # parsing a long expression, such as 1+1+1..., crashes Python 3.9
        raise ValueError
    return ast.literal_eval(text)


def _database(text: str) -> Any:
    """PostgreSQL's `{a,"b c",NULL}`, or DuckDB's `[a, b c, NULL]` and `{'a': 1}`."""
    tokens = deque(_TOKEN.findall(text))
    value = _item(tokens)
    if tokens or not isinstance(value, (list, dict)):
        raise ValueError
    return value


def _item(tokens: deque[str]) -> Any:
    token = tokens.popleft()
    if token in (",", *_CLOSING.values()):
        raise ValueError
    if token not in _CLOSING:
        return _unquoted(token) if token[0] in "'\"" else None if token == "NULL" else Untyped(token)
    names, items = list[str](), list[Any]()
    while tokens[0] != _CLOSING[token]:
        if items and tokens.popleft() != ",":
            raise ValueError
        if tokens[0].endswith("':"):
            names.append(_unquoted(tokens.popleft()[:-1]))
        items.append(_item(tokens))
    tokens.popleft()
    if names and len(set(names)) != len(items):
        raise ValueError
    return dict(zip(names, items)) if names else items


def _unquoted(token: str) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1], flags=re.S) if token[1:].endswith(token[0]) else token
