"""Every known column with a number, and the links along which a fault in it travels."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from qss.advice.coverage.facts import Checked, Columns
from qss.lineage.edges import Lineage
from qss.lineage.maps import is_narrow
from qss.model.arrays import LOW_HALF, Flags, Nodes, distinct, located, numbers, ranges
from qss.model.columns import WHOLE

_UNKNOWN = 0
"""The number of the name WHOLE. As a column, it stands for those of a dataset's columns that nobody has named."""


class ColumnLinks:
    """Columns are numbered by dataset, and then by name. In each matrix, a row is read and a column is built."""

    feeds: csr_array
    """From a column to those that are made from it."""
    filters: csr_array
    """From a column to the datasets that filter, join or group by it, and so are spoilt as a whole."""
    unmapped: csr_array
    """From a dataset to those that read it with no complete column map."""

    def __init__(self, lineage: Lineage, known: Sequence[Columns]) -> None:
        self.tables = tables = lineage.graph
        size, edges = tables.size, tables.inputs(np.arange(tables.size))
        mapped = list(lineage.maps.names.spelled)  # a copy, since a newer mesh may be adding to it
        self._names = [WHOLE, *sorted({*mapped, *chain.from_iterable({one.names for one in known})} - {WHOLE})]
        self._numbers = {name: number for number, name in enumerate(self._names)}

        edge, read, fed = lineage.maps.pairs(edges.labels)
        renumbered, narrow = numbers(map(self._numbers.__getitem__, mapped)), is_narrow(edges.labels)
        read, fed = edges.ends[edge] << 32 | renumbered[read], edges.starts[edge] << 32 | renumbered[fed]
        self.unmapped = _matrix(edges.ends[~narrow], edges.starts[~narrow], (size, size))
        self.has_unmapped_input: Flags = np.bincount(edges.starts[~narrow], minlength=size) > 0

        self._keys, self.is_confirmed = self._all_keys(known, read, fed)
        self.datasets: Nodes = self._keys >> 32
        """By column."""
        self.offsets: Nodes = self.datasets.searchsorted(np.arange(size + 1))
        """By dataset, its first column."""

        read, exists = located(read, self._keys)
        is_used = exists & narrow[edge]
        self.filters, self.feeds = self._between_columns(read[is_used], fed[is_used])

    def __len__(self) -> int:
        return len(self._keys)

    @property
    def is_unknown(self) -> Flags:
        return np.asarray(self._keys & LOW_HALF == _UNKNOWN)

    def name(self, column: int) -> str:
        return self._names[int(self._keys[column]) & LOW_HALF]

    def columns_of(self, datasets: Nodes) -> Nodes:
        return ranges(self.offsets[datasets], self.offsets[datasets + 1] - self.offsets[datasets])

    def strengths(self, checked: Sequence[Checked]) -> Nodes:
        """By column, the `Strength` of its strongest check."""
        pairs = [pair for one in checked for pair in one.strengths]
        nodes = np.arange(len(checked)).repeat([len(one.strengths) for one in checked])
        names = numbers(self._numbers.get(name, LOW_HALF) for name, _ in pairs)
        at, is_known = located(nodes << 32 | names, self._keys)
        strengths = np.zeros(len(self), dtype=np.intp)
        strengths[at[is_known]] = numbers(strength for _, strength in pairs)[is_known]
        return strengths

    def _between_columns(self, read: Nodes, fed: Nodes) -> tuple[csr_array, csr_array]:
        """`filters` and `feeds`, from the numbers of the columns that are read and the keys of those that are fed."""
        is_filter = fed & LOW_HALF == _UNKNOWN
        filters = _matrix(read[is_filter], fed[is_filter] >> 32, (len(self), self.tables.size))
        # A map says only that a filter feeds everything. A column of its name with no other input is taken for a copy.
        fed, is_known = located(np.where(is_filter, fed | self._keys[read] & LOW_HALF, fed), self._keys)
        is_fed = np.bincount(fed[~is_filter], minlength=len(self) + 1) > 0
        is_link = is_known & (read != fed) & ~(is_filter & is_fed[fed])
        return filters, _matrix(read[is_link], fed[is_link], (len(self), len(self)))

    def _all_keys(self, known: Sequence[Columns], read: Nodes, fed: Nodes) -> tuple[Nodes, Flags]:
        """Each column as its dataset and its name, and whether it surely exists.

        A map reads each name from every input that may have it. So what it reads counts only where there is no schema,
        and is sure only if no other input may have it.
        """
        nodes = np.arange(len(known))
        names = numbers(map(self._numbers.__getitem__, chain.from_iterable(one.names for one in known)))
        listed = nodes.repeat([len(one.names) for one in known]) << 32 | names
        has_schema = np.array([one.are_all and bool(one.names) for one in known], dtype=bool)
        aliases = numbers(
            node << 32 | self._numbers.get(name, _UNKNOWN) for node, one in enumerate(known) for name in one.aliases
        )
        in_reader = fed >> 32 << 32 | read & LOW_HALF
        is_guess = ~has_schema[read >> 32] & (read & LOW_HALF != _UNKNOWN) & ~np.isin(in_reader, aliases)
        is_ambiguous = _differ_within(in_reader, read)
        sure = distinct(np.concatenate([listed, fed[fed & LOW_HALF != _UNKNOWN], read[is_guess & ~is_ambiguous]]))
        keys = distinct(np.concatenate([sure, read[is_guess], nodes[~has_schema] << 32 | _UNKNOWN]))
        return keys, located(keys, sure)[1]


def linked(matrix: csr_array, rows: Nodes) -> Nodes:
    """All that these rows link to, once for each link. SciPy's own indexing takes many times as long for a few."""
    firsts = matrix.indptr[rows].astype(np.intp)
    return np.asarray(matrix.indices[ranges(firsts, matrix.indptr[rows + 1] - firsts)], dtype=np.intp)


def spread(starts: Nodes, step: Callable[[Nodes], Nodes], seen: Flags) -> Nodes:
    """The starts, and all that repeated steps lead to and that was not `seen`. What they lead to is marked there."""
    rings = [starts]
    while len(rings[-1]):
        found = step(rings[-1])
        rings.append(distinct(found[~seen[found]]))
        seen[rings[-1]] = True
    return np.concatenate(rings)


def _differ_within(groups: Nodes, values: Nodes) -> Flags:
    """For each value, whether its group also has another."""
    _, firsts, which = np.unique(groups, return_index=True, return_inverse=True)
    return np.isin(which, which[values != values[firsts][which]])


def _matrix(rows: Nodes, columns: Nodes, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows), dtype=bool), (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)
