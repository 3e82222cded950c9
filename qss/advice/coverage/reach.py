"""What a fault in a column reaches before a check stops it: exactly for one column, and as a bound for all."""

from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from qss.advice.coverage.facts import IMPORTANT
from qss.advice.coverage.links import ColumnLinks, linked, spread
from qss.lineage.graph import Graph
from qss.model.arrays import Flags, Nodes, distinct, located, numbers

_ROUNDS = 12
"""Each tightens the bounds by one hop. Fewer would make the ranking slower, and no different."""
_BITS_AT_ONCE = 8_192


class Reach(NamedTuple):
    datasets: Nodes
    """The column's own among them."""
    assumed: Nodes
    """Those of them that it reaches only if it crosses an edge with no column map."""


def reach_of(links: ColumnLinks, column: int, stops: Flags) -> Reach:
    """A fault gets into a column that `stops` it, and no further. Nothing stops one that has spoilt a whole dataset."""
    seen = np.zeros(len(links), dtype=bool)
    columns = spread(numbers([column]), lambda ring: linked(links.feeds, ring[~stops[ring]]), seen)
    passed = columns[~stops[columns]]
    proven = distinct(np.append(links.datasets[columns], _at_or_below(links.tables, linked(links.filters, passed))))
    by_table = _at_or_below(links.tables, linked(links.unmapped, distinct(links.datasets[passed])))
    assumed = by_table[~located(by_table, proven)[1]]
    return Reach(np.append(proven, assumed), assumed)


def upper_bounds(links: ColumnLinks, weights: Nodes, table_reach: Nodes, stops: Flags) -> Nodes:
    """By column, at least the weight of `reach_of`. It is more where two paths lead to one dataset."""
    own, most = weights[links.datasets], table_reach[links.datasets]
    with_wholes = own + links.filters @ table_reach + (links.unmapped @ table_reach)[links.datasets]
    bounds = most
    for _ in range(_ROUNDS):
        earlier, bounds = bounds, np.minimum(most, with_wholes + links.feeds @ np.where(stops, own, bounds))
        if np.array_equal(earlier, bounds):
            break
    return bounds


def weights_below(tables: Graph, weights: Nodes) -> Nodes:
    """By dataset, the weight of itself and of all that is downstream. A weight is 0, 1 or IMPORTANT.

    The datasets on a cycle share one set. Sets are bits of an integer, for some datasets at a time to bound the memory.
    """
    groups, children = _acyclic(tables)
    totals, counted = [0] * len(children), np.flatnonzero(weights)
    counted = counted[np.argsort(groups[counted], kind="stable")]
    for start in range(0, len(counted), _BITS_AT_ONCE):
        some, sets, important = counted[start : start + _BITS_AT_ONCE], [0] * len(children), 0
        for bit, (group, weight) in enumerate(zip(groups[some].tolist(), weights[some].tolist(), strict=True)):
            sets[group] |= 1 << bit
            important |= (weight == IMPORTANT) << bit
        for group in range(groups[some[0]], len(children)):
            found = sets[group]
            for child in children[group]:
                if sets[child]:
                    found |= sets[child]
            if found:
                sets[group] = found
                totals[group] += found.bit_count() + (IMPORTANT - 1) * (found & important).bit_count()
    return numbers(totals)[groups]


def _at_or_below(tables: Graph, nodes: Nodes) -> Nodes:
    return tables.search_downstream(nodes).reached() if len(nodes) else nodes


def _acyclic(tables: Graph) -> tuple[Nodes, list[list[int]]]:
    """Each dataset's group, which is its cycle or itself, and each group's children. Children have lower numbers."""
    labels, groups = np.unique(tables.components, return_inverse=True)
    children: list[list[int]] = [[] for _ in labels]
    for parent, child in zip(groups[tables.upstream].tolist(), groups[tables.downstream].tolist(), strict=True):
        if parent != child:
            children[parent].append(child)
    order = list(TopologicalSorter(dict(enumerate(children))).static_order())
    position = np.argsort(order).tolist()
    return numbers(position)[groups], [[position[child] for child in children[group]] for group in order]
