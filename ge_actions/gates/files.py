"""Data files and control files, as people and spreadsheets save them."""

from __future__ import annotations

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

from ge_actions import delimited
from ge_actions.values import Unreadable

HEADER_WITHIN = 50
"""Lines. What is above the header is a title."""

_SEPARATORS = ",;\t|"
_COUNT_LABEL = r"(?:(?:total|number of|num|no of)[ _]?)?(?:records?|rows?|rec)[ _-]?(?:count|cnt)?|count"
_COUNT = r"(?:\d{1,3}(?:[,. '\u00a0]\d{3})+|\d+(?:\.00?)?)"


def plain_name(name: object) -> str:
    """Letter case, and spaces for underscores, do not tell columns apart."""
    return re.sub(r"[\s_-]+", "_", str(name).strip()).casefold()


def read_table(
    path: str | Path, columns: Sequence[str], encoding: str | None = None, multiline: Sequence[str] | None = None
) -> Any:
    """A DataFrame of trimmed text, with null for an empty cell. The header is the line with most of these columns."""
    return read_with_padding(path, columns, encoding, multiline)[0]


def read_with_padding(
    path: str | Path, columns: Sequence[str], encoding: str | None, multiline: Sequence[str] | None
) -> tuple[Any, dict[str, set[str]]]:
    """The same DataFrame, and by column the cells that trimming changed or made null, as they were written."""
    path = Path(path)
    try:
        if path.suffix.lower() == ".parquet":
            frame = _parquet(path)
            return frame.set_axis(_names(list(frame.columns), columns), axis=1), {}
        header, *rows = _rows(_text(path, encoding), columns, multiline)
    except (OSError, ValueError, csv.Error) as error:
        raise Unreadable(f"{path.name}: {getattr(error, 'strerror', None) or error}") from None
    if blank := {at for at, name in enumerate(header) if not name.strip()}:
        blank -= {at for row in rows for at, cell in enumerate(row) if cell.strip()}
    trimmed, padded = {}, {}
    for at, name in enumerate(_names([cell.strip() for cell in header], columns)):
        if at not in blank:
            written = [row[at] if at < len(row) else "" for row in rows]
            trimmed[name] = cells = [cell.strip() or None for cell in written]
            padded[name] = set() if cells == written else {was for was, cell in zip(written, cells) if was != cell}
    return pd.DataFrame(trimmed, dtype=object), padded


def control_count(path: str | Path, data_file: str, encoding: str | None = None) -> int:
    """From a bare number, a labelled one (`records=12`, JSON), a table with such a column, or `FILE,12`."""
    path = Path(path)
    try:
        text = _text(path, encoding)
    except (OSError, ValueError) as error:
        raise Unreadable(f"{path.name}: {getattr(error, 'strerror', None) or error}") from None
    lines = [line.strip(f'{_SEPARATORS}" ') for line in text.splitlines()]
    name = re.escape(data_file)
    patterns = [
        rf"(?:^|[{{{_SEPARATORS}])\W*(?:{_COUNT_LABEL})\"?\s*[=:{_SEPARATORS}]\s*\"?({_COUNT})(?![\w.-])",
        rf"^{name}\"?\s*[=:{_SEPARATORS} ]\s*\"?({_COUNT})$",
        rf"^({_COUNT})(?:\s+{name})?$",
    ]
    labelled, *unlabelled = ([found for line in lines for found in re.findall(one, line, re.I)] for one in patterns)
    for found in (labelled, _counts_in_table(text, data_file), *unlabelled):
        if len(counts := {int(re.sub(r"\.00?$|\D", "", count)) for count in found}) > 1:
            raise Unreadable(f"{path.name}: gives several record counts, and not just one for {data_file}")
        if counts:
            return counts.pop()
    raise Unreadable(f"{path.name}: gives no record count for {data_file}; write it as record_count=1234")


