"""A limit on how many datasets the names of one write may fit loosely, since matching takes time for each pair."""

from collections.abc import Iterable, Sequence

from qss.catalog.names import Matcher
from qss.model.errors import TooLarge
from qss.model.records import Dataset

MAX_LOOSE_FITS = 20_000
"""Not counting two for each name."""


class LooseFitBudget:
    def __init__(self) -> None:
        self._spent = 0

    def spend(self, name: str, fits: int) -> None:
        self._spent += max(fits - 2, 0)
        if self._spent > MAX_LOOSE_FITS:
            raise TooLarge(f"names such as {name} fit over {MAX_LOOSE_FITS:,} datasets in all; use whole ids")


def require_few_loose_fits(records: Sequence[Dataset], result_names: Iterable[str]) -> None:
    described, budget = [name for one in records if not one.is_reference for name in _names(one)], LooseFitBudget()
    strays = set(result_names).difference(described)
    references = {name for one in records if one.is_reference for name in _names(one)}.difference(described)
    for names, targets in (strays, described), (references, [*described, *strays]):
        matcher = Matcher(((name, at) for at, name in enumerate(targets)), ())
        for name in sorted(names):
            budget.spend(name, sum(map(len, matcher.loose_fits(name))))


def _names(record: Dataset) -> tuple[str, ...]:
    return record.name, *record.other_names, *record.local_names
