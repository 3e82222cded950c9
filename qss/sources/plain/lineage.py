"""The plain format for lineage: `upstream` and `downstream`, as CSV columns or as keys."""

import csv
import io
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from qss.model.errors import InvalidInput
from qss.model.fields import Name, Names
from qss.model.records import Edge
from qss.model.validation import FailingFast, checked_name, validated

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # lines: a title and notes may stand above it


class _Edges(FailingFast):
    upstream: Names
    downstream: Name


def is_edge(document: Any) -> bool:
    return isinstance(document, Mapping) and any(_key(key) in Edge._fields for key in document)


def read_edges(document: Mapping[Any, Any], place: str) -> list[Edge]:
    edges = validated(_Edges, {_key(key): value for key, value in document.items()}, place)
    return [Edge(upstream, edges.downstream) for upstream in edges.upstream]


def read_csv(text: str) -> list[Edge] | None:
    """Read edges from CSV, or return None if the text has no lineage header."""
    lines = io.StringIO(text, newline=None)
    for number, line in enumerate(islice(lines, _HEADER_WITHIN), start=1):
        for separator in _SEPARATORS:
            header = [
                _key(cell) for cell in next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            ]
            if set(Edge._fields) <= set(header):
                if any(header.count(column) > 1 for column in Edge._fields):
                    raise InvalidInput(f"line {number}: the header names upstream or downstream twice")
                return list(_rows(lines, separator, header, number))
    return None


def _rows(lines: Iterator[str], separator: str, header: list[str], header_line: int) -> Iterator[Edge]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    columns = [header.index(column) for column in Edge._fields]
    line = header_line + 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row] or [""]
            ends = [cells[column] if column < len(cells) else "" for column in columns]
            is_note = cells[0].startswith("# ") or (cells[0].startswith("#") and not any(cells[1:]))
            if any(cells) and not is_note and tuple(map(_key, ends)) != Edge._fields:
                if any(cells[len(header) :]):
                    raise ValueError(f"more cells than the header has; put a name that holds {separator!r} in quotes")
                yield Edge(*map(_end, Edge._fields, ends))
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise InvalidInput(f"line {line}: not valid CSV: {error}; check its quotes") from None
    except ValueError as error:
        raise InvalidInput(f"line {line}: {error}") from None


def _end(column: str, cell: str) -> str:
    try:
        return checked_name(cell)
    except ValueError as error:
        raise ValueError(f"{column} {error}") from None


def _key(key: object) -> str:
    return str(key).strip().lower()
