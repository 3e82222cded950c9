"""Small writes that wait for the store at the same moment go in one transaction."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


@dataclass(eq=False)
class _Place(Generic[Item, Outcome]):
    group: Hashable
    item: Item
    outcomes: list[Outcome] = field(default_factory=list)


class GroupCommit(Generic[Item, Outcome]):
    def __init__(self) -> None:
        self._waiting: list[_Place[Item, Outcome]] = []
        self._turn = threading.Lock()

    def join(self, group: Hashable, item: Item, work: Callable[[list[Item]], list[Outcome]]) -> Outcome:
        """Queue an item and return its outcome. One thread works for its whole group; if it raises, the next tries."""
        own: _Place[Item, Outcome] = _Place(group, item)
        self._waiting.append(own)
        with self._turn:
            try:
                if not own.outcomes:
                    places = [place for place in self._waiting.copy() if place.group == group and not place.outcomes]
                    for place, outcome in zip(places, work([place.item for place in places]), strict=True):
                        place.outcomes.append(outcome)
            finally:
                self._waiting.remove(own)
        return own.outcomes[0]
