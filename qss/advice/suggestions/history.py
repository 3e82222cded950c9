"""A dataset's profiles as evidence for checks, with the anomalies set aside."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from qss.advice.suggestions.rules import Rule
from qss.catalog.names import folded
from qss.documents.suggestions import BatchSize
from qss.model.profiles import BY, WHOLE_TABLE, ColumnMetric, Outlier, Profile, is_measured
from qss.model.words import count
from qss.monitors.series import Batch

IsAnomaly = Callable[[Profile, Outlier], bool]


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
        if len(rule.columns) > 1 or self.contradiction(rule):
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
