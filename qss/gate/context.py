"""What bears on an answer besides the mesh: what may be missing from it, its incidents, and stewards' releases."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

import numpy as np

from qss.checks.judging import CurrentCheck
from qss.lineage.graph import UNREACHED
from qss.model.arrays import Nodes
from qss.model.decisions import Decision, OpenIncident
from qss.model.records import Assumption
from qss.model.sources.entities import Unreadable
from qss.model.sources.runs import SOURCE as OPENLINEAGE
from qss.policy.rules import Rules
from qss.scoring.exposure import Assumed, Trace
from qss.scoring.mesh import Mesh
from qss.scoring.propagation import Spread


@dataclass(frozen=True)
class Circumstances:
    mesh: Mesh
    now: datetime
    atlas_is_set: bool
    pulled_at: datetime | None
    unreadable_results: Sequence[Unreadable]
    releases: Sequence[Decision]
    incident_on: Callable[[str], OpenIncident | None]
    assumed: Mapping[int, Assumed] = field(default_factory=dict)
    """By cause."""
    trace: Callable[[int], Trace] | None = None
    """Follows a cause's bad data through the builds, if any are known."""
    _spreads: dict[str, tuple[Spread, Spread]] = field(default_factory=dict, init=False)

    def pull_is_stale(self, rules: Rules) -> bool:
        if self.pulled_at is None:
            return self.atlas_is_set
        return self.now - self.pulled_at > rules.max_pull_age

    @cached_property
    def unreadable(self) -> set[int]:
        """The datasets whose newest result could not be read."""
        nodes = set()
        for result in self.unreadable_results:
            for node in self.mesh.catalog.fits(result.dataset) if result.dataset else ():
                standing = self.mesh.standings[node]
                if not standing.retired and (standing.validated_at is None or standing.validated_at <= result.time):
                    nodes.add(node)
        return nodes

    def assumptions(self, node: int, read_by: int | None = None) -> dict[Assumption, int]:
        """Those on which a dataset counts as clean, each with a cause whose bad rows it would otherwise hold."""
        found: dict[Assumption, int] = {}
        if self.assumed:
            within = self.mesh.structure.columns.within(node, read_by)
            every = ((code, cause, places) for cause, some in self.assumed.items() for code, places in some.items())
            found = {code: cause for code, cause, places in every if np.isin(within, places).any()}
        if (cause := self._stopped_by_a_facet(node, read_by)) is not None:
            found["assumed_unread"] = cause
        return found

    def _stopped_by_a_facet(self, node: int, read_by: int | None) -> int | None:
        """A blocking failure that only column maps keep from it, some of which may be OpenLineage's."""
        mesh, spread = self.mesh, self.mesh.spread
        if not spread.faults or not spread.below_a_narrowed_block[node] or spread.is_blocked(node, read_by):
            return None
        hops = mesh.graph.hops_to([node], spread.max_hops)
        for cause in (cause for cause in spread.faults if spread.blocking[cause] and hops[cause] != UNREACHED):
            built = [*mesh.graph.path(cause, hops)[1:], *([] if read_by is None else [read_by])]
            if any(OPENLINEAGE in mesh.catalog[one].sources for one in built):
                return cause
        return None

    def unexposed_to(self, node: int, read_by: int | None) -> Nodes:
        """The failing ancestors whose bad data it is known not to hold."""
        if self.trace is None:
            return np.array([], dtype=np.intp)
        ancestry, within = self.mesh.spread.ancestry(node), self.mesh.structure.columns.within(node, read_by)
        causes = {*ancestry.risky.tolist(), *ancestry.blockers.tolist()} - {node}
        return np.array([cause for cause in sorted(causes) if self.trace(cause).spares(within)], dtype=np.intp)

    def repairing(self, target: int) -> "Circumstances":
        """As the job of a dataset sees them: without the failed checks that compare another dataset with this one."""
        mesh = self.mesh

        def reads_target(current: CurrentCheck) -> bool:
            return any(mesh.catalog.node_of.get(name) == target for name in current.check.also_reads)

        if not (causes := mesh.compared_with.get(target)):
            return self
        return replace(self, mesh=mesh.updated({node: mesh.standings[node].without(reads_target) for node in causes}))

    def building(self, target: int) -> "Circumstances":
        """As if a dataset's job had just run, and so had not failed and was not overdue."""
        standing = self.mesh.standings[target]
        if not any(current.awaits_a_build for current in standing.failing):
            return self
        return replace(self, mesh=self.mesh.updated({target: standing.without(lambda current: current.awaits_a_build)}))

    def spreads_for(self, domain: str | None) -> tuple[Spread, Spread]:
        """The real and the suspected spread, as a consumer sees them: without what it has been released from."""
        if domain is None:  # whoever asks may not be the one who was released
            return self.mesh.spread, self.mesh.suspected_spread
        if domain not in self._spreads:
            real = self.mesh.spread.forgiving(np.array(self._released(domain), dtype=np.intp))
            unchanged = real is self.mesh.spread
            self._spreads[domain] = real, self.mesh.suspected_spread if unchanged else self.mesh.suspecting(real)
        return self._spreads[domain]

    def _released(self, domain: str) -> list[int]:
        """The datasets that fail in no way but those which the releases name. A different failure holds again."""
        excused = defaultdict(set)
        for release in self.releases:
            for one in release.covers if release.domain.casefold() == domain.casefold() else ():
                for node in self.mesh.catalog.fits(one.dataset):
                    incident = self.incident_on(self.mesh.catalog[node].id)
                    if incident and incident.opened_at <= release.time:  # the same failure next week is a new one
                        excused[node].add((one.check, one.partition, one.gating))
        return [
            node
            for node, known in excused.items()
            if all((one.identity, one.partition, one.blocks) in known for one in self.mesh.troubles(node))
        ]
