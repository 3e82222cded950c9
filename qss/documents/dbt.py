"""What dbt should skip, and what it should rebuild, asked for and answered."""

from typing import Literal

from pydantic import Field

from qss.documents.answers import Document, Reason
from qss.documents.requests import Request
from qss.model.fields import Id, Name


class ProjectQuery(Request):
    """With neither field, it is about every stored project."""

    source: Name | None = Field(default=None, description="Only the project that is stored under this name.")
    project: Name | None = Field(
        default=None, description="Only the project that has this name in dbt. It need not be stored yet."
    )


class HeldQuery(ProjectQuery):
    record: bool = Field(default=False, description="Record the holds, as the gate does. It takes longer.")


class HeldModel(Document):
    unique_id: str
    dataset: str
    selector: str = Field(description="It selects this model and no other, in `--select` or `--exclude`.")


class HeldModels(Document):
    projects: list[str] = Field(default=[], description="The stored projects that the answer is about.")
    models: list[HeldModel] = []
    reasons: list[Reason] = Field(default=[], description="Why the first few are held, once for each cause.")
    skipped_tests: list[str] = Field(
        default=[],
        description="Tests of tables that are not held. dbt leaves them out, since they read a held model too.",
    )
    any_critical: bool = Field(
        default=False, description="Some dataset is critical, so a new or edited model may be held as well."
    )


class RebuildQuery(ProjectQuery):
    incident: Id | None = Field(default=None, description="Its number, or its dataset. By default, all that are open.")


class DbtCommand(Document):
    project: str
    arguments: list[str] = Field(description="What follows `dbt`.")
    datasets: list[str]


Obstacle = Literal["failing", "keeps_rows", "other_job", "waiting", "warning", "unreported"]


class Uncleaned(Document):
    """A dataset that the commands leave as it is."""

    dataset: str
    domain: str
    owners: list[str]
    obstacle: Obstacle
    message: str


class RebuildCommands(Document):
    projects: list[str] = Field(description="The stored projects that the answer is about.")
    incident: int | None = Field(description="The number of the one that was asked about.")
    commands: list[DbtCommand] = Field(description="In order. Stop at one that fails.")
    uncleaned: list[Uncleaned] = Field(description="In the order of `obstacle`'s values.")
