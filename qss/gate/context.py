"""What the gate needs besides the mesh: stewards' releases, missing evidence, and what builds have exposed."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import numpy as np

from qss.documents.answers import AnomalyView
from qss.model.arrays import Flags, Nodes
from qss.model.decisions import Decision, OpenIncident
from qss.model.records import Assumption
from qss.model.sources.entities import Unreadable
from qss.model.sources.runs import SOURCE as OPENLINEAGE
from qss.policy.rules import Caution, Rules
from qss.scoring.exposure import Trace
from qss.scoring.failures import Failure
from qss.scoring.mesh import Mesh
from qss.scoring.reach import Causes

Assumed = dict[Assumption, Nodes]
"""The places that are clean only if an assumption holds."""
_Named = tuple[object, str | None, bool]
"""A failure as a release names it: its check, its partition, and whether it blocks."""


@dataclass(frozen=True)
class GateContext:
    mesh: Mesh
    now: datetime
    atlas_is_set: bool
    pulled_at: datetime | None
    unreadable_results: Sequence[Unreadable]
    releases: Sequence[Decision]
    incident_on: Callable[[str], OpenIncident | None]
    assumed: Mapping[int, Assumed]
    """By cause."""
    trace: Callable[[int], Trace] | None
    """Follows a cause's bad data through the builds, if any are known."""
    recent_bad_day: Callable[[int], AnomalyView | None] = lambda _: None
    """Finds an anomaly that has ended, though its day's rows may still be in the dataset."""
    _released: dict[str, set[int]] = field(default_factory=dict, init=False)
    _named: dict[str, dict[int, set[_Named]]] = field(default_factory=dict, init=False)

    def is_released(self, failure: Failure, consumer: str | None) -> bool:
        """An anomaly that is not gating is released by itself, and a failure only with all its dataset's others."""
        current = failure.check
        if current.anomaly and not current.check.gating:
            named = self._named_by_releases(consumer).get(failure.reported_on, ())
            return (current.identity, current.partition, False) in named
        return failure.reported_on in self.released(consumer)

    def released(self, consumer: str | None) -> set[int]:
        """The datasets that fail in no way but those which a consumer's releases name."""
        if consumer is None or not self.releases:
            return set()
        if consumer not in self._released:
            self._released[consumer] = {
                node
                for node, known in self._named_by_releases(consumer).items()
                if all((one.identity, one.partition, one.blocks) in known for one in self.mesh.unresolved(node))
            }
        return self._released[consumer]

    def _named_by_releases(self, consumer: str | None) -> dict[int, set[_Named]]:
        if consumer is None:  # whoever asks may not be the one who was released
            return {}
        if consumer not in self._named:
            named = self._named[consumer] = defaultdict(set)
            for release in self.releases:
                for one in release.covers if release.domain.casefold() == consumer.casefold() else ():
                    for node in self.mesh.catalog.fits(one.dataset):
                        incident = self.incident_on(self.mesh.catalog[node].id)
                        if incident and incident.opened_at <= release.time:  # the same failure next week is a new one
                            named[node].add((one.check, one.partition, one.gating))
        return self._named[consumer]

    def spares(self, failure: Failure, dataset: int, read_by: int | None) -> bool:
        """Whether a dataset downstream of a failure is known to have been built before the data went bad."""
        if self.trace is None or failure.dataset != failure.reported_on or failure.dataset == dataset:
            return False
        if failure.check.anomaly:  # nobody knows which build brought the batch
            return False
        return self.trace(failure.dataset).spares(self.mesh.structure.columns.within(dataset, read_by))

    def is_rebuilding_a_cycle(self, job: int | None, dataset: int) -> bool:
        """Whether a job's output needs a rebuild too, and is on a cycle with this input. One has to go first."""
        mesh = self.mesh
        if job is None or mesh.graph.components[job] != mesh.graph.components[dataset]:
            return False
        return bool(mesh.structure.dropped[job] or Causes(mesh.propagation, job).exposed_to())

    def is_late_with(self, job: int | None, failure: Failure) -> bool:
        """Whether a failure is the lateness of a table on the cycle of a job that is late too. One must go first."""
        if job is None or not failure.check.is_lateness:
            return False
        is_late = any(one.is_lateness for one in self.mesh.qualities[job].anomalies)
        return is_late and self.mesh.graph.components[job] == self.mesh.graph.components[failure.dataset]

    def cautions(self, nodes: Nodes | int) -> dict[Caution, Flags]:
        """What is missing from the evidence on one dataset, or on each of many. Nobody can validate a dropped one."""
        mesh = self.mesh
        live, opted_out = ~mesh.structure.dropped[nodes], mesh.structure.opted_out[nodes]
        applies: dict[Caution, Flags] = {
            "unavailable": opted_out,
            "unverified": ~opted_out & np.isnan(mesh.failures.own[nodes]),
            "stale": mesh.stale[nodes],
            "empty_batch": mesh.empty_batch[nodes],
            "unreadable_result": ~opted_out & self.unreadable[nodes],
            "unjoined": mesh.structure.below_a_gap[nodes],
        }
        return {code: flags & live for code, flags in applies.items()}

    def gaps(self, node: int, validated_since: datetime | None) -> list[str]:
        """The codes of one dataset's cautions, and of evidence that is older than the question wants."""
        validated_at, codes = self.mesh.qualities[node].validated_at, [c for c, on in self.cautions(node).items() if on]
        is_too_old = validated_since and (validated_at is None or validated_at < validated_since)
        return [*codes, *["not_validated_since"] * bool(is_too_old and not self.mesh.structure.dropped[node])]

    def pull_is_stale(self, rules: Rules) -> bool:
        if self.pulled_at is None:
            return self.atlas_is_set
        return self.now - self.pulled_at > rules.max_pull_age

    def pull_holds(self, rules: Rules) -> bool:
        return "stale_pull" in rules.hold_on and self.pull_is_stale(rules)

    @cached_property
    def compared(self) -> list[int]:
        """The datasets that a failing check of another one reads too."""
        failures = self.mesh.failures
        return [
            n for node in np.flatnonzero(failures.failing).tolist() for one in failures.on(node) for n in one.also_reads
        ]

    @cached_property
    def unreadable(self) -> Flags:
        """The datasets whose newest result could not be read."""
        flags = np.zeros(self.mesh.graph.size, dtype=bool)
        for result in self.unreadable_results:
            for node in self.mesh.catalog.fits(result.dataset) if result.dataset else ():
                quality = self.mesh.qualities[node]
                is_newest = quality.validated_at is None or quality.validated_at <= result.time
                flags[node] |= is_newest and not quality.retired
        return flags

    def assumptions(self, causes: Causes) -> dict[Assumption, int]:
        """Those on which a dataset counts as clean, each with a cause whose bad rows it would otherwise hold."""
        found: dict[Assumption, int] = {}
        for cause in self.mesh.catalog.by_id(self.assumed.keys() & self.mesh.traced[causes.dataset]).tolist():
            found |= {code: cause for code, places in self.assumed[cause].items() if causes.reads_any(places)}
        if (cause := self._stopped_by_a_facet(causes)) is not None:
            found["assumed_unread"] = cause
        return found

    def _stopped_by_a_facet(self, causes: Causes) -> int | None:
        """A blocking failure that only column maps keep from a dataset, if one of the maps may be OpenLineage's."""
        mesh, failures, read_by = self.mesh, self.mesh.failures, causes.read_by
        if not failures.narrowed:
            return None
        stopped = failures.narrowed.intersection(causes.ancestors(failures.blocking))
        if not stopped or next(causes.blocking(), None):
            return None
        for cause in mesh.catalog.by_id(stopped).tolist():
            built = [*causes.path_from(cause)[1:], *([] if read_by is None else [read_by])]
            if any(OPENLINEAGE in mesh.catalog[one].sources for one in built):
                return int(cause)
        return None
