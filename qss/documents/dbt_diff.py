"""What a change between two dbt manifests touches, asked for and answered.

The command compares the manifests, and asks the service only what it knows of the result. So no SQL travels, and the
request grows with the change and not with the project.
"""

from typing import Literal, Self

from pydantic import Field

from qss.documents.answers import Document
from qss.documents.requests import Request
from qss.model.fields import Id

ReaderKind = Literal["exposure", "contract", "table", "check", "model", "semantic model", "test"]
Outcome = Literal["breaks", "may_break", "not_judged", "no_break"]

READS_ALL = "an exposure does not say which columns it reads"
SEEMS_REMOVED = "the column only seems to be removed"
NO_MAP = "it has no column map"
MAY_BE_ANOTHERS = "another input may have the name"


class TableChange(Document):
    """A model, seed, snapshot or source that the change edits or reaches."""

    unique_id: str = Field(description="In the old manifest.")
    name: str
    table: Id | None = Field(default=None, description="What the old manifest builds. Null if it builds nothing.")
    edits: list[str] = Field(default=[], description="What changed in it. Empty if only its inputs did.")
    gone: bool = Field(default=False, description="Nothing builds this table any more, so it loses every column.")
    removed: list[str] = []
    certain: bool = Field(default=True, description="False if the columns in `removed` only seem to be.")
    renamed: dict[str, str] = Field(default={}, description="The new name of each removed column that has one.")
    added: list[str] = []
    changed: list[str] = Field(default=[], description="The columns whose values may differ; `*` for all.")
    kept: list[str] | None = Field(
        default=None, description="All the columns that it has now, if those that it had are not all known."
    )


class Reader(Document):
    """Something that reads a removed or a changed column after the change."""

    name: str
    kind: ReaderKind
    unique_id: str | None = Field(default=None, description="Null if only the store knows it.")
    owners: list[str] = []
    reads: str = Field(description="The `name` of a changed table, or of another reader.")
    columns: list[str] = Field(description="`*` for all.")
    effect: Literal["removed", "changed"]
    assumed: str | None = Field(default=None, description="Why it is only assumed to read them. Null if it is certain.")
    checksum: str | None = Field(
        default=None, description="Of an unchanged model with no known SQL. The store's map of that file may clear it."
    )


class WeakerTest(Document):
    """A test, a source's freshness or a model's contract that is gone or asks for less."""

    unique_id: str = Field(description="In the old manifest.")
    name: str
    on: list[str]
    removed: bool = False
    changes: list[str]
    failing: bool | None = Field(default=None, description="Whether it fails now. Null if the store does not know it.")


class NotJudged(Document):
    name: str
    reason: str


class _Comparison(Document):
    project: str
    tables: list[TableChange] = []
    new_tables: list[str] = []
    readers: list[Reader] = []
    tests: list[WeakerTest] = []
    not_judged: list[NotJudged] = Field(default=[], description="The changes that may remove a column unseen.")
    notices: list[str] = []


class DiffRequest(_Comparison, Request):
    """What the two manifests show."""


class ManifestDiff(_Comparison):
    """The same, with what the store knows."""

    outcome: Outcome = Field(
        description="`breaks`: a removed column is read. `may_break`: that is only assumed. "
        "`not_judged`: none is known to be, but a changed table's columns or readers cannot be told."
    )
    saw_other_teams: bool = Field(description="Whether there was a store that knows the project's tables.")

    @classmethod
    def of(cls, comparison: DiffRequest, saw_other_teams: bool) -> Self:
        broken = [reader for reader in comparison.readers if reader.effect == "removed"]
        outcome: Outcome = "not_judged" if comparison.not_judged else "no_break"
        if broken:
            outcome = "may_break" if all(reader.assumed for reader in broken) else "breaks"
        return cls(**dict(comparison), outcome=outcome, saw_other_teams=saw_other_teams)
