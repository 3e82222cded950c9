"""The checks that a dataset's profiles prove to have held, with room around each bound."""

import math
from collections.abc import Iterator
from statistics import median

from qss.advice.suggestions.history import History, Series
from qss.advice.suggestions.rules import Advice, Proposal, Rule
from qss.documents.suggestions import Kind
from qss.model.profiles import BY, ColumnMetric, is_measured
from qss.model.words import count

FEWEST_BATCHES = 7
FEWEST_FOR_BOUNDS = 14
FEWEST_ROWS = 1_000
"""A whole table of this size is a history in itself."""

_ROOM_FOR_ROWS = 1.5
_ROOM_FOR_MEDIAN = 3
_ROOM_FOR_NULLS = 3
_MOST_NULLS = 0.5
_FEWEST_VALUES = 200
"""Fewer can be distinct, or free of zeros, by chance."""
_UUID_LENGTH = 36


def from_profiles(history: History) -> Advice:
    advice = Advice()
    for series in history.series:
        found = [*_of_table(history, series)]
        found += [one for name in series.columns for one in _Column(history, series, name).rules()]
        advice.proposals += [Proposal(rule, "profiles", reason) for rule, reason in found]
    advice.remarks = list(_remarks(history))
    return advice


def _of_table(history: History, series: Series) -> Iterator[tuple[Rule, str]]:
    rows = series.row_counts
    schemas = [one.schema for one in series.batches if one.schema]
    if is_measured(series.name) and _is_enough(series, rows):
        in_all = set(series.schema).intersection(*schemas)
        kept = tuple(name for name in series.schema if name in in_all)
        if kept:
            yield Rule("columns", kept), f"they were in all {series.described(len(schemas))}"
    if len(rows) >= FEWEST_FOR_BOUNDS and min(rows) > 0:
        # A table has at least the rows of one of its days, but no day says how many it may have.
        is_the_batch = series.is_whole_table or history.size == "day"
        high = _rounded(max(rows) * _ROOM_FOR_ROWS, up=True) if is_the_batch and not _drifts(rows) else None
        low = max(int(_rounded(min(rows) / _ROOM_FOR_ROWS, up=False)), 1)
        reason = f"{min(rows):,.0f} to {max(rows):,.0f} rows in {series.described(len(rows))}"
        yield Rule("rows", (), low, high and math.ceil(high)), reason


class _Column:
    def __init__(self, history: History, series: Series, name: str) -> None:
        self._history, self._series, self._name = history, series, name
        self._nulls, self._sizes = series.values(name, "null_share"), series.sizes(name, "null_share")
        self._values = sum(rows * (1 - share) for rows, share in zip(self._sizes, self._nulls, strict=True))
        self._where = series.described(len(self._nulls))

    def rules(self) -> Iterator[tuple[Rule, str]]:
        if not _is_enough(self._series, self._sizes):
            return
        yield from self._of_nulls()
        if self._values < _FEWEST_VALUES or not is_measured(self._series.name):
            return
        yield from self._of_duplicates()
        types = {one.schema.get(self._name) for one in self._series.batches if one.schema} - {"", None}
        if types == {"number"}:
            yield from self._of_numbers()
        elif types == {"text"}:
            yield from self._of_text()

    def _of_nulls(self) -> Iterator[tuple[Rule, str]]:
        if not self._history.sees(self._series, self._name):
            return
        worst = max(self._history.values(self._name, "null_share"))
        # pandas and `dbt seed` read some of them in a CSV file as null.
        worst += (unsure := max(self._history.values(self._name, "placeholder_share"), default=0))
        if worst == 0:
            yield self._rule("not_null", "no nulls")
        elif len(self._nulls) >= FEWEST_FOR_BOUNDS and (allowed := worst * _ROOM_FOR_NULLS + 0.02) <= _MOST_NULLS:
            rule = Rule("mostly_not_null", (self._name,), math.floor((1 - allowed) * 100) / 100)
            yield rule, f"at most {worst * 100:.2g}% nulls{' or N/A' * bool(unsure)} in {self._where}"

    def _of_duplicates(self) -> Iterator[tuple[Rule, str]]:
        shares, day = self._series.values(self._name, "distinct_share"), self._series.day_column
        if self._history.confirms(Rule("unique", (self._name,))):
            if shares and (self._series.is_whole_table or self._history.size == "day"):
                yield self._rule("unique", "no duplicates")
        elif day and set(shares) == {1}:
            if day == self._name:  # equal times are on one day
                yield self._rule("unique", "no duplicates")
            else:
                yield Rule("unique", (self._name, day)), f"no duplicates within a day in {self._where}"

    def _of_numbers(self) -> Iterator[tuple[Rule, str]]:
        if not self._always("negative_share", 0):
            return
        if not self._always("zero_share", 0):
            yield self._rule("not_negative", "no negative values")
            return
        yield self._rule("positive", "no zeros or negative values")
        yield from self._of_median()

    def _of_median(self) -> Iterator[tuple[Rule, str]]:
        """A median lies within one standard deviation of the mean. Of logarithms, those are `spread` and `level`."""
        levels, spreads = (self._series.values(self._name, metric) for metric in ("level", "spread"))
        is_complete = len(levels) == len(spreads) == len(self._nulls) and 0 not in self._series.row_counts
        if not is_complete or len(levels) < FEWEST_FOR_BOUNDS or _drifts(levels):
            return
        # A column with one value in a batch, such as the month, moves with the calendar.
        if not all(0 < one < 5 for one in spreads) or not all(1e-100 < one < 1e100 for one in levels):
            return
        pairs = [(level, math.exp(spread)) for level, spread in zip(levels, spreads, strict=True)]
        low, high = min(level / factor for level, factor in pairs), max(level * factor for level, factor in pairs)
        bounds = _rounded(low / _ROOM_FOR_MEDIAN, up=False), _rounded(high * _ROOM_FOR_MEDIAN, up=True)
        yield (
            Rule("median", (self._name,), *bounds),
            f"level and spread put it from {low:.3g} to {high:.3g} in {self._where}",
        )

    def _of_text(self) -> Iterator[tuple[Rule, str]]:
        if self._always("length", _UUID_LENGTH):  # a database may refuse to compare a UUID with text
            return
        if self._always("upper_share", 1):
            yield self._rule("upper_case", "only upper case")
        elif self._always("lower_share", 1):
            yield self._rule("lower_case", "only lower case")
        if self._always("placeholder_share", 0):
            yield self._rule("no_placeholders", "no blank, N/A or the like")

    def _always(self, metric: ColumnMetric, value: float) -> bool:
        return set(self._history.values(self._name, metric)) == {value}

    def _rule(self, kind: Kind, seen: str) -> tuple[Rule, str]:
        return Rule(kind, (self._name,)), f"{seen} in {self._where}"


