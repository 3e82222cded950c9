"""Reads the records of delimited text, and finds a stray quote that has joined several rows into one."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, takewhile
from threading import RLock

LINE_BREAK = re.compile(r"\r\n?|\n")

_SAMPLE = 1_000
_FIGURE = re.compile(r"(?=\D*\d)(?:[\w.,:/+-]+|[\d .,:/+-]+)")
"""A number, a date, or a code with a digit in it."""
_LIMIT_LOCK = RLock()

Record = tuple[int, int, list[str]]
"""Its first line, its last line, and its cells as they were written, less their quotes."""


@contextmanager
def cells_of_any_size() -> Iterator[None]:
    """Lifts the csv module's limit on a cell. The limit is the whole process's, so it is put back."""
    with _LIMIT_LOCK:
        limit = csv.field_size_limit(2**31 - 1)
        try:
            yield
        finally:
            csv.field_size_limit(limit)


def has_spaced_quotes(text: str, separator: str) -> bool:
    """Whether a cell may open as in `1, "a"`. The `, ""a` inside a quoted cell does not."""
    return ' "' in text and bool(re.search(rf'(?:^|[{separator}\r\n]) +"(?!"[^"{separator}\s])', text))


def records(
    lines: Iterable[str], first: int, separator: str, skip_spaces: bool, with_blank: bool = False
) -> Iterator[Record]:
    """Each record that is not blank, from line `first` on. A quote that does not close its cell is a ValueError."""
    reader = csv.reader(islice(lines, first - 1, None), delimiter=separator, skipinitialspace=skip_spaces, strict=True)
    line = first
    try:
        for cells in reader:
            if with_blank or "".join(cells).strip():
                yield line, first + reader.line_num - 1, cells
            line = first + reader.line_num
    except csv.Error as error:
        if "expected after" in str(error):
            where = f"a quote opens a cell on line {line}, and text follows the next one"
            raise ValueError(f'{where}, on line {first + reader.line_num - 1}; write a quote as ""') from None
        cause = " has a quote that is never closed" if "end of data" in str(error) else ""
        raise ValueError(f"{error}: the row on line {line}{cause}") from None


def named_width(header: Sequence[str]) -> int:
    """The number of cells up to the last that has a name."""
    return max(at for at, name in enumerate(header, start=1) if name.strip())


def fits(cells: Sequence[str], named: int, width: int) -> bool:
    """A short line may be a file that was cut off, and a long one a separator that was not quoted."""
    return len(cells) >= named and not "".join(cells[width:]).strip()


class Layout:
    """What the rows of one file look like."""

    def __init__(self, header: list[str], body: Sequence[Record], separator: str, skip_spaces: bool) -> None:
        self._separator, self._named, self._width = separator, named_width(header), len(header)
        columns: list[list[str]] = [[] for _ in header]
        for _, _, cells in body[:_SAMPLE]:
            # From a cell with a line break on, a row's cells may be another row's.
            for column, cell in zip(columns, takewhile(lambda cell: not LINE_BREAK.search(cell), cells)):
                column += [cell] if cell.strip() else []
        self._holds_figures = [bool(column) and all(map(_is_figure, column)) for column in columns]
        self._is_indented = [
            skip_spaces or any(cell[:1] == " " for cell in (name, *column)) for name, column in zip(header, columns)
        ]

    def holds_rows(self, cells: list[str], at: int) -> bool:
        """Whether a cell of several lines reads as well as several rows, with its two quotes taken for text."""
        head, *middle, tail = (line.split(self._separator) for line in LINE_BREAK.split(cells[at]))
        if min(at + len(head), len(tail) + len(cells) - at - 1) < self._named:
            return False
        first, last = [*cells[:at], *head], [*tail, *cells[at + 1 :]]
        later = [line for line in (*middle, last) if "".join(line).strip()]
        fitting = [line for line in later if fits(line, self._named, self._width)]
        if not fitting or 2 * len(fitting) < len(later):
            return False
        # If the first line is too long, its cell held separators and has lost its closing quote.
        surplus = 0 if fits(first, self._named, self._width) else len(first) - self._width
        swallowed = [*enumerate(head[1 + surplus :], start=at + 1)]
        swallowed += [one for line in fitting for one in enumerate(tail if line is last else line)]
        return sum(self._likeness(column, cell) for column, cell in swallowed if cell.strip()) >= 0

    def _likeness(self, column: int, cell: str) -> int:
        """1 if the text belongs in the column, -1 if it does not, and 0 if nothing shows."""
        is_prose = cell[0] == " " and not self._is_indented[column]  # as after the comma of an address
        if self._holds_figures[column]:
            return int(not is_prose) if _is_figure(cell) else -1
        return -is_prose


def _is_figure(cell: str) -> bool:
    return _FIGURE.fullmatch(cell.strip()) is not None
