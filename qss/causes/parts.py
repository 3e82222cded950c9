"""The part of an upstream dataset that bears on a symptom, by the column maps on the way."""

from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from qss.lineage.columns import Input
from qss.model.columns import WHOLE


class Part(NamedTuple):
    """Some columns of a dataset, by their keys. Its rows always bear on what is built from it."""

    values: frozenset[str] = frozenset()
    """Those whose values reach the symptom. Past an edge with no map it has WHOLE, and the names from before."""
    keys: frozenset[str] = frozenset()
    """Those that decide which rows do, in a join, filter or grouping. WHOLE if any may."""

    @property
    def named(self) -> frozenset[str]:
        return self.values - {WHOLE}

    def includes(self, columns: frozenset[str]) -> bool:
        """Whether it has any of these columns. None at all stands for the rows, and WHOLE for any."""
        every = self.values | self.keys
        return not columns or WHOLE in columns or WHOLE in every or not every.isdisjoint(columns)

    def within(self, columns: Set[str]) -> "Part":
        """It, less the values that a dataset with these columns cannot have. A map lists all that a name may mean."""
        return self._replace(values=self.values & {*columns, WHOLE}) if columns else self

    def merged(self, other: "Part") -> "Part":
        return Part(self.values | other.values, self.keys | other.keys)


def parts_read(part: Part, inputs: Sequence[Input], copied: Mapping[str, tuple[int, str]]) -> dict[int, Part]:
    """What a part is made from, in each input. `copied` gives the input and column of those known to be copies."""
    computed = part.values.difference(copied)
    # A map says of a filter or join column only that it feeds everything. It is often selected under its name too.
    values = {one.dataset: _feeding(one, computed) | (_keys(one) & computed) for one in inputs}
    is_fed = any(values.values())
    parts = {}
    for one in inputs:
        is_mapped = one.is_narrow or (one.feeds and is_fed and WHOLE not in computed)
        guessed = computed | {WHOLE} if computed and not is_mapped else frozenset()
        copies = (column for node, column in copied.values() if node == one.dataset)
        keys = _keys(one) | _feeding(one, part.keys) if one.is_narrow else {WHOLE}
        parts[one.dataset] = Part(guessed.union(values[one.dataset], copies), frozenset(keys))
    return parts


def _keys(one: Input) -> set[str]:
    return {read for read, fed in one.feeds if fed == WHOLE}


def _feeding(one: Input, columns: frozenset[str]) -> set[str]:
    return {read for read, fed in one.feeds if WHOLE in columns or fed in columns}