def _is_enough(series: Series, rows: list[float]) -> bool:
    return sum(map(bool, rows)) >= FEWEST_BATCHES or (series.is_whole_table and max(rows, default=0) >= FEWEST_ROWS)


def _drifts(values: list[float]) -> bool:
    """Whether it grows or shrinks so steadily that a fixed bound would not last."""
    half = len(values) // 2
    before, after = sorted([median(values[:half]), median(values[half:])])
    return after > before * 1.2 or (values[0] < values[-1] and values == sorted(values))


def _rounded(number: float, up: bool) -> float:
    """Outwards, to two significant digits."""
    unit = 10.0 ** (math.floor(math.log10(number)) - 1)
    return float(f"{(math.ceil if up else math.floor)(number / unit) * unit:.3g}")


def _remarks(history: History) -> Iterator[str]:
    if not history.series:
        how = "`qss profile --by COLUMN`" if history.size == "day" else "`qss profile`"
        yield f"It has no profiles{' by day' * (history.size == 'day')} to make checks from. Run {how}."
        return
    main = history.series[0]
    longest = max(history.series, key=lambda one: len(one.row_counts))
    so_far = f"It has {longest.described(len(longest.row_counts))} with no anomaly"
    more = "Run `qss profile` after each load, or once with `--by COLUMN`."
    if not any(_is_enough(one, one.row_counts) for one in history.series):
        yield f"{so_far}. Checks take {FEWEST_BATCHES}, or a whole table of {FEWEST_ROWS:,} rows. {more}"
        return
    if len(longest.row_counts) < FEWEST_FOR_BOUNDS:
        yield f"{so_far}. Bounds on rows, nulls and medians take {FEWEST_FOR_BOUNDS}. {more}"
    if not is_measured(main.name):
        yield f"Its only profiles came with its runs ({main.name}), so the checks are for such batches. {more}"
    elif main.name.startswith(BY) and history.size == "table":
        yield (
            "Its profiles are of days, which prove no uniqueness across days, and leave out rows with no date. "
            "Profile it without --by too; or, for a GX suite that runs on one day's rows, give --batch day."
        )
    if times := [time for series in history.series for time in series.set_aside]:
        yield (
            f"Anomalies in {count(len(times), 'profile')} were left aside, the newest of {max(times):%Y-%m-%d}. "
            "A check may fail while those rows are there; see `qss anomalies --all`."
        )
