"""The part of an upstream dataset that bears on a symptom, by the column maps on the way."""

from collections.abc import Mapping, Sequence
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

    def merged(self, other: "Part") -> "Part":
        return Part(self.values | other.values, self.keys | other.keys)


def parts_read(part: Part, inputs: Sequence[Input], copied: Mapping[int, set[str]]) -> dict[int, Part]:
    """What a part is made from, in each input of its dataset. `copied` are the columns known to be copied into it."""
    # A map says of a filter or join column only that it feeds everything. It is often selected under its name too.
    values = {
        one.dataset: _feeding(one, part.values) | (_feeding(one, {WHOLE}, only_keys=True) & part.values)
        for one in inputs
    }
    is_fed = any(values.values())
    parts = {}
    for one in inputs:
        is_unknown = not one.is_narrow and not (one.feeds and is_fed and WHOLE not in part.values)
        unknown = part.values | {WHOLE} if part.values and is_unknown else frozenset()
        keys = _feeding(one, {WHOLE}, only_keys=True) | _feeding(one, part.keys) if one.is_narrow else {WHOLE}
        parts[one.dataset] = Part(unknown.union(values[one.dataset], copied.get(one.dataset, ())), frozenset(keys))
    return parts


def _feeding(one: Input, columns: frozenset[str] | set[str], only_keys: bool = False) -> set[str]:
    feeds_any = WHOLE in columns and not only_keys
    return {read for read, fed in one.feeds if feeds_any or fed in columns}
