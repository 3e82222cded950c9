"""Finds the datasets that fell in a scoring run, and the incident that is to blame for each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from qss.incidents import blast_radius
from qss.model.decisions import Incident
from qss.model.records import Score
from qss.scoring.mesh import Mesh

CRITICAL = blast_radius.LEVELS["critical"]


class Falls:
    def __init__(
        self, mesh: Mesh, tracked: Iterable[Incident], before: Mapping[str, Score], changed: Sequence[Score]
    ) -> None:
        self._mesh, self._before, self._changed = mesh, before, changed
        self.ongoing = {one.dataset: one for one in tracked if one.recovering or not one.clearing_since}
        self._causes: dict[int, Incident | None] = {}

    def __iter__(self) -> Iterator[tuple[int, int]]:
        """Each dataset that is further below the thresholds than it was, with its level."""
        mesh, before = self._mesh, self._before
        for score in self._changed:
            level = blast_radius.level(mesh, score)
            if level and level > (blast_radius.level(mesh, before[score.dataset]) if score.dataset in before else 0):
                yield mesh.catalog.find(score.dataset), level

    def cause_of(self, node: int) -> Incident | None:
        if node not in self._causes:
            cause = blast_radius.cause_of(self._mesh, node)
            self._causes[node] = None if cause is None else self.ongoing.get(self._mesh.catalog[cause].id)
        return self._causes[node]
