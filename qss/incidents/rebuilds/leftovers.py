"""The tables that hold some failures' bad data, split into those that a rebuild would clean now, and the rest."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from qss.checks.windows import FailureWindow
from qss.lineage.columns import owners
from qss.scoring.exposure import Trace
from qss.scoring.mesh import Mesh

Tracing = Callable[[int, Sequence[FailureWindow]], Trace]


class Leftovers:
    """A failure that has not ended is kept apart. It may be old debt, which must not put off every other rebuild."""

    def __init__(self, mesh: Mesh, windows: Mapping[int, Sequence[FailureWindow]], trace: Tracing) -> None:
        self.exposed: set[int] = set()
        """The tables whose failure has ended, or no longer reaches them."""
        self.need_full_rebuild: set[int] = set()
        self.waits_for: dict[int, set[int]] = defaultdict(set)
        """For each dataset that their bad data has passed through, the inputs by which it came."""
        self.causes: set[int] = set()
        self.data_sources = {one.last.data_source for some in windows.values() for one in some}
        self.still_failing: dict[int, set[int]] = {}
        """For each cause that has to pass first, the tables that it has exposed."""

        for cause, some in windows.items():
            if mended := [one for one in some if one.mended_at]:
                self._add(cause, traced := trace(cause, mended), traced.exposed)
        for cause, some in windows.items():
            if running := [one for one in some if not one.mended_at]:
                traced = trace(cause, running)
                if cause in self.exposed:  # an echo, whose rebuild may well end its failure
                    self._add(cause, traced, traced.exposed)
                    continue
                cut_off = traced.exposed.intersection(owners(traced.cut_off_places).tolist())
                if cut_off:
                    self._add(cause, traced, cut_off)
                if mesh.failures.blocking[cause] or traced.exposed:
                    self.still_failing[cause] = traced.exposed - cut_off

    def _add(self, cause: int, trace: Trace, tables: set[int]) -> None:
        self.causes.add(cause)
        self.exposed |= tables
        self.need_full_rebuild |= tables & trace.beyond_increments
        for node, inputs in trace.waits_for().items():
            self.waits_for[node] |= inputs


def in_order(nodes: Iterable[int], waits_for: Mapping[int, set[int]]) -> list[int]:
    """These and all in `waits_for`, each after those that it waits for. On a cycle, one has to go first."""
    inputs = {node: sorted(waits_for.get(node, ())) for node in sorted({*nodes, *waits_for})}
    while True:
        try:
            return list(TopologicalSorter(inputs).static_order())
        except CycleError as error:
            upstream, downstream, *_ = error.args[1]
            inputs[downstream].remove(upstream)
