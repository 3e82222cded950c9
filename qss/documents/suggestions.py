"""The checks that a dataset should have, asked for and answered."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from qss.documents.answers import Document
from qss.documents.requests import Request
from qss.model.fields import AnyCase, Id, Name
from qss.model.sources.allowed import Allowed

Tool = Literal["gx", "dbt"]
BatchSize = Literal["table", "day"]
Origin = Literal["contract", "consumer", "profiles"]
Kind = Literal[
    "columns",
    "rows",
    "not_null",
    "mostly_not_null",
    "unique",
    "not_negative",
    "positive",
    "median",
    "upper_case",
    "lower_case",
    "no_placeholders",
    "in_list",
    "in_range",
]


class SuggestionQuery(Request):
    id: Id
    format: Annotated[Tool, AnyCase] = "gx"
    column: Name | None = Field(default=None, description="Only the checks on this column.")
    batch: Annotated[BatchSize, AnyCase] = Field(
        default="table", description="What the checks will run on. With `day` they need not hold on the whole table."
    )
    tool_version: Annotated[Name, StringConstraints(pattern=r"^[0-9]{1,4}(\.[0-9]{1,4}){1,2}$")] | None = Field(
        default=None, description="The release of GX or dbt to write for, such as `0.18`. By default, the newest."
    )


class Suggestion(Document):
    kind: Kind
    columns: list[str]
    low: float | None = Field(description="The least count of rows, median, or share of values that are not null.")
    high: float | None
    allowed: Allowed | None = Field(description="The list or the range, as a contract or a consumer's test has it.")
    name: str | None = Field(description="The name by which a contract knows the check.")
    text: str = Field(description="What it checks, in words.")
    origins: list[Origin]
    reason: str


class DbtEntry(Document):
    """Where a dataset's tests belong in its project's properties."""

    section: Literal["models", "seeds", "snapshots", "sources"]
    name: str
    source: str | None = None
    version: str | None = None
    exists: bool = Field(default=False, description="Whether the project is known to have this entry already.")


class Suggestions(Document):
    dataset: str
    suggestions: list[Suggestion]
    remarks: list[str] = Field(description="What was left out, and why.")
    file: str = Field(description="The suggestions as a GX suite's JSON, or as dbt's YAML.")
    dbt_entry: DbtEntry | None = None
    placement: str | None = Field(default=None, description="How the file gets on with an entry that the project has.")
