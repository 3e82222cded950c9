"""How a dataset is defined, by the SQL that builds it and by its schema, and when that changed."""

from collections.abc import Mapping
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
