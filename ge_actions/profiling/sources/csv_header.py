"""Finds the separator and the header of a CSV file from its first lines."""

from __future__ import annotations

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode

from ge_actions import delimited
from ge_actions.profiling.dialects import DATE, PLACEHOLDER
from ge_actions.values import NUMBERS

_SEPARATORS = "\t;|,"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)
_JSON_OR_MARKUP = re.compile(r'\s*(\[\s*[\[{"]|\{\s*"|<[?!]|<html)', re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1e]")
_FEWEST_ROWS_TO_COMPARE = 4


@dataclass(frozen=True)
class Header:
    separator: str
    skip_spaces: bool
    names: list[str]
    """As many as a row has cells. A column without a name has an empty one."""
    first_row: int
    """The line on which the rows begin."""
    titles: int
    """How many lines with text stand above the header."""
    layout: delimited.Layout


def find_header(lines: Sequence[str], has_header: bool | None) -> Header:
    """A ValueError names the cause, and quotes nothing of the file."""
    text = "".join(lines)
    if not text.strip():
        raise ValueError("it is empty")
    if _JSON_OR_MARKUP.match(text) or _CONTROL.search(lines[0]):
        raise ValueError("it is not a CSV or Parquet file, nor a database of DuckDB or SQLite")
    hint = _EXCEL_HINT.fullmatch(lines[0])
    start = 2 if hint else 1
    separator = hint[1] if hint else _separator(lines)
    skip_spaces = delimited.has_spaced_quotes(text, re.escape(separator))
    records = _sample(lines, start, separator, skip_spaces)
    if not records:
        raise ValueError("it is empty")

    width = mode(len(cells) for _, _, cells in records[::-1])
    used = max(delimited.named_width(cells) for _, _, cells in records if len(cells) == width)
    titles = next(at for at, (_, _, cells) in enumerate(records) if has_header is False or not _is_title(cells, used))
    (first, last, cells), *body = records[titles:]
    if has_header is False:
        names, last = [f"column {at}" for at in range(1, used + 1)], first - 1
    else:
        names = [unicodedata.normalize("NFC", cell.strip()) for cell in cells]
        if has_header is None:
            _check(first, names, body)
    return Header(
        separator, skip_spaces, names, last + 1, titles, delimited.Layout(names, body, separator, skip_spaces)
    )


def _sample(lines: Sequence[str], start: int, separator: str, skip_spaces: bool) -> list[delimited.Record]:
    """Lenient about quotes, since the lines may end inside a cell. The whole file is read strictly later."""
    reader = csv.reader(lines[start - 1 :], delimiter=separator, skipinitialspace=skip_spaces)
    found, line = [], start
    for cells in reader:
        if "".join(cells).strip():
            found.append((line, start + reader.line_num - 1, cells))
        line = start + reader.line_num
    return found


def _separator(lines: Sequence[str]) -> str:
    """The one that splits the most lines into the same number of cells."""

    def fit(separator: str) -> tuple[int, int]:
        widths = [len(cells) for _, _, cells in _sample(lines, 1, separator, skip_spaces=True)]
        (width, rows), *_ = Counter(widths[::-1]).most_common(1) or [(0, 0)]
        if width > 1:
            return rows, width
        return 0, widths[0] - 1 if widths else 0  # rows that are shorter than their header are reported later

    best = max(_SEPARATORS, key=fit)
    return best if any(fit(best)) else ","


def _is_title(cells: Sequence[str], used: int) -> bool:
    """Whether it stops short of the table's last column, and has a cell or two, or fills no more than half."""
    filled = sum(bool(cell.strip()) for cell in cells)
    return delimited.named_width(cells) < used and filled <= max(2, used // 2)


def _check(line: int, names: list[str], body: Sequence[delimited.Record]) -> None:
    """Refuses a header that is a row, whose values would be sent as names; and a header of two lines."""
    rows = [row for _, _, cells in body if (row := [cell.strip() for cell in cells]) != names]
    columns = [[row[at] if at < len(row) else "" for row in rows] for at in range(len(names))]
    if any(name and _is_like_a_value(name, values) for name, values in zip(names, columns)):
        raise ValueError(
            f"line {line} looks like a row, and not like the names of columns; say which with --header or --no-header"
        )
    figures = [first for first, *rest in filter(None, columns) if _are_figures(rest)]
    words = [first for first in figures if not re.match(PLACEHOLDER, first)]
    if len(figures) > 1 and words and not any(map(_is_figure, words)):
        raise ValueError(
            f"line {body[0][0]} has words where the rows below have numbers, like units or a second header; "
            "remove one of the two lines, or count it as a row with --header"
        )


def _is_like_a_value(name: str, values: Sequence[str]) -> bool:
    if _is_figure(name) or re.fullmatch(r"\S+@\S+\.\w+", name):
        return True
    return _shape(name) in map(_shape, values) and (name != _shape(name) or values.count(name) > 1)


def _shape(text: str) -> str:
    return re.sub(r"\d+", "#", text)


def _are_figures(cells: Sequence[str]) -> bool:
    filled = list(filter(None, cells))
    return len(filled) >= _FEWEST_ROWS_TO_COMPARE and all(map(_is_figure, filled))


def _is_figure(cell: str) -> bool:
    return bool(re.match(DATE, cell)) or any(number.fullmatch(cell) for number in NUMBERS.values())
