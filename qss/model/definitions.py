"""How a dataset is defined, by the SQL that builds it and by its schema, and when that changed."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

DefinitionKind = Literal["sql", "schema"]


class Copied(NamedTuple):
    """The input column whose values a column has, unchanged."""

    dataset: str
    """By the name that the job's source gave."""
    column: str
    keeps_rows: bool = False
    """Whether the job makes exactly one row of each of this input's, so that counts and uniqueness carry over."""


class DefinitionChange(NamedTuple):
    kind: DefinitionKind
    time: datetime
    """When the dataset was first built with it. For a schema that no build reported, when it was first seen."""
    columns: tuple[str, ...]
    """The keys of the columns whose values may differ because of it. WHOLE if the rows may, or that is not known."""
    description: str
    """In plain words, with no row's value: `the SQL of amount changed`, `code changed from VARCHAR to INTEGER`."""


class DefinitionHistory(NamedTuple):
    """What is known of one dataset's definition."""

    known_since: Mapping[DefinitionKind, datetime]
    """From when a change would have been seen. A kind that no source reports is absent."""
    changes: list[DefinitionChange]
    """Oldest first."""
    copies: Mapping[str, Copied]
    """By column key, as the dataset is built now. A column that is computed, or may be, is absent."""


class Definition(NamedTuple):
    """What one build shows of a dataset's SQL or schema. None is what its source does not say.

    SQL can hold data, so only digests of it are kept. The store keeps this as an array: add fields at the end.
    """

    digest: str | None = None
    """Of the SQL that ran, without its layout, comments, dates and run ids."""
    shape: str | None = None
    """Of the same, without any literal."""
    template: str | None = None
    """Of the code that dbt made the SQL from, with its macros."""
    hidden: str | None = None
    """Of the parts of that code which `digest` may not show: its dates, and its branches for incremental runs."""
    settings: str | None = None
    """Of the configuration that decides which rows are kept."""
    branches: bool = False
    """Whether the same template gives other SQL for a full build than for an increment."""
    replaces_rows: bool = True
    holds_query: bool = True
    """False if more than the query decides what the dataset holds, as a hook does. Its outline then proves nothing."""
    copies: Mapping[str, Copied] | None = None
    """The columns that its source says are copied. They count where there is no outline."""
    types: Mapping[str, str] | None = None
    """Of a schema: each column's type, by key. It is empty where the type is not known."""


class Statement(NamedTuple):
    """The SQL that a run reported, with all else that its outline is made from. It is not stored."""

    dataset: str
    digest: str
    sql: str
    dialect: str
    inputs: Mapping[str, Sequence[str]]
    """The names by which the SQL may know each input."""
    columns: Sequence[str]
    """The dataset's, in order, if they are known."""


class Outline(NamedTuple):
    """A parsed query, as digests: two queries give the same values in a column if its digest and `rows` are equal."""

    rows: str | None = None
    """Of all that decides which rows there are. None if the query could not be followed."""
    columns: Mapping[str, str] = {}
    copies: Mapping[str, Copied] = {}
    aliases: Sequence[str] = ()
    """The names that its column map reads only in case an input has such a column, like `o` in `o.amount`."""


class Version(NamedTuple):
    """A stretch of builds in which one job gave a dataset the same definition. One build is a stretch of no length."""

    dataset: str
    kind: DefinitionKind
    writer: str
    """The job, or the dbt project and target. Each has a history of its own, as several may write one table in turn."""
    first_at: datetime
    last_at: datetime
    definition: Definition


Outlines = dict[tuple[str, str], Outline]
"""By dataset and `Definition.digest`."""
