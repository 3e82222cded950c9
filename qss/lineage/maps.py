"""The column maps of all edges, as numbers. An edge's label says where its own are."""

import threading
from collections.abc import Sequence

import numpy as np

from qss.model.arrays import LOW_HALF, Flags, Nodes, ranges
from qss.model.columns import WHOLE

ALL, UNREAD, ANY = range(3)
"""In place of a column: the whole dataset; the columns that no map names; and, of what is read, whichever column."""

_NEW_NAME = threading.Lock()


class Names(dict[str, int]):
    """Gives each name a number when it is first asked for."""

    def __init__(self, first: Sequence[str] = ()) -> None:
        super().__init__({name: number for number, name in enumerate(first)})
        self.spelled = list(first)

    def __missing__(self, name: str) -> int:
        with _NEW_NAME:
            if name not in self:
                self.spelled.append(name)
                self[name] = len(self.spelled) - 1
        return self[name]

    def __reduce__(self) -> tuple[type, tuple[list[str]]]:
        return Names, (self.spelled.copy(),)


class ColumnMaps:
    """Pairs of an input's column and one that it feeds. They are only added to, so an updated lineage shares them.

    A label is the position of an edge's first pair times 2**32, plus twice their number, plus 1 if the edge is
    narrow: every job on it has a complete map.
    """

    def __init__(self) -> None:
        self.names = Names([WHOLE, "", "?"])
        self._pairs, self._used, self._has_any = np.zeros((0, 2), dtype=np.int32), 0, False

    def __bool__(self) -> bool:
        return self._has_any

    def __getstate__(self) -> dict[str, object]:
        """Another thread may be adding to it, so the count is read before what it counts."""
        used = self._used
        return vars(self) | {"_used": used, "_pairs": self._pairs[:used]}

    @property
    def size_in_bytes(self) -> int:
        return self._pairs[: self._used].nbytes

    def add(self, read: list[str], fed: list[str]) -> Nodes:
        """The labels of narrow edges with these maps, as they are stored. No Python runs for each column."""
        self._has_any |= bool(read)
        numbered = (map(self.names.__getitem__, "".join(side).split(",")[:-1]) for side in (read, fed))
        pairs = np.column_stack([np.fromiter(side, dtype=np.int32) for side in numbered])
        counts = np.array([names.count(",") for names in read], dtype=np.intp)
        return np.asarray((self._append(pairs) + counts.cumsum() - counts) << 32 | counts << 1 | 1)

    def merged(self, labels: Nodes) -> int:
        """The label of an edge that several jobs report."""
        if len(mapped := labels[labels != 0]) <= 1:
            return int(mapped.sum()) & ~1
        pairs = self._pairs[ranges(labels >> 32, _counts(labels))]
        return self._append(pairs) << 32 | len(pairs) << 1 | int(is_narrow(labels).all())

    def pairs(self, labels: Nodes) -> tuple[Nodes, Nodes, Nodes]:
        """Of all these edges: for each pair its edge's position, the column that is read, and the one that is fed."""
        read, fed = self._pairs[ranges(labels >> 32, counts := _counts(labels))].astype(np.intp).T
        return np.arange(len(labels)).repeat(counts), read, fed

    def _append(self, pairs: np.ndarray) -> int:
        first, end = self._used, self._used + len(pairs)
        if end > len(self._pairs):
            room = np.zeros((end + end // 4, 2), dtype=np.int32)
            room[:first] = self._pairs[:first]
            self._pairs = room
        self._pairs[first:end], self._used = pairs, end
        return first


def is_narrow(labels: Nodes) -> Flags:
    return np.asarray(labels & 1 == 1)


def _counts(labels: Nodes) -> Nodes:
    return np.asarray((labels & LOW_HALF) >> 1)
