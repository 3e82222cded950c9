"""Where checks are missing, asked for and answered."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from qss.documents.answers import Document, Page
from qss.documents.requests import Paged
from qss.model.fields import Name
from qss.model.records import CheckStatus

IdleReason = Literal["not_of_values", "weightless", "skipped", "no_rows", "stale"]
Lowering = Literal["checked_above", "suggested_above", "same_table"]


class CoverageQuery(Paged):
    domain: Name | None = Field(default=None, description="Only its datasets. Their faults are followed everywhere.")


class MissingCheck(Document):
    dataset: str
    domain: str
    column: str | None = Field(description="Null if none of the dataset's columns is known.")
    confirmed: bool = Field(description="False if a reader's SQL may take the column from another of its inputs.")
    protects: float = Field(
        description="What it is ranked by: the datasets that it `reaches`, with each important one counted as ten, "
        "and as a tenth if an earlier item or a check further up protects it in part."
    )
    reaches: int = Field(description="The datasets that a fault there gets into before a check, its own among them.")
    important: int = Field(description="How many of those are exposures or critical.")
    lowered: Lowering | None = Field(description="Why some or all of them count only a tenth, if they do.")
    by_table: bool = Field(description="Some of them are reached only over an edge that has no column map.")
    examples: list[str] = Field(description="A few of the other datasets that it reaches, important ones first.")
    idle_checks: list[IdleReason] = Field(description="Why the checks that it has protect nothing, if it has any.")


class UnownedDataset(Document):
    dataset: str
    domain: str
    weight: int = Field(description="Of itself and all that is downstream, with the important ones counted ten times.")


class NeverPassed(Document):
    dataset: str
    domain: str
    suite: str
    check: str
    columns: list[str]
    status: CheckStatus
    time: datetime = Field(description="Of its last result.")


class Coverage(Page[MissingCheck]):
    """`offset` and `limit` apply to each of its three lists."""

    unowned: list[UnownedDataset]
    unowned_total: int
    never_passed: list[NeverPassed]
    never_passed_total: int
    columns_unknown: int = Field(description="The datasets that may have columns which nobody has named.")
    column_coverage: dict[str, float] = Field(description="By domain, as in `GET /domains`, but always up to date.")
