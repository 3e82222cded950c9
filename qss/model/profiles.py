"""Profiles, which are a few numbers about one batch, and the anomalies that monitors find in them."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

TableMetric = Literal["rows", "duplicate_share", "duration"]
ColumnMetric = Literal[
    "null_share",
    "distinct_share",
    "zero_share",
    "negative_share",
    "level",
    "spread",
    "length",
    "upper_share",
    "lower_share",
    "digit_share",
    "placeholder_share",
]
Metric = Literal[TableMetric, ColumnMetric, "schema", "lateness"]
"""docs/reference/profiling.md defines each. A share runs from 0 to 1."""

Sensitivity = Literal["low", "medium", "high"]


class Measure(NamedTuple):
    """What one monitor watches: a metric of the whole table, or of one column."""

    metric: Metric
    column: str | None = None


@dataclass(slots=True)
class Profile:
    """The numbers of one batch. It has only those that its source gave."""

    dataset: str
    series: str
    """Names the batches that it can be compared with, in words for users: `by day`, `rows written`."""
    time: datetime
    """Its batch's. A later profile with the same dataset, series and time replaces it."""
    received_at: datetime = field(compare=False)
    table: dict[TableMetric, float] = field(default_factory=dict)
    columns: dict[str, dict[ColumnMetric, float]] = field(default_factory=dict)
    schema: dict[str, str] | None = None
    """The type of every column, if all columns are known. An unknown type is empty."""
    is_arrival: bool = False
    """Whether its time is when data landed, so that the next batch can be late."""
    input_rows: float | None = field(default=None, compare=False)
    """The rows that its dataset's largest input had for it, as far as QSS knew when it came."""
    edited: frozenset[str] = field(default=frozenset(), compare=False)
    """Likewise, the columns whose SQL has changed since the batch before."""


class Band(NamedTuple):
    low: float
    high: float


class Outlier(NamedTuple):
    """A value outside what earlier batches let one expect. The policy decides whether it counts as an anomaly.

    The store keeps it as an array: add fields at the end.
    """

    metric: Metric
    column: str | None
    value: float
    bands: dict[Sensitivity, Band]
    """What was expected, at each sensitivity at which the value is outside it."""
    note: str
    """The batches that it was compared with, such as `Tuesdays`. For `schema` and `lateness`, what happened."""
    found_at: float | None = None
    """If it is a change of schema that an earlier batch showed: that batch's time, in epoch seconds."""

    @property
    def measure(self) -> Measure:
        return Measure(self.metric, self.column)


class Anomaly(NamedTuple):
    """An outlier that counts under its dataset's policy."""

    series: str
    time: datetime
    """Its batch's. For a batch that has not come, when it usually does."""
    metric: Metric
    column: str | None
    value: float
    low: float
    high: float
    message: str


WHOLE_TABLE = "whole table"
BY = "by "
NEW_DAYS = "new days "
"""Before the name of a `by` series, it names the series of when those days were first seen."""


def measured_series(by: str | None, partitions: str = "") -> str:
    """The series of the profiles that `qss profile` makes. It is cut short, since PostgreSQL has to index it."""
    batches = WHOLE_TABLE if by is None else BY + by.casefold()[:200]
    return f"{batches} for {partitions[:200]}" if partitions else batches


def is_measured(series: str) -> bool:
    """Whether somebody asked for its profiles. The others come free with builds and results."""
    return series.startswith((WHOLE_TABLE, BY))
