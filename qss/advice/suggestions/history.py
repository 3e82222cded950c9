"""A dataset's profiles as evidence for checks, with the anomalies set aside."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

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


class Reading(NamedTuple):
    """One metric of one column in one batch."""

    value: float
    rows: float
    time: datetime


@dataclass
class Series:
    name: str
    batches: list[Profile] = field(default_factory=list)
    """Oldest first, without the batches and the columns that had an anomaly."""
    set_aside: list[datetime] = field(default_factory=list)
    """The times of the batches that had one."""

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

    def readings(self, column: str, metric: ColumnMetric) -> list[Reading]:
        return [
            Reading(value, one.table.get("rows", 0), one.time)
            for one in self.batches
            if (value := one.columns.get(column, {}).get(metric)) is not None
        ]

    def distinct_counts(self, column: str) -> Iterator[Reading]:
        for one in self.batches:
            metrics, rows = one.columns.get(column, {}), one.table.get("rows", 0)
            if "distinct_share" in metrics:
                values = rows * (1 - metrics.get("null_share", 0))
                yield Reading(round(values * metrics["distinct_share"]), rows, one.time)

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

    def readings(self, column: str, metric: ColumnMetric) -> list[Reading]:
        """From every series, since any of them can contradict a check."""
        return [reading for series, name in self._with(column) for reading in series.readings(name, metric)]

    def contradiction(self, rule: Rule) -> str | None:
        """Why a batch with no anomaly would have failed a rule that a contract or a consumer asks for."""
        if rule.allowed:
            return self._outside(rule.columns[0], rule.allowed)
        if rule.kind == "not_null":
            bad = [one for one in self.readings(rule.columns[0], "null_share") if one.value > 0]
            return f"it had nulls on {max(one.time for one in bad):%Y-%m-%d}" if bad else None
        if len(rule.columns) > 1:  # of a key of several columns, profiles show only when whole rows repeat
            times = [one.time for series in self._every for one in series.batches if one.table.get("duplicate_share")]
        else:
            times = [one.time for _, some in self._distinct_shares(rule.columns[0]) for one in some if one.value < 1]
        return f"it had duplicates on {max(times):%Y-%m-%d}" if times else None

    def confirms(self, rule: Rule) -> bool:
        """Whether a batch of the size that the check will see, however few there are, is known to pass it."""
        if len(rule.columns) > 1 or rule.allowed or self.contradiction(rule):
            return False
        if rule.kind == "not_null":
            return any(
                one.readings(name, "null_share") for one, name in self._with(rule.columns[0]) if self.sees(one, name)
            )
        shares = self._distinct_shares(rule.columns[0])
        return any(some and (series.is_whole_table or self.size == "day") for series, some in shares)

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
        seen: dict[str, list[Reading]] = {}
        if allowed.values:
            seen["more values than that"] = [
                one
                for series, name in self._with(column)
                for one in series.distinct_counts(name)
                if is_measured(series.name) and one.value > len(allowed.values)
            ]
        elif self._type_of(column) not in (None, "number"):
            return "it is not a column of numbers"
        else:
            negatives, zeros = (self.readings(column, metric) for metric in ("negative_share", "zero_share"))
            seen["zeros"] = [one for one in zeros if one.value and not allowed.has_in_range(0)]
            if allowed.low is not None and allowed.low >= 0:
                seen["negative values"] = [one for one in negatives if one.value]
            if not any(one.value for one in negatives):  # then some value is as high as the level, and some as low
                low, high = allowed.low or 0, math.inf if allowed.high is None else allowed.high
                levels = self.readings(column, "level")
                seen["values outside that"] = [one for one in levels if not low * 0.99 <= one.value <= high * 1.01]
        found = (f"it had {what} on {max(one.time for one in bad):%Y-%m-%d}" for what, bad in seen.items() if bad)
        return next(found, None)

    def _distinct_shares(self, column: str) -> Iterator[tuple[Series, list[Reading]]]:
        """Only `qss profile` is known to count exactly. Duplicates across days do not count against a day."""
        for series, name in self._with(column):
            if is_measured(series.name) and not (series.is_whole_table and self.size == "day"):
                yield series, series.readings(name, "distinct_share")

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
