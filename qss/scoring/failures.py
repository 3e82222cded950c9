"""The risk from a dataset whose failed checks may each reach different datasets, as column maps tell."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from qss.checks.judging import CurrentCheck
from qss.checks.quality import Standing
from qss.lineage.columns import ColumnGraph
from qss.lineage.graph import UNREACHED
from qss.model.arrays import Floats, Nodes


class Fault(NamedTuple):
    """The failed checks of one dataset that taint the same places."""

    places: tuple[int, ...]
    gating: bool
    """One of them takes the own score to 0."""
    blocks: bool
    share: float
    """Of the weight of all its checks."""
    checks: tuple[CurrentCheck, ...]

    def hops(self, place_hops: Nodes) -> int | None:
        return min((int(place_hops[place]) for place in self.places if place_hops[place] != UNREACHED), default=None)


Faults = Mapping[int, tuple[Fault, ...]]


def faults_of(columns: ColumnGraph, node: int, standing: Standing) -> tuple[Fault, ...]:
    """None if every one of them taints the whole dataset."""
    alike = defaultdict(list)
    for current in standing.failing:
        alike[columns.places_of(node, current.check), current.check.gating, current.blocks].append(current)
    if all(places == (node,) for places, *_ in alike):
        return ()
    total = standing.weight or 1
    return tuple(Fault(*key, sum(one.weight for one in some) / total, tuple(some)) for key, some in alike.items())


def risk(faults: Sequence[Fault], decayed: Sequence[ArrayLike]) -> Floats:
    """`decayed` is decay ^ hops for each fault, and 0 where it does not reach: at one dataset, or at all."""
    total = gating = np.zeros(())
    for fault, factor in zip(faults, decayed, strict=True):
        total = total + np.multiply(fault.share, factor)
        gating = np.maximum(gating, factor) if fault.gating else gating
    return np.asarray(np.maximum(total, gating))


def risks_from_each(columns: ColumnGraph, faults: Faults, decay: float, max_hops: int) -> Iterator[tuple[int, Floats]]:
    """Each origin, with its risk at every dataset."""
    factors = np.append(np.power(decay, np.arange(max_hops + 1)), 0)
    hops = columns.hops_from_each([fault.places for some in faults.values() for fault in some], max_hops)
    for origin, some in faults.items():
        risks = risk(some, [factors.take(next(hops)) for _ in some])
        risks[origin] = 0
        yield origin, risks
