"""Each domain's column coverage: the share of its columns that are checked, weighted by what is built from them."""

import numpy as np

from qss.advice.coverage.links import ColumnLinks
from qss.advice.coverage.strength import Strength
from qss.model.arrays import Floats, Nodes

CREDITS = {Strength.NONE: 0, Strength.BASIC: 0.25, Strength.FULL: 1}
"""What a column's strongest check counts for. More checks on the same column add nothing."""
FEWEST_COLUMNS = 4
"""A dataset with no schema is taken to have at least this many. One full check then still beats all basic ones."""
HOPS = 10
"""How far weight is passed up. It bounds what a cycle can add."""


def checked_shares(
    links: ColumnLinks, strengths: Nodes, unplaced: Nodes, weights: Nodes, groups: Nodes
) -> dict[int, float]:
    """From 0 to 1, for each group of datasets. The last three are by dataset, and group -1 is left out."""
    by_column, is_counted = _column_weights(links, weights), groups[links.datasets] >= 0
    credited = by_column * np.array([CREDITS[strength] for strength in Strength])[strengths]
    # The more checks name no column, the more of the unknown columns they may be about.
    credited[links.is_unknown] *= (unplaced / (unplaced + FEWEST_COLUMNS))[links.datasets[links.is_unknown]]
    checked, totals = (
        np.bincount(groups[links.datasets][is_counted], one[is_counted]) for one in (credited, by_column)
    )
    return {int(group): round(float(checked[group] / totals[group]), 4) for group in np.flatnonzero(totals)}


def _column_weights(links: ColumnLinks, weights: Nodes) -> Floats:
    """A dataset's weight is split among its columns, and each column passes its own up to what it is made from.

    Unlike the reach of every column, this takes time in proportion to the number of links.
    """
    size, datasets, shares = len(weights), links.datasets, _shares_of_dataset(links)
    # The filters and unmapped inputs of a dataset share one part of each of its columns.
    deciders = np.bincount(np.append(links.filters.indices, links.unmapped.indices), minlength=size)
    parts = np.maximum(np.bincount(links.feeds.indices, minlength=len(links)) + (deciders > 0)[datasets], 1)
    total = passed = weights[datasets] * shares
    for _ in range(HOPS):
        part = passed / parts
        of_table = np.bincount(datasets, part, size) / np.maximum(deciders, 1)
        passed = links.feeds @ part + links.filters @ of_table + (links.unmapped @ of_table)[datasets] * shares
        total = total + passed
    return np.asarray(total)


def _shares_of_dataset(links: ColumnLinks) -> Floats:
    """By column. They are equal, but the one that stands for the unknown columns makes up FEWEST_COLUMNS."""
    named = np.diff(links.offsets)[links.datasets] - 1
    counts = np.where(links.is_unknown, np.maximum(FEWEST_COLUMNS - named, 1), 1)
    return np.asarray(counts / np.bincount(links.datasets, counts)[links.datasets])
