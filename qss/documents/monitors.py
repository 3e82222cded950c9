"""Profiles as they are sent, and what the service says of monitors and anomalies."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from qss.documents.answers import AnomalyView, Document, MonitorState
from qss.documents.requests import Paged, Request
from qss.documents.stewardship import Decide
from qss.model.fields import AnyCase, Id, Name, Time
from qss.model.limits import MAX_BATCH, MAX_NAME, MAX_PROFILED_COLUMNS, MAX_PROFILED_VALUES
from qss.model.profiles import ColumnMetric, Metric, Sensitivity

BatchState = Literal["learning", "normal", "open", "past", "accepted", "ignored"]

_Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_Text = Annotated[str, StringConstraints(max_length=MAX_NAME, pattern=r"^[^\x00]*$")]


class SentColumn(Request):
    name: _Text
    type: _Text = ""
    metrics: dict[ColumnMetric, _Amount] = {}


class SentBatch(Request):
    time: Time | None = Field(default=None, description="The start of its day, if it is a day's rows. By default, now.")
    rows: int = Field(ge=0, le=10**15)
    duplicate_share: _Amount | None = None
    columns: list[SentColumn] = Field(default=[], max_length=MAX_PROFILED_COLUMNS, description="All that it has.")


class SentProfiles(Request):
    dataset: Name
    by: _Text | None = Field(default=None, description="The column whose days are the batches.")
    batches: list[SentBatch] = Field(min_length=1, max_length=MAX_BATCH)

    @field_validator("batches", mode="before")
    @classmethod
    def _are_not_too_many(cls, batches: Any) -> Any:
        """Counted before they are read, which takes far longer."""
        values = 0
        for column in (column for batch in _listed(batches) for column in _listed(_part(batch, "columns"))):
            values += 1 + len(metrics if isinstance(metrics := _part(column, "metrics"), dict) else ())
            if values > MAX_PROFILED_VALUES:
                raise ValueError(f"they have over {MAX_PROFILED_VALUES:,} columns and metrics; send fewer at a time")
        return batches

    @model_validator(mode="after")
    def _are_of_one_table(self) -> Self:
        if len({column.name for batch in self.batches for column in batch.columns}) > MAX_PROFILED_COLUMNS:
            raise ValueError(f"the batches have over {MAX_PROFILED_COLUMNS:,} different columns between them")
        return self


def _part(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


class ProfileReport(Document):
    dataset: str
    batches: int = Field(description="How many were new, or have changed.")
    unchanged: int
    state: MonitorState = Field(description="Of the newest batch.")
    anomalies: list[AnomalyView] = Field(description="In the batches that were judged, newest first; at most 100.")
    notices: list[str] = []


class AnomalyQuery(Paged):
    dataset: Id | None = None
    domain: Name | None = None
    past: bool = Field(default=False, description="Include those that are no longer open.")


class MonitorQuery(Request):
    """What is left out is chosen: the measure of an open anomaly that fits, or else the first."""

    id: Id
    series: Name | None = Field(default=None, description="Such as `whole table`.")
    metric: Annotated[Metric, AnyCase] | None = None
    column: Name | None = None
    limit: int = Field(default=30, ge=1, le=200, description="How many of the newest batches.")


class MeasuredBatch(Document):
    time: datetime
    value: float
    low: float | None = Field(description="Of the band that it was judged by. Null if there was none.")
    high: float | None = Field(description="Also null if the band has no upper end.")
    state: BatchState = Field(
        description="`open`, `past` and `accepted` are an anomaly's. `ignored` is outside its band, but the policy "
        "does not let it count."
    )
    message: str | None = Field(description="Its anomaly's.")


class MonitorHistory(Document):
    dataset: str
    domain: str
    series: str
    metric: Metric | None = Field(description="Null if the series has no numbers.")
    column: str | None
    sensitivity: Sensitivity = Field(description="That of today's policy, for which all bands are given.")
    enabled: bool = Field(description="False if the policy has switched this measure's monitor off.")
    batches: list[MeasuredBatch] = Field(description="Those that have this measure, oldest first.")
    all_series: list[str]
    columns: list[str] = Field(description="Those that are measured in this series.")
    metrics: list[Metric] = Field(description="Those of `column`, or without one of the table.")
    table_metrics: list[Metric]
    anomalies: list[AnomalyView] = Field(description="All that are open on the dataset, of any series.")
    evidence: str = Field(description="A digest of the dataset's failures and anomalies, for an acceptance's `seen`.")


class AcceptRequest(Decide):
    metric: Annotated[Metric, AnyCase] | None = Field(default=None, description="All that are open by default.")
    column: Name | None = None
