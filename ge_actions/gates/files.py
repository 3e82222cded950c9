"""Data files and control files, as people and spreadsheets save them."""

from __future__ import annotations

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from ge_actions.gates.values import Unreadable

HEADER_WITHIN = 50
"""Lines. What is above the header is a title."""

_SEPARATORS = ",;\t|"
_COUNT_LABEL = r"(?:(?:total|number of|num|no of)[ _]?)?(?:records?|rows?|rec)[ _-]?(?:count|cnt)?|count"
_COUNT = r"(?:\d{1,3}(?:[,. '\u00a0]\d{3})+|\d+)"


def plain_name(name: object) -> str:
    """Letter case, and spaces for underscores, do not tell columns apart."""
    return re.sub(r"[\s_-]+", "_", str(name).strip()).casefold()


def read_table(path: str | Path, columns: Sequence[str], encoding: str | None = None) -> Any:
    """A DataFrame of text, with null for an empty cell. The header is the line that has most of these columns."""
    path = Path(path)
    try:
        if path.suffix.lower() == ".parquet":
            frame = pd.read_parquet(path)
            return frame.set_axis(_names(list(frame.columns), columns), axis=1)
        header, *records = _rows(_text(path, encoding), columns)
    except (OSError, ValueError, csv.Error) as error:
        raise Unreadable(f"{path.name}: {getattr(error, 'strerror', None) or error}") from None
    frame = pd.DataFrame(records, columns=_names(header, columns), dtype=object)
    return frame.loc[:, [bool(name) or frame.iloc[:, at].notna().any() for at, name in enumerate(header)]]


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
        if len(counts := {int(re.sub(r"\D", "", count)) for count in found}) > 1:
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


def _rows(text: str, columns: Sequence[str]) -> Iterator[list[str | None]]:
    """The header, then the records."""
    source, wanted = io.StringIO(text, newline=""), set(map(plain_name, columns))
    candidates = [
        (len(wanted.intersection(map(plain_name, cells))), -number, len(cells), separator)
        for number, line in enumerate(islice(source, HEADER_WITHIN))
        for separator in _SEPARATORS
        for cells in csv.reader([line], delimiter=separator, skipinitialspace=True)
    ]
    fitting, above, width, separator = max(candidates, default=(0, 0, 0, ""), key=lambda one: one[:3])
    if not fitting:
        raise ValueError(f"no line is a header with any of {', '.join(columns)}" if text.strip() else "it is empty")
    if any(
        fits and number > above and cells == width
        for fits, number, cells, _ in candidates
        if cells > 1 and fits * 2 >= fitting
    ):
        raise ValueError(f"line {1 - above} is a header, and so is a line above it")
    separator = separator if width > 1 else "\x1f"
    source.seek(0)
    reader = csv.reader(islice(source, -above, None), delimiter=separator, skipinitialspace=True, strict=True)
    named = 0
    for row in reader:
        cells = [cell.strip() or None for cell in row]
        if any(cells):
            named = named or max(at for at, cell in enumerate(cells, start=1) if cell)
            # A short line may be a file that was cut off, and a long one a separator that was not quoted.
            if len(cells) < named or any(cells[width:]):
                raise ValueError(f"line {reader.line_num - above} has {len(cells)} cells, and the header {named}")
            yield cells if len(cells) == width else [*cells, *[None] * width][:width]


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
        header, *rows = _rows(text, labels[:1])
    except (ValueError, csv.Error):
        return []
    about_it = [row for row in rows if data_file.casefold() in (str(cell).casefold() for cell in row)]
    names_files = any("file" in plain_name(cell) for cell in header)
    counts = (row[header.index(labels[0])] or "" for row in (about_it if about_it or names_files else rows))
    return [count for count in counts if re.fullmatch(_COUNT, count)]
