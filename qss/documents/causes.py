"""Where a fault began, asked for and answered."""

from pydantic import Field

from qss.documents.answers import Document
from qss.documents.requests import Request
from qss.model.causes import Certainty
from qss.model.fields import Id, Name


class WhyQuery(Request):
    id: Id
    column: Name | None = Field(default=None, description="Ask about this column alone, whether or not a check fails.")


class Cause(Document):
    dataset: str
    domain: str
    owners: list[str]
    columns: list[str] = Field(description="Empty if it is the table as a whole, or the columns are not known.")
    certainty: Certainty = Field(description="`possible` when the evidence is thin.")
    evidence: list[str] = Field(description="In plain words.")


class Why(Document):
    dataset: str
    symptoms: list[str] = Field(description="The failed checks and anomalies that were traced.")
    causes: list[Cause] = Field(description="The likeliest first.")
    suspects: list[str] = Field(description="What else is built from a suspected cause; at most 10,000.")
    suspect_count: int
    notices: list[str] = []
