"""A data contract, as far as it bears on datasets. Like a result, it names them and is matched later."""

import re
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, model_validator

from qss.model.sources.allowed import Allowed

UNIQUE_TOGETHER = "are unique together"
_NO_CHECK = "no check is known to test it"


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Term(_Stored):
    kind: Literal["min_trust", "freshness", "critical", "no_nulls", "unique", "other"]
    text: str
    limit: float = 0
    """The term's threshold: a trust score, or a number of seconds."""
    columns: tuple[str, ...] = ()
    """The spellings of the one column that it is about."""
    key: tuple[tuple[str, ...], ...] = ()
    """The spellings of each column, if several are unique together."""
    checks: tuple[str, ...] = ()
    """The names of the checks that decide whether the term is kept."""
    obstacle: str = _NO_CHECK
    """The reason to show if the term cannot be judged."""
    allowed: Allowed | None = None
    """The list or the range that it holds its column to."""

    @model_validator(mode="before")
    @classmethod
    def _with_key(cls, data: Any) -> Any:
        """Release 0.1.0 stored a key of several columns only as text."""
        if not isinstance(data, dict) or "key" in data or data.get("kind") != "other" or data.get("checks"):
            return data
        names, ending, rest = data["text"].rpartition(f" {UNIQUE_TOGETHER}")
        if not ending or rest or data.get("obstacle") != _NO_CHECK:
            return data
        return data | {"kind": "unique", "key": [[name] for name in names.split(", ")]}


class Subject(_Stored):
    """One table that a contract covers."""

    names: tuple[str, ...]
    """The table's possible names. There are several if the contract does not say which server is production."""
    terms: tuple[Term, ...]
    columns: tuple[tuple[str, ...], ...] | None = None
    """The spellings of each column that it lists. None if it was stored before they were kept."""


class Contract(_Stored):
    id: str
    version: str | None
    retired: bool
    draft: bool
    domain: str | None
    owners: tuple[str, ...]
    subjects: tuple[Subject, ...]

    @property
    def rank(self) -> tuple[bool, list[int]]:
        """The sort key that picks between two contracts with one id: agreed beats draft, then the higher version."""
        return not self.draft, [int(number) for number in re.findall(r"\d+", (self.version or "").partition("-")[0])]
