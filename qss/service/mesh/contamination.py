"""What blocking failures have left behind in tables."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TypeVar

from qss.checks.windows import FailureWindow
from qss.gate.context import Assumed
from qss.model.arrays import Index, Nodes, key_of, numbers
from qss.scoring.mesh import Mesh
from qss.service.mesh.tracer import LeftBehind, Tracer
from qss.store.mesh import builds

Value = TypeVar("Value")


@dataclass(frozen=True)
class Contamination:
    """What each cause has left behind. A snapshot keeps it, and works out again only what a change bears on."""

    knows_builds: bool = False
    by_cause: dict[int, LeftBehind] = field(default_factory=dict)
    assumed: dict[int, Assumed] = field(default_factory=dict)
    _by_name: Index = field(default_factory=Index)

    def updated(
        self, tracer: Tracer, assessed: set[int], rewired: Collection[int] = (), names: Iterable[str] = ()
    ) -> tuple["Contamination", Mesh]:
        """It, and the tracer's mesh with what is exposed. `names` have been built, or have changed otherwise."""
        mesh = tracer.mesh
        if not self.knows_builds:
            if builds.newest_revision(tracer.db) is None:
                return self, mesh
            return Contamination(knows_builds=True)._with(tracer, dict.fromkeys(tracer.possible_causes()), set())

        outdated = set(self._by_name.under(numbers(map(key_of, names))).tolist())
        if rewired:
            above = mesh.graph.search_upstream(numbers(rewired)).reached()
            outdated.update(self.by_cause.keys() & above.tolist())
            assessed = assessed.union(tracer.above_ended_edges(above))
        causes: dict[int, list[FailureWindow] | None] = {
            node: self.by_cause[node].windows for node in outdated - assessed
        }
        causes |= dict.fromkeys(tracer.possible_causes(numbers(assessed)) if assessed else ())
        return self._with(tracer, causes, self.by_cause.keys() & (outdated | assessed))

    def _with(
        self, tracer: Tracer, causes: Mapping[int, list[FailureWindow] | None], outdated: set[int]
    ) -> tuple["Contamination", Mesh]:
        """`causes` are traced, with their windows if those still stand."""
        if not causes and not outdated:
            return self, tracer.mesh
        old = {node: self.by_cause[node] for node in outdated}
        new = {node: tracer.left_behind(node, known) for node, known in causes.items()}

        def replaced(by_cause: dict[int, Value], values: Mapping[int, Value | None]) -> dict[int, Value]:
            updated = by_cause.copy()
            for node in outdated:
                updated.pop(node, None)
            return updated | {node: value for node, value in values.items() if value}

        def reindexed(index: Index, keys_of: Callable[[LeftBehind], Nodes]) -> Index:
            return index.replacing(*({node: keys_of(one) for node, one in some.items()} for some in (old, new)))

        contamination = Contamination(
            self.knows_builds,
            replaced(self.by_cause, new),
            replaced(self.assumed, {node: one.assumed for node, one in new.items()}),
            reindexed(self._by_name, attrgetter("names")),
        )
        exposed = replaced(tracer.mesh.exposed, {node: one.exposed for node, one in new.items()})
        traced = reindexed(tracer.mesh.traced, attrgetter("datasets"))
        return contamination, tracer.mesh.with_exposed(exposed, traced, outdated | new.keys())
