"""A data contract, as far as it bears on datasets. Like a result, it names them and is matched later."""

import re
from typing import Literal

from pydantic import BaseModel, ConfigDict


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Term(_Stored):
    kind: Literal["min_trust", "freshness", "critical", "no_nulls", "unique", "other"]
    text: str
    limit: float = 0
    """A score, or seconds."""
    columns: tuple[str, ...] = ()
    """The spellings of the one column that it is about."""
    checks: tuple[str, ...] = ()
    """A check of one of these names decides it."""
    obstacle: str = "no check is known to test it"
    """Why it may not be possible to judge."""


class Subject(_Stored):
    """One table that a contract covers."""

    names: tuple[str, ...]
    """Several if the contract does not say which of its servers is production."""
    terms: tuple[Term, ...]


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
        """Of two with one id, the higher stands: an agreed one over a draft, then by version."""
        return not self.draft, [int(number) for number in re.findall(r"\d+", (self.version or "").partition("-")[0])]
