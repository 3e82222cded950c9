"""Copies a CSV file, however it was saved, into one plain form. DuckDB's own reader guesses, and can skip rows."""

from __future__ import annotations

import csv
import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from ge_actions import delimited
from ge_actions.errors import CannotProfile
from ge_actions.profiling.options import Options
from ge_actions.profiling.sources.csv_header import Header, find_header
from ge_actions.profiling.tables import counted

_SAMPLE_LINES = 200
_REPORT_EVERY = 100_000
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


class Copied(NamedTuple):
    header: Header
    notices: list[str]


def copy_rows(file: Path, copy: Path, options: Options, progress: Callable[[str], None]) -> Copied:
    """Writes the rows without their header, as UTF-8 with commas, each with as many cells as the header has."""
    try:
        return _copy(file, copy, options, progress)
    except UnicodeError:
        problem = f"it is not {options.encoding or 'UTF-8'} text; if it is CSV, give its --encoding, such as cp1252"
    except (EOFError, zlib.error, gzip.BadGzipFile):
        problem = "it is a gzip file that is cut off or damaged"
    except (OSError, ValueError, LookupError, csv.Error) as error:
        problem = str(getattr(error, "strerror", None) or error)
    raise CannotProfile(f"cannot read {file}: {problem}")


def _copy(file: Path, copy: Path, options: Options, progress: Callable[[str], None]) -> Copied:
    opener: Any = gzip.open if file.suffix.lower() == ".gz" else open
    with opener(file, "rb") as stream:
        encoding = options.encoding or json.detect_encoding(stream.read(4))
    with opener(file, "rt", encoding=encoding, newline="") as stream, delimited.cells_of_any_size():
        head = [line.removeprefix("\ufeff") for line in islice(stream, _SAMPLE_LINES)]
        header = find_header(head, options.header)
        notices = [f"Left out {counted(header.titles, 'line')} above the header."] if header.titles else []
        records = delimited.records(
            chain(head, stream), header.first_row, header.separator, header.skip_spaces, with_blank=True
        )
        with copy.open("w", encoding="utf-8", newline="") as output:
            writer = csv.writer(output, quoting=csv.QUOTE_ALL)
            for number, cells in enumerate(_without_totals(_rows(records, header, notices), notices)):
                writer.writerow(cells)
                if not number % _REPORT_EVERY:
                    progress(f"Reading {file}: {number:,} rows")
    return Copied(header, notices)


def _rows(records: Iterator[delimited.Record], header: Header, notices: list[str]) -> Iterator[list[str]]:
    named, width = delimited.named_width(header.names), len(header.names)
    empty, joined = 0, []
    for first, last, cells in records:
        if not "".join(cells).strip():
            if width == 1 and cells == [""]:  # written as "", which is how a table of one column holds a null
                yield cells
            elif width == 1 or len(cells) > 1:  # among several columns, a blank line was never a row
                empty += 1
            continue
        if len(cells) != width:
            if not delimited.fits(cells, named, width):
                raise ValueError(f"line {first} has {counted(len(cells), 'cell')}, and the header {named}")
            cells = [*cells, *[""] * width][:width]
        if last > first and any("\n" in cell and header.layout.holds_rows(cells, at) for at, cell in enumerate(cells)):
            joined.append(first)
        yield cells
    if empty:
        notices.append(f"Left out {counted(empty, 'empty row')}.")
    if joined:
        notices.append(
            f"A quoted cell runs over lines that look like rows, in {counted(len(joined), 'place')}, first on line "
            f"{joined[0]}. Each was read as one cell; a stray quote would explain it."
        )


def _without_totals(rows: Iterator[list[str]], notices: list[str]) -> Iterator[list[str]]:
    """All but a last row that is labelled as the totals, if no other row has that label."""
    previous, labelled = None, 0
    for row in rows:
        if previous:
            yield previous
        previous = row
        labelled += bool(_TOTAL.fullmatch(row[0].strip()))
    if previous and labelled == 1 and len(previous) > 1 and _TOTAL.fullmatch(previous[0].strip()):
        notices.append("Left out the last row, which holds totals.")
    elif previous:
        yield previous
