"""Splits delimited text into records, and finds a stray quote that has joined several rows into one.

Python's csv module is not used, because its limit on a cell's size can only be lifted for the whole process.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile

LINE_BREAK = re.compile(r"\r\n?|\n")

_SAMPLE = 1_000
_FIGURE = re.compile(r"(?=\D*\d)(?:[\w.,:/+-]+|[\d .,:/+-]+)")
"""A number, a date, or a code with a digit in it."""

Record = tuple[int, list[str]]
"""The line on which it starts, and its cells as they were written, less their quotes."""


def records(text: str, separator: str, first_line: int = 1) -> Iterator[Record]:
    """Each record of the text. A quote that opens a cell and does not close it is a ValueError."""
    at, line = 0, first_line
    while at < len(text):
        end = LINE_BREAK.search(text, at)
        written = text[at : end.start() if end else None]
        if '"' not in written:
            yield line, written.split(separator)
            at, line = end.end() if end else len(text), line + 1
            continue
        cells, start = [], at
        for cell in _cell(separator).finditer(text, at):
            quoted, bare, ending = cell.groups()
            if quoted is None and bare.lstrip(" ").startswith('"'):
                line += len(LINE_BREAK.findall(text, start, cell.start()))
                raise ValueError(_unclosed(text, cell.start(), line))
            cells.append(bare if quoted is None else quoted.replace('""', '"'))
            if ending != separator:
                at = cell.end()
                break
        yield line, cells
        line += len(LINE_BREAK.findall(text, start, at))


def cells_of(line: str, separator: str) -> list[str]:
    """The cells of one line that may be no record at all, such as a title. A stray quote is taken for text."""
    cells = []
    for quoted, bare, ending in _cell(separator).findall(line):
        cells.append(quoted.replace('""', '"') or bare)
        if ending != separator:
            break
    return cells


@cache
def _cell(separator: str) -> re.Pattern[str]:
    between = re.escape(separator)
    return re.compile(rf'(?: *"([^"]*(?:""[^"]*)*)" *|([^{between}\r\n]*))({between}|\r\n?|\n|\Z)')


def _unclosed(text: str, at: int, line: int) -> str:
    closed = re.compile(r' *"[^"]*(?:""[^"]*)*"(?!")').match(text, at)
    if closed is None:
        return f"unexpected end of data: the quote that opens a cell on line {line} is never closed"
    last = line + len(LINE_BREAK.findall(closed[0]))
    return f'a quote opens a cell on line {line}, and text follows the next one, on line {last}; write a quote as ""'


class Layout:
    """What the rows of one file look like."""

    def __init__(self, header: Sequence[str], rows: Sequence[list[str]], separator: str) -> None:
        self._separator, self._width = separator, len(header)
        self.named = max(at for at, name in enumerate(header, start=1) if name.strip())
        # From a cell with a line break on, a row's cells may be another row's.
        sample = [list(takewhile(lambda cell: not LINE_BREAK.search(cell), row)) for row in rows[:_SAMPLE]]
        columns = [[row[at] for row in sample if at < len(row) and row[at].strip()] for at in range(self._width)]
        self._holds_figures = [bool(column) and all(map(_is_figure, column)) for column in columns]
        self._is_indented = [any(cell[:1] == " " for cell in (name, *column)) for name, column in zip(header, columns)]

    def fits(self, cells: Sequence[str]) -> bool:
        """A short line may be a file that was cut off, and a long one a separator that was not quoted."""
        return len(cells) >= self.named and not "".join(cells[self._width :]).strip()

    def holds_rows(self, cells: list[str], at: int) -> bool:
        """Whether a cell of several lines reads as well as several rows, with its two quotes taken for text."""
        head, *middle, tail = (line.split(self._separator) for line in LINE_BREAK.split(cells[at]))
        first, last = [*cells[:at], *head], [*tail, *cells[at + 1 :]]
        later = [line for line in (*middle, last) if "".join(line).strip()]
        fitting = [line for line in later if self.fits(line)]
        if min(len(first), len(last)) < self.named or not fitting or 2 * len(fitting) < len(later):
            return False
        # If the first line is too long, its cell held separators and has lost its closing quote.
        surplus = 0 if self.fits(first) else len(first) - self._width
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
