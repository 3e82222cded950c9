"""What the mesh may be missing, because Atlas was not read lately or a result in it could not be read."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from qss.model.entities import Unreadable
from qss.model.policy import Rules
from qss.scoring.mesh import Mesh


@dataclass(frozen=True)
class Gaps:
    now: datetime
    uses_atlas: bool = False
    pulled_at: datetime | None = None
    unreadable: set[int] = field(default_factory=set)
    """The datasets whose newest result could not be read."""

    @classmethod
    def of(
        cls, mesh: Mesh, now: datetime, atlas_is_set: bool, pulled_at: datetime | None, unreadable: Iterable[Unreadable]
    ) -> Self:
        nodes = set()
        for result in unreadable:
            for node in mesh.catalog.fits(result.dataset) if result.dataset else ():
                standing = mesh.standings[node]
                if not standing.retired and (standing.validated_at is None or standing.validated_at <= result.time):
                    nodes.add(node)
        return cls(now, atlas_is_set or pulled_at is not None, pulled_at, nodes)

    def pull_is_stale(self, rules: Rules) -> bool:
        return self.uses_atlas and (self.pulled_at is None or self.now - self.pulled_at > rules.max_pull_age)
