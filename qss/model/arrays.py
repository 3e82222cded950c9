"""The arrays in which facts about a whole mesh are kept. Most have one element for each dataset."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray

Nodes = NDArray[np.intp]
"""Datasets' numbers, or other whole numbers by dataset."""
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

LOW_HALF = 2**32 - 1


def numbers(values: Iterable[int] = ()) -> Nodes:
    return np.fromiter(values, dtype=np.intp)


def ranges(firsts: Nodes, counts: Nodes) -> Nodes:
    """So many numbers from each first, end to end."""
    ends = counts.cumsum()
    return np.asarray((firsts - ends + counts).repeat(counts) + np.arange(ends[-1] if len(ends) else 0))


def distinct(values: Nodes) -> Nodes:
    """As np.unique, which since NumPy 2.3 hashes and is many times slower on large arrays of integers."""
    values, first = np.sort(values), np.ones(len(values), dtype=bool)
    first[1:] = values[1:] != values[:-1]
    return values.compress(first)


def located(values: Nodes, among: Nodes) -> tuple[Nodes, Flags]:
    """Where each value is in a sorted array, and whether it is there at all."""
    at = among.searchsorted(values)
    return at, among.take(at, mode="clip") == values if len(among) else np.zeros(len(values), dtype=bool)


def overwritten(array: NDArray[Any], size: int, blank: Any, at: Nodes, values: ArrayLike) -> NDArray[Any]:
    """The array, grown to a size, with new values in some places. It is copied only if that changes it."""
    if size == len(array) and array[at].tobytes() == np.full(len(at), values, dtype=array.dtype).tobytes():
        return array
    copy = np.concatenate([array, np.full(size - len(array), blank, dtype=array.dtype)])
    copy[at] = values
    return copy


def key_of(name: str) -> int:
    """A name as a key of an `Index`. Now and then two names share one."""
    return crc32(name.encode(errors="surrogatepass")) >> 1


@dataclass(frozen=True)
class Index:
    """From a whole number to several others, in one sorted array."""

    _pairs: Nodes = field(default_factory=numbers)

    def __getitem__(self, key: int) -> list[int]:
        first, end = self._pairs.searchsorted((key << 32, (key + 1) << 32))
        return [pair & LOW_HALF for pair in self._pairs[first:end].tolist()]

    def under(self, keys: Nodes) -> Nodes:
        """The values of all these keys, each once."""
        return distinct(self.items(keys)[1])

    def items(self, keys: Nodes) -> tuple[Nodes, Nodes]:
        """Each value of these keys, after its key."""
        pairs = self._pairs[self._positions(keys)]
        return pairs >> 32, pairs & LOW_HALF

    def only(self, keys: Nodes) -> tuple[Nodes, Flags]:
        """A value of each key, and whether it is the only one."""
        order, firsts = np.argsort(keys), np.empty_like(keys)
        firsts[order] = self._pairs.searchsorted(keys[order] << 32)  # many times faster in order
        first, second = (self._pairs.take(firsts + step, mode="clip") for step in (0, 1))
        return first & LOW_HALF, (first >> 32 == keys) & ((second >> 32 != keys) | (second == first))

    def adding(self, keys: Nodes, values: Nodes) -> Self:
        at, is_known = located(pairs := distinct(keys << 32 | values), self._pairs)
        return self if is_known.all() else type(self)(np.insert(self._pairs, at[~is_known], pairs[~is_known]))

    def without(self, keys: Nodes) -> Self:
        return type(self)(np.delete(self._pairs, at)) if len(at := self._positions(keys)) else self

    def replacing(self, old: Mapping[int, Nodes], new: Mapping[int, Nodes]) -> Self:
        """With some values under other keys. Each mapping gives a value's keys."""
        before, after = (
            np.concatenate([numbers(), *(k << 32 | value for value, k in one.items())]) for one in (old, new)
        )
        at, is_known = located(np.setdiff1d(before, after), self._pairs)
        kept = type(self)(np.delete(self._pairs, at[is_known])) if is_known.any() else self
        return kept.adding(after >> 32, after & LOW_HALF)

    def _positions(self, keys: Nodes) -> Nodes:
        firsts = self._pairs.searchsorted(keys << 32)
        return ranges(firsts, self._pairs.searchsorted((keys + 1) << 32) - firsts)
