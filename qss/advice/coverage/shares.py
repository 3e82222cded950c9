"""Each domain's column coverage: the share of its columns that are checked, weighted by what is built from them."""

import numpy as np

from qss.advice.coverage.links import ColumnLinks
from qss.advice.coverage.strength import Strength
from qss.model.arrays import Floats, Nodes

CREDITS = {Strength.NONE: 0, Strength.BASIC: 0.25, Strength.FULL: 1}
"""What a column's strongest check counts for. More checks on the same column add nothing."""
HOPS = 10
"""How far weight is passed up. It bounds what a cycle can add."""


def checked_shares(links: ColumnLinks, strengths: Nodes, weights: Nodes, groups: Nodes) -> dict[int, float]:
    """From 0 to 1, for each group of datasets. `weights` and `groups` are by dataset, and group -1 is left out."""
    by_column, is_counted = _column_weights(links, weights), groups[links.datasets] >= 0
    credited = by_column * np.array([CREDITS[strength] for strength in Strength])[strengths]
    checked, totals = (
        np.bincount(groups[links.datasets][is_counted], one[is_counted]) for one in (credited, by_column)
    )
    return {int(group): round(float(checked[group] / totals[group]), 4) for group in np.flatnonzero(totals)}


def _column_weights(links: ColumnLinks, weights: Nodes) -> Floats:
    """A dataset's weight is split among its columns, and each column passes its own up to what it is made from.

    Unlike the reach of every column, this takes time in proportion to the number of links.
    """
    size, datasets, widths = len(weights), links.datasets, np.diff(links.offsets)
    # The filters and unmapped inputs of a dataset share one part of each of its columns.
    deciders = np.bincount(np.append(links.filters.indices, links.unmapped.indices), minlength=size)
    parts = np.maximum(np.bincount(links.feeds.indices, minlength=len(links)) + (deciders > 0)[datasets], 1)
    total = passed = (weights / widths)[datasets]
    for _ in range(HOPS):
        part = passed / parts
        of_table = np.bincount(datasets, part, size) / np.maximum(deciders, 1)
        passed = links.feeds @ part + links.filters @ of_table + (links.unmapped @ of_table / widths)[datasets]
        total = total + passed
    return np.asarray(total)
