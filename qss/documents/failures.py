"""What somebody needs in order to act on a failure: what was found and where, what is held, and what to run."""

from pydantic import BaseModel, ConfigDict, Field

from qss.model.words import count, listed


class _Document(BaseModel):
    model_config = ConfigDict(defer_build=True)


class FailureDetail(_Document):
    rows_failed: int | None = Field(description="For dbt, the rows that the test's query returned. Null if not known.")
    found: str | None = Field(description="What was counted, in words: `3 of 200 rows`, `2 duplicated values`.")
    message: str | None = Field(description="The tool's own, if it is of a kind that holds no row values.")
    see: str | None = Field(description="Where to read a message that was not kept.")
    file: str | None = Field(description="The test's, or for a failed build the model's, from its package's folder.")
    rerun: str | None = Field(description="The command that runs it again, or one that prints what must run.")


class FailedCheck(FailureDetail):
    dataset: str
    check: str
    suite: str
    errored: bool = Field(description="It could not run.")
    blocks: bool


class Held(_Document):
    """The jobs and dashboards that an incident reaches and that the gate would hold, whether or not they have asked."""

    total: int = 0
    is_complete: bool = Field(default=True, description="If not, more may be held than were counted.")
    by_domain: dict[str, int] = {}
    datasets: list[str] = Field(default=[], description="What those jobs build; at most 100.")


class NextStep(_Document):
    when: str
    command: str


def detail_lines(detail: FailureDetail) -> list[str]:
    """What follows a failed check's name and count."""
    unkept = detail.see and f"Its message may quote rows, so it is not kept: see {detail.see}"
    return list(filter(None, [detail.message, unkept, detail.file and f"In {detail.file}"]))


def held_words(held: Held, most: int = 5) -> str:
    domains = ", ".join(f"{domain} {number:,}" for domain, number in list(held.by_domain.items())[:most])
    domains += ", ..." * (len(held.by_domain) > most)
    jobs = "at least " * (not held.is_complete) + count(held.total, "job") + " or dashboard" + "s" * (held.total != 1)
    return f"{jobs} ({domains}): {listed(held.datasets[: most + 1], held.total, most)}"
