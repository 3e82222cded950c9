"""Which anomalies explain what has gone wrong further down. An anomaly that explains nothing opens no incident."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from qss.checks.judging import CurrentCheck
from qss.lineage.adjacency import UNREACHED
from qss.lineage.columns import owners
from qss.lineage.region import Region
from qss.model.arrays import Flags, Nodes, numbers
from qss.model.columns import WHOLE, column_key
from qss.scoring.failures import Failure
from qss.scoring.mesh import Mesh

Symptoms = Mapping[int, Sequence[CurrentCheck]]
"""Failed checks and anomalies, by dataset."""
CanExplain = Callable[[int, int], bool]
"""Whether what is wrong on the first dataset can have come down to the second, past the datasets between."""


class _Nearest(NamedTuple):
    cause: int
    hops: int


def telling(mesh: Mesh, node: int, since: datetime) -> list[Failure]:
    """A dataset's anomalies that can be a cause or a symptom. A slow build says nothing of the data."""
    recent = (one for one in mesh.suspicion.anomalies.get(node, ()) if one.check.time >= since)
    return [one for one in recent if one.check.anomaly and one.check.anomaly.metric != "duration"]


def anomaly_causes(mesh: Mesh, symptoms: Symptoms, since: datetime, can_explain: CanExplain) -> dict[int, int]:
    """For each dataset with a symptom on a column that derives from an anomalous one: where that anomaly began."""
    if not symptoms:
        return {}
    is_above = mesh.graph.hops_to(numbers(symptoms)) != UNREACHED
    above = (node for node in mesh.suspicion.anomalies if is_above[node] and not mesh.forgotten[node])
    if not (anomalous := {node: some for node in above if (some := telling(mesh, node, since))}):
        return {}
    paths = _Paths(mesh, (one for some in anomalous.values() for one in some), is_above)
    further_up = paths.nearest_causes({node: [one.check for one in some] for node, some in anomalous.items()})

    def first(node: int, nearest: Mapping[int, _Nearest], seen: set[int]) -> int:
        while node in nearest and nearest[node].cause not in (seen := seen | {node}):
            cause, hops = nearest[node]
            if hops > 1 and not can_explain(cause, node):
                break
            node, nearest = cause, further_up
        return node

    nearest = paths.nearest_causes(symptoms)
    return {node: cause for node in nearest if (cause := first(node, nearest, set())) != node}


class _Paths:
    """The columns that some anomalies reach, each with the nearest of those anomalies' datasets."""

    def __init__(self, mesh: Mesh, anomalies: Iterable[Failure], among: Flags) -> None:
        self._columns, self._catalog = mesh.structure.columns, mesh.catalog

        def below(places: Nodes) -> tuple[Nodes, Nodes]:
            read, fed = self._columns.below(places)
            is_wanted = among[owners(fed)]
            return read[is_wanted], fed[is_wanted]

        places = sorted({place for one in anomalies for place in one.places})
        region = self._region = Region(below, places)
        starts = np.flatnonzero(region.hops == 0)
        self._ranks, self._hops = region.graph.nearest_above(starts, self._catalog.rank[region.owner[starts]])

    def nearest_causes(self, symptoms: Symptoms) -> dict[int, _Nearest]:
        region, found = self._region, dict[int, tuple[int, int]]()
        for at in np.flatnonzero(np.isin(region.owner, numbers(symptoms))).tolist():
            node, column = int(region.owner[at]), self._columns.column(int(region.places[at]))
            if any(_is_on(one, column) for one in symptoms[node]):
                for parent in region.graph.parents(at).tolist():
                    if self._ranks[parent] != self._catalog.rank[node]:
                        offer = int(self._hops[parent]), int(self._ranks[parent])
                        found[node] = min(offer, found.get(node, offer))
        return {node: _Nearest(int(self._catalog.in_order[rank]), hops + 1) for node, (hops, rank) in found.items()}


def _is_on(symptom: CurrentCheck, column: str) -> bool:
    """A check that names no column may read any. An anomaly that names none is about the rows."""
    columns = set(map(column_key, symptom.check.columns)) or ({WHOLE} if not symptom.anomaly else set())
    return column == WHOLE or column in columns or WHOLE in columns
