"""What bears on an answer besides the mesh: what may be missing from it, its incidents, and stewards' releases."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import numpy as np

from qss.model.decisions import Decision, OpenIncident
from qss.model.entities import Unreadable
from qss.model.policy import Rules
from qss.scoring.mesh import Mesh
from qss.scoring.spread import Spread


@dataclass(frozen=True)
class Circumstances:
    mesh: Mesh
    now: datetime
    atlas_is_set: bool
    pulled_at: datetime | None
    unreadable_results: Sequence[Unreadable]
    releases: Sequence[Decision]
    incident_on: Callable[[str], OpenIncident | None]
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
            if all((one.identity, one.partition, one.check.gating) in known for one in self.mesh.troubles(node))
        ]
