"""A dataset's profiles as evidence for checks, with the anomalies set aside."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import chain
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from qss.advice.suggestions.rules import Rule
from qss.catalog.names import folded
from qss.documents.suggestions import BatchSize
from qss.model.profiles import BY, WHOLE_TABLE, ColumnMetric, Outlier, Profile, is_measured
from qss.model.sources.allowed import Allowed, Number
from qss.model.words import count
from qss.monitors.series import Batch

IsAnomaly = Callable[[Profile, Outlier], bool]

_PYTHON_TYPES: dict[str, Any] = {"number": tuple[Number, ...], "boolean": tuple[bool, ...], "text": tuple[str, ...]}
_LAX = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


@dataclass
class Series:
    name: str
    batches: list[Profile] = field(default_factory=list)
    """Oldest first, without the batches and the columns that had an anomaly."""
    set_aside: list[datetime] = field(default_factory=list)
    """The times of the batches that had one."""
    _by_column: dict[str, list[Mapping[ColumnMetric, float]]] = field(default_factory=dict, init=False, repr=False)

    @property
    def is_whole_table(self) -> bool:
        return self.name == WHOLE_TABLE

    @property
    def day_column(self) -> str | None:
        """The column whose days are its batches, unless they are also cut by partition."""
        return next((name for name in self.schema if BY + name.casefold() == self.name), None)

    @property
    def schema(self) -> dict[str, str]:
        return next((one.schema for one in reversed(self.batches) if one.schema), {})

    @property
    def columns(self) -> list[str]:
        """Those of the newest batch. A source that gives no schema names only the ones that it measured."""
        return list(self.schema) or next((list(one.columns) for one in reversed(self.batches) if one.columns), [])

    @property
    def row_counts(self) -> list[float]:
        return [one.table["rows"] for one in self.batches if "rows" in one.table]

    def values(self, column: str, metric: ColumnMetric) -> list[float]:
        return [one[metric] for one in self._metrics_of(column) if metric in one]

    def sizes(self, column: str, metric: ColumnMetric) -> list[float]:
        """The rows of the batch that each of `values` is from."""
        return [rows for rows, one in zip(self._sizes, self._metrics_of(column), strict=True) if metric in one]

    def times(self, column: str, metric: ColumnMetric, is_wanted: Callable[[float], bool]) -> list[datetime]:
        """Of the batches that have such a value."""
        pairs = zip(self.batches, self._metrics_of(column), strict=True)
        return [batch.time for batch, one in pairs if metric in one and is_wanted(one[metric])]

    def _metrics_of(self, column: str) -> list[Mapping[ColumnMetric, float]]:
        """In each batch. It is kept, since every rule reads it."""
        if column not in self._by_column:
            self._by_column[column] = [one.columns.get(column, {}) for one in self.batches]
        return self._by_column[column]

    @cached_property
    def _sizes(self) -> list[float]:
        return [one.table.get("rows", 0) for one in self.batches]

    def times_with_more_values(self, column: str, most: int) -> Iterator[datetime]:
        """Of the batches in which a column had more distinct values than that."""
        for batch, rows, metrics in zip(self.batches, self._sizes, self._metrics_of(column), strict=True):
            if round(rows * (1 - metrics.get("null_share", 0)) * metrics.get("distinct_share", 0)) > most:
                yield batch.time

    def described(self, batches: int) -> str:
        return f"{count(batches, 'profile')} ({self.name})"


class History:
    def __init__(self, batches: Iterable[Batch], is_anomaly: IsAnomaly, size: BatchSize) -> None:
        by_name: dict[str, Series] = {}
        for batch in sorted(batches, key=lambda one: one.profile.time):
            series = by_name.setdefault(batch.profile.series, Series(batch.profile.series))
            _add(series, batch, is_anomaly)
        self.size = size
        self._every = list(by_name.values())
        self.series = _usable(self._every, size)
        """Those that checks are made from, the one that says most about the batch first."""
        self._spellings = [{folded(name): name for name in one.columns} for one in self._every]

    @property
    def columns(self) -> dict[str, str]:
        """By folded name, as the data itself spells them. Empty if no batch has listed them all."""
        described = (one for one in self._every if one.schema)
        newest = max(described, key=lambda one: (is_measured(one.name), one.batches[-1].received_at), default=None)
        return {folded(name): name for name in newest.schema} if newest else {}

    def values(self, column: str, metric: ColumnMetric) -> list[float]:
        """From every series, since any of them can contradict a check."""
        return [*chain.from_iterable(series.values(name, metric) for series, name in self._with(column))]

    def _times(
        self, column: str, metric: ColumnMetric, is_wanted: Callable[[float], bool] = lambda value: value > 0
    ) -> list[datetime]:
        return [time for series, name in self._with(column) for time in series.times(name, metric, is_wanted)]

    def contradiction(self, rule: Rule) -> str | None:
        """Why a batch with no anomaly would have failed a rule that a contract or a consumer asks for."""
        if rule.allowed:
            return self._outside(rule.columns[0], rule.allowed)
        if rule.kind == "not_null":
            times = self._times(rule.columns[0], "null_share")
            return f"it had nulls on {max(times):%Y-%m-%d}" if times else None
        if len(rule.columns) > 1:  # of a key of several columns, profiles show only when whole rows repeat
            times = [one.time for series in self._every for one in series.batches if one.table.get("duplicate_share")]
        else:
            counted = self._with_distinct_shares(rule.columns[0])
            times = [
                time for one, name in counted for time in one.times(name, "distinct_share", lambda share: share < 1)
            ]
        return f"it had duplicates on {max(times):%Y-%m-%d}" if times else None

    def confirms(self, rule: Rule) -> bool:
        """Whether a batch of the size that the check will see, however few there are, is known to pass it."""
        if len(rule.columns) > 1 or rule.allowed or self.contradiction(rule):
            return False
        if rule.kind == "not_null":
            return any(
                one.values(name, "null_share") for one, name in self._with(rule.columns[0]) if self.sees(one, name)
            )
        counted = self._with_distinct_shares(rule.columns[0])
        return any(
            one.values(name, "distinct_share") for one, name in counted if one.is_whole_table or self.size == "day"
        )

    def sees(self, series: Series, column: str) -> bool:
        """Whether a series would show a column's nulls. Rows with no date are in none of the days."""
        return self.size == "day" or series.name != BY + column.casefold()

    def allowing(self, column: str, allowed: Allowed) -> Rule:
        """With a list's values in the column's type. SQL takes `'1'` for `1`, but GX on a frame does not."""
        if allowed.values and (wanted := _PYTHON_TYPES.get(self._type_of(column) or "")):
            with suppress(ValidationError):
                allowed = Allowed(values=TypeAdapter(wanted, config=_LAX).validate_python(allowed.values))
        return Rule("in_list" if allowed.values else "in_range", (column,), allowed=allowed)

    def _type_of(self, column: str) -> str | None:
        """As `qss profile` last saw it: `number`, `text` and so on."""
        types = (series.schema.get(name) for series, name in self._with(column) if is_measured(series.name))
        return next(filter(None, types), None)

    def _outside(self, column: str, allowed: Allowed) -> str | None:
        """A profile has no values, but its counts and signs can show that some were not allowed."""
        seen: dict[str, list[datetime]] = {}
        if allowed.values:
            seen["more values than that"] = [
                time
                for series, name in self._with(column)
                if is_measured(series.name)
                for time in series.times_with_more_values(name, len(allowed.values))
            ]
        elif self._type_of(column) not in (None, "number"):
            return "it is not a column of numbers"
        else:
            with_negatives = self._times(column, "negative_share")
            if not allowed.has_in_range(0):
                seen["zeros"] = self._times(column, "zero_share")
            if allowed.low is not None and allowed.low >= 0:
                seen["negative values"] = with_negatives
            if not with_negatives:  # then some value is as high as the level, and some as low
                low, high = (allowed.low or 0) * 0.99, math.inf if allowed.high is None else allowed.high * 1.01
                seen["values outside that"] = self._times(column, "level", lambda level: not low <= level <= high)
        return next((f"it had {what} on {max(times):%Y-%m-%d}" for what, times in seen.items() if times), None)

    def _with_distinct_shares(self, column: str) -> Iterator[tuple[Series, str]]:
        """Only `qss profile` is known to count exactly. Duplicates across days do not count against a day."""
        for series, name in self._with(column):
            if is_measured(series.name) and not (series.is_whole_table and self.size == "day"):
                yield series, name

    def _with(self, column: str) -> Iterator[tuple[Series, str]]:
        for series, spellings in zip(self._every, self._spellings, strict=True):
            if name := column if column in series.schema else spellings.get(folded(column)):
                yield series, name


def _add(series: Series, batch: Batch, is_anomaly: IsAnomaly) -> None:
    """An anomaly of the table sets its batch aside, and one of a column only that column."""
    profile = batch.profile
    found = [one for one in batch.standing if one.metric != "duration" and is_anomaly(profile, one)]
    if found:
        series.set_aside.append(profile.time)
    if not any(one.column is None or one.metric == "schema" for one in found):
        odd = {one.column for one in found}
        columns = {name: metrics for name, metrics in profile.columns.items() if name not in odd}
        times = profile.time, profile.received_at
        series.batches.append(Profile(profile.dataset, series.name, *times, profile.table, columns, profile.schema))


def _usable(every: list[Series], size: BatchSize) -> list[Series]:
    if size == "day":
        usable = [one for one in every if one.name.startswith(BY)]
    else:
        usable = [one for one in every if is_measured(one.name)] or [one for one in every if one.row_counts]
    return sorted(usable, key=lambda one: (not one.is_whole_table, -len(one.batches), one.name))
