"""Loads a CSV file into DuckDB, and decides from all of a column's cells what it holds."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from ge_actions.errors import CannotProfile
from ge_actions.profiling.dialects import DATE
from ge_actions.profiling.options import Options
from ge_actions.profiling.sources import duck
from ge_actions.profiling.sources.csv_rows import copy_rows
from ge_actions.profiling.sources.duck import SQL
from ge_actions.profiling.tables import Column, Family, Table, check_width
from ge_actions.values import EXACT_IN_A_FLOAT

_MOST = 0.9
"""With this share of its values in one family, a column is of that family, and the others are strays."""
_GROUPING = " '\u00a0\u202f\u2019"
_CURRENCIES = "$€£¥₹"
_MINUS = "\u2212"
_DIGITS = {
    mark: rf"((\d+|[1-9]\d{{0,2}}([{other}{_GROUPING}]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?"
    for mark, other in (".,", ",.")
}
_SIGN, _CURRENCY = f"[+{_MINUS}-]", f"[{_CURRENCIES}]"
_AMOUNT = {mark: f"({_CURRENCY} ?)?{digits}( ?{_CURRENCY})?" for mark, digits in _DIGITS.items()}
_NUMBER = {
    mark: rf"(?i)^({_SIGN}?{amount}|({_CURRENCY} ?)?({_SIGN}{amount}|\({amount}\))|[+-]?inf(inity)?)$"
    for mark, amount in _AMOUNT.items()
}
"""By decimal mark. A loss may be written as -$5, $-5 or, as accountants do, ($5)."""
_WITH_UNIT = r"^-?\d[\d.,]*( ?%| [^\d ]{1,5})$"
_TRUTH = "^((?i:true|false)|t|f)$"


class _Census(NamedTuple):
    """How many cells of a column can be read in each way."""

    filled: int
    placeholders: int
    with_point: int
    with_comma: int
    points: int
    commas: int
    zero_padded: int
    truths: int
    dates: int
    with_unit: int

    @staticmethod
    def aggregates(cell: str) -> list[str]:
        patterns = (_NUMBER["."], _NUMBER[","], r"\d\.\d", r"\d,\d", r"^0\d+$", _TRUTH, DATE, _WITH_UNIT)
        conditions = [SQL.is_placeholder(cell), *(SQL.matches(cell, pattern) for pattern in patterns)]
        return [f"count({cell})", *map(SQL.count_if, conditions)]

    @property
    def family(self) -> Family:
        numbers = 0 if self.zero_padded else max(self.with_point, self.with_comma)  # 01234 is a code
        counts: dict[Family, int] = {"number": numbers, "boolean": self.truths, "date/time": self.dates}
        enough = max(1, _MOST * (self.filled - self.placeholders))
        return next((family for family, cells in counts.items() if cells >= enough), "text")

    @property
    def decimal_mark(self) -> str | None:
        if self.family != "number" or self.with_point == self.with_comma:
            return None
        return "." if self.with_point > self.with_comma else ","


def csv_table(connection: Any, file: Path, options: Options, progress: Callable[[str], None]) -> Table:
    run = partial(duck.fetch, connection, str(file))
    with TemporaryDirectory(prefix="qss-") as scratch:
        copy = Path(scratch, "rows.csv")
        header, notices = copy_rows(file, copy, options, progress)
        check_width(str(file), len(list(filter(None, header.names))))
        progress(f"Finding the types of {file}")
        cells = [f"c{at}" for at in range(len(header.names))]
        run(f"CREATE TABLE cells AS {_load(copy, cells)}")

    lists = ", ".join(f"[{', '.join(_Census.aggregates(cell))}]" for cell in cells)
    (counts,) = run(f"SELECT {lists} FROM cells")
    censuses = [_Census(*numbers) for numbers in counts]
    marks = {census.decimal_mark for census in censuses} - {None}
    columns, selected = [], ["*"]
    for cell, written, name, census in zip(cells, header.names, _unique(header.names), censuses):
        if not written and not census.filled:  # what a separator at the end of each line leaves
            continue
        mark = options.decimal_mark or census.decimal_mark or _usual_mark(census, marks, header.separator)
        if mark is None:
            raise CannotProfile(
                f"cannot read {file}: the numbers in column {name!r} could have decimals or thousands, as 1.234 and "
                "1,234 can; say which with --decimal-mark"
            )
        if census.with_unit > _MOST * census.filled and census.family == "text":
            notices.append(f"Column {name!r} has a unit beside each number, so it was measured as text.")
        selected.append(f"{_value(cell, census.family, mark)} AS {cell}_value")
        columns.append(_column(name, census.family, f"t.{cell}", f"t.{cell}_value"))
    return Table(str(file), f"(SELECT {', '.join(selected)} FROM cells)", columns, SQL, run, notices)


def _load(copy: Path, cells: list[str]) -> str:
    """Cells lose their padding, and spell accents and spaces in one way. An empty one is null."""
    cleaned = [
        f"nullif(nfc_normalize(trim(replace({one}, chr(160), ' '), ' ' || chr(9))), '') AS {one}" for one in cells
    ]
    types = ", ".join(f"{cell}: 'varchar'" for cell in cells)
    form = r"""header = false, delim = ',', quote = '"', escape = '"', new_line = '\r\n', parallel = false"""
    scan = f"read_csv({SQL.literal(str(copy))}, auto_detect = false, columns = {{{types}}}, {form})"
    return f"SELECT {', '.join(cleaned)} FROM {scan}"


def _unique(names: list[str]) -> list[str]:
    unique: dict[str, None] = {}
    for name in (name or "(no name)" for name in names):
        numbered = (f"{name} ({number})" for number in count(2))
        unique[next(one for one in chain([name], numbered) if one not in unique)] = None
    return list(unique)


def _usual_mark(census: _Census, marks: set[str | None], separator: str) -> str | None:
    """The decimal mark of a column whose own values do not show it, or None if it matters and nothing tells."""
    if census.family != "number" or not (census.points or census.commas):
        return "."
    if len(marks) == 1:
        return next(iter(marks))
    return "." if separator == "," or (separator != ";" and not census.commas) else None


def _value(cell: str, family: Family, mark: str) -> str:
    if family == "number":
        dropped = _GROUPING + _CURRENCIES + ")" + ",.".replace(mark, "")
        plain = f"translate({cell}, {SQL.literal(mark + _MINUS + '(' + dropped)}, '.--')"
        return f"CASE WHEN {SQL.matches(cell, _NUMBER[mark])} THEN TRY_CAST({plain} AS double) END"
    if family == "boolean":
        return f"CASE WHEN {SQL.matches(cell, _TRUTH)} THEN CAST(CAST({cell} AS boolean) AS tinyint) END"
    return f"CASE WHEN {SQL.matches(cell, DATE)} THEN {cell} END" if family == "date/time" else cell


def _column(name: str, family: Family, cell: str, value: str) -> Column:
    if family == "text":
        return Column(name, family, value)
    is_stray = f"{value} IS NULL AND NOT {SQL.is_placeholder(cell)}"
    if family != "number":
        return Column(name, family, value, is_stray=is_stray)
    # Long ids differ in digits that a double does not have.
    size = f"abs({value})"
    identity = f"CASE WHEN {size} < {EXACT_IN_A_FLOAT} THEN hash({value}) WHEN {size} > 0 THEN hash({cell}) END"
    return Column(name, family, value, number=value, identity=identity, is_stray=is_stray)
