"""What a query's values are made from, as a graph whose leaves are tables' columns."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from qss.model.columns import WHOLE
from qss.sources.sql.budget import Budget, Unproven

Source = tuple[str, str]
"""A table and one of its columns."""

_NUMBERED = re.compile(r"(.+)_\d+")
"""Matches a numbered duplicate column: DuckDB renames a second `a` to `a_1`."""
_MAX_RENAMES = 8


class Value:
    """Something that a query computes. Its inputs can be added later, so a name may be used before it is defined."""

    __slots__ = ("inputs",)

    def __init__(self, inputs: Iterable["Value | Source"] = ()) -> None:
        self.inputs = list(inputs)


def trace(value: Value, budget: Budget, known: Iterable[Value | Source] = ()) -> set[Value | Source]:
    """All that a value is made from, directly or not, apart from what is `known`."""
    found, waiting = set[Value | Source](), [value]
    while waiting:
        inputs = waiting.pop().inputs
        budget.spend(len(inputs))
        for one in inputs:
            if one not in found and one not in known:
                found.add(one)
                if isinstance(one, Value):
                    waiting.append(one)
    return found


@dataclass(eq=False)
class Relation:
    """A table, or the result of a query."""

    columns: list[tuple[str, Value]] = field(default_factory=list)
    """Its columns, by name. One that the engine names by rules of its own is called WHOLE."""
    open: frozenset[str] = frozenset()
    """Tables whose columns it also has, whatever they are."""
    rows: Value = field(default_factory=Value)
    """What decides which rows it has."""
    order: Value = field(default_factory=Value)
    """What its rows were sorted or hashed by on the way, which may decide the order that they come in."""
    counted: bool = True
    """False if one of its `columns` may stand for several."""
    may_repeat: bool = False
    """One of the `open` tables' columns may share its name with another column."""

    @cached_property
    def _by_name(self) -> dict[str, list[Value]]:
        values = defaultdict(list)
        for name, value in self.columns:
            values[name].append(value)
        return dict(values)

    @cached_property
    def repeats(self) -> bool:
        """Whether two of its `columns` share a name."""
        return any(len(values) > 1 for name, values in self._by_name.items() if name != WHOLE)

    def named(self, name: str) -> Iterator[Value | Source]:
        """Every column that could have this name."""
        yield from self._by_name.get(WHOLE, ())
        for _ in range(_MAX_RENAMES):
            yield from self._by_name.get(name, ())
            yield from ((table, name) for table in self.open)
            if not ((self.may_repeat or self.repeats) and (numbered := _NUMBERED.fullmatch(name))):
                return
            name = numbered[1]
        raise Unproven("a name may have been numbered too many times")

    def values(self) -> list[Value]:
        if self.open:
            raise Unproven(f"the columns of {min(self.open)} are not known")
        return [value for _, value in self.columns]

    def by_position(self) -> list[Value]:
        if not self.counted:
            raise Unproven("the number of columns is not known")
        return self.values()

    def renamed(self, names: Sequence[str]) -> "Relation":
        if not names:
            return self
        if len(names) != len(self.by_position()):
            raise Unproven("only some columns are renamed")
        return replace(self, columns=list(zip(map(str.lower, names), self.values(), strict=True)))
