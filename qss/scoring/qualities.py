"""Every dataset's quality, as columns. Only one with something to tell, such as a failure, has an object."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from math import inf, isnan, nan
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qss.checks.quality import DatasetQuality
from qss.model.arrays import Floats, Nodes, numbers, overwritten

_SCORES, _FLAGS = ("cqs", "own"), ("blocking", "stale", "empty_batch", "has_checks", "retired", "anomalous")
_TIMES = {"validated_at": nan, "review_at": inf}
_BLANK = dict.fromkeys(_SCORES, nan) | dict.fromkeys(_FLAGS, False) | _TIMES
"""The columns, each with what a dataset without results has there. Times are in epoch seconds."""


@dataclass(frozen=True)
class Qualities:
    columns: dict[str, NDArray[Any]] = field(default_factory=lambda: {k: np.full(0, v) for k, v in _BLANK.items()})
    detailed: dict[int, DatasetQuality] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.columns["own"])

    def __getitem__(self, node: int) -> DatasetQuality:
        if node in self.detailed:
            return self.detailed[node]
        row = {name: column.item(node) for name, column in self.columns.items() if name != "anomalous"}
        row |= {name: None for name in _SCORES if isnan(row[name])}
        row |= {name: datetime.fromtimestamp(row[name], UTC) if row[name] < inf else None for name in _TIMES}
        return DatasetQuality(**row)

    @cached_property
    def review_at(self) -> float:
        """When the passing of time will first change one, in epoch seconds."""
        return float(self.columns["review_at"].min(initial=inf))

    def due(self, now: datetime) -> list[int]:
        """The datasets whose quality the passing of time has changed."""
        if now.timestamp() < self.review_at:
            return []
        return list(np.flatnonzero(self.columns["review_at"] <= now.timestamp()).tolist())

    def updated(self, size: int, changes: Mapping[int, DatasetQuality]) -> Self:
        values = {name: [getattr(one, name) for one in changes.values()] for name in _BLANK}
        values |= {name: [nan if one is None else one for one in values[name]] for name in _SCORES}
        values |= {name: [one.timestamp() if one else _TIMES[name] for one in values[name]] for name in _TIMES}
        detailed = {
            node: one
            for node, one in changes.items()
            if one.failures or one.overridden or one.data_sources or one.anomalies or one.suspected
        }
        return self._with(size, numbers(changes), values, detailed)

    def with_spotless(self, size: int, nodes: Nodes, validated_at: ArrayLike, review_at: ArrayLike) -> Self:
        """With these as datasets whose checks have all passed."""
        values = _BLANK | {"cqs": 100, "own": 100, "has_checks": True}
        return self._with(size, nodes, values | {"validated_at": validated_at, "review_at": review_at}, {})

    def reviewed_by(self, nodes: Nodes, times: Floats) -> Self:
        """With these further deadlines. A dataset may have several."""
        review_at = self.columns["review_at"].copy()
        np.minimum.at(review_at, nodes, times)
        return type(self)(self.columns | {"review_at": review_at}, self.detailed)

    def _with(self, size: int, nodes: Nodes, values: Mapping[str, Any], detailed: dict[int, DatasetQuality]) -> Self:
        columns = {
            name: overwritten(old, size, _BLANK[name], nodes, values[name]) for name, old in self.columns.items()
        }
        if not (outdated := self.detailed.keys() & nodes.tolist()) and not detailed:
            return type(self)(columns, self.detailed)
        kept = self.detailed.copy()
        for node in outdated:
            del kept[node]
        return type(self)(columns, kept | detailed)