def _text(path: Path, encoding: str | None) -> str:
    content = path.read_bytes()
    try:
        return content.decode(encoding or json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not {encoding or 'UTF-8'} text; give the file's encoding") from None


def _parquet(path: Path) -> Any:
    if not find_spec("pyarrow"):
        return pd.read_parquet(path)
    # pandas would turn integers with a null among them into floats, and lose digits.
    return import_module("pyarrow.parquet").read_table(path).to_pandas(integer_object_nulls=True)


def _rows(text: str, columns: Sequence[str], multiline: Sequence[str] | None = None) -> list[list[str]]:
    """The header, then the records. Only the columns in `multiline` may hold line breaks."""
    lines = io.StringIO(text, newline="").readlines()
    with delimited.cells_of_any_size():
        start, separator = _header(lines, columns)
        skip_spaces = delimited.has_spaced_quotes(text, separator)
        records = list(delimited.records(lines, start, separator, skip_spaces))
    header = records[0][2]
    if long := [record for record in records if record[0] < record[1]]:
        layout = delimited.Layout(header, records[1:], separator, skip_spaces)
        # Where every row opens with a quote, the next row's would have ended a stray one.
        is_quoted = len(records) > len(long) + 1 and all(lines[first - 1][0] == '"' for first, _, _ in records)
        for first, _, cells in long:
            if multiline is None or cells is not header:
                _check_line_breaks(first, cells, header, None if is_quoted else layout, multiline)
    named, width = delimited.named_width(header), len(header)
    for first, _, cells in records:
        if len(cells) != width and not delimited.fits(cells, named, width):
            raise ValueError(f"line {first} has {len(cells)} cells, and the header {named}")
    return [cells for _, _, cells in records]


def _check_line_breaks(
    line: int, cells: list[str], header: list[str], layout: delimited.Layout | None, multiline: Sequence[str] | None
) -> None:
    for at, (name, cell) in enumerate(zip(header, cells)):
        if not (breaks := len(delimited.LINE_BREAK.findall(cell))):
            continue
        span, line = f"a quote on line {line} opens a cell that runs to line {line + breaks}", line + breaks
        if multiline is None and layout and layout.holds_rows(cells, at):
            raise ValueError(f"{span}, over what look like rows; if it is one cell, set multiline=[{name.strip()!r}]")
        if multiline is not None and plain_name(name) not in map(plain_name, multiline):
            raise ValueError(f"{span}, and {name.strip()!r} is not among the multiline columns")


def _header(lines: Sequence[str], columns: Sequence[str]) -> tuple[int, str]:
    """The header's line, and its separator."""
    wanted = set(map(plain_name, columns))
    candidates = [
        (len(wanted.intersection(map(plain_name, cells))), -number, len(cells), separator)
        for number, line in enumerate(lines[:HEADER_WITHIN])
        for separator in _SEPARATORS
        for cells in csv.reader([line], delimiter=separator, skipinitialspace=True)
    ]
    fitting, above, width, separator = max(candidates, default=(0, 0, 0, ""), key=lambda one: one[:3])
    if not fitting:
        is_empty = not any(map(str.strip, lines))
        raise ValueError("it is empty" if is_empty else f"no line is a header with any of {', '.join(columns)}")
    if any(
        fits and number > above and cells == width
        for fits, number, cells, _ in candidates
        if cells > 1 and fits * 2 >= fitting
    ):
        raise ValueError(f"line {1 - above} is a header, and so is a line above it")
    return 1 - above, separator if width > 1 else "\x1f"


def _names(header: Sequence[object], columns: Sequence[str]) -> list[str]:
    """Spelled as `columns` does. A repeat gets a number, and so counts as an extra column."""
    spelled, seen, names = {plain_name(column): column for column in columns}, Counter[str](), []
    for cell in header:
        name = spelled.get(plain_name(cell), str(cell or "(no name)"))
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _counts_in_table(text: str, data_file: str) -> list[str]:
    cells = (cell.strip('" ') for cell in re.split(rf"[{_SEPARATORS}\r\n]", text))
    labels = [cell for cell in cells if re.fullmatch(_COUNT_LABEL, cell, re.I)]
    try:
        header, *rows = ([cell.strip() for cell in row] for row in _rows(text, labels[:1]))
    except (ValueError, csv.Error):
        return []
    about_it = [row for row in rows if data_file.casefold() in map(str.casefold, row)]
    names_files = any("file" in plain_name(cell) for cell in header)
    counts = (row[header.index(labels[0])] for row in (about_it if about_it or names_files else rows))
    return [count for count in counts if re.fullmatch(_COUNT, count)]
