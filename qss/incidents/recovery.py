"""What has to be built again after an incident, and in which order."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter

from qss.documents.stewardship import Rebuild
from qss.model.decisions import Incident
from qss.model.limits import MAX_CAUSES
from qss.model.records import BuildKind
from qss.scoring.exposure import Trace
from qss.scoring.mesh import Mesh

_REMEDIES: dict[BuildKind | None, str] = {
    "snapshot": "it cannot be refreshed: correct its rows, then `qss close {incident}`",
    **dict.fromkeys(
        ("stream", "streamed"), "a stream keeps its rows: correct or replay them, then `qss close {incident}`"
    ),
}


def rebuild_plan(mesh: Mesh, traces: dict[int, Trace], incident: Incident) -> list[Rebuild]:
    """List the tables that an incident exposed, rebuilt or not, each after those that it is built from."""
    exposed = {node for trace in traces.values() for node in trace.exposed}
    rebuilt = {node: time for trace in traces.values() for node, time in trace.rebuilt.items()}
    rebuilt = {node: time for node, time in rebuilt.items() if node not in exposed and time >= incident.failed_at}
    waits_for: dict[int, set[int]] = defaultdict(set)
    for trace in traces.values():
        for node, inputs in trace.waits_for().items():
            waits_for[node] |= inputs
    try:
        steps = _steps(waits_for, exposed | rebuilt.keys())
    except CycleError:  # two causes on one cycle each see it from their own side; the root's side decides
        return rebuild_plan(mesh, dict([next(iter(traces.items()))]), incident)
    unmended = {cause for cause in traces if mesh.failures.failing[cause]} - exposed
    still_to_do = _steps(waits_for, exposed | (unmended & {n for some in waits_for.values() for n in some}))
    kept_by = {node: kind for trace in traces.values() for node in trace.exposed if (kind := trace.kept_by(node))}

    def unclean_inputs(node: int) -> list[str]:
        """The nearest that are still bad. Views, and tables that are clean, are looked through."""
        found, seen, queue = list[int](), {node}, [node]
        while queue and len(found) < MAX_CAUSES:
            for parent in waits_for.get(queue.pop(), set()) - seen:
                seen.add(parent)
                (found if parent in still_to_do else queue).append(parent)
        return sorted(mesh.catalog.ids(found))[:MAX_CAUSES]

    return [
        Rebuild(
            step=steps[node],
            dataset=mesh.catalog[node].id,
            domain=mesh.catalog[node].domain,
            owners=mesh.owners(node),
            state="rebuilt" if node in rebuilt else "ready" if still_to_do[node] == 1 else "waiting",
            waits_for=unclean_inputs(node) if still_to_do.get(node, 1) > 1 else [],
            rebuilt_at=rebuilt.get(node),
            full_refresh=kept_by.get(node) == "increment",
            remedy=_REMEDIES.get(kept_by.get(node), "").format(incident=incident.id) or None,
        )
        for node in sorted(steps, key=lambda node: (steps[node], mesh.catalog.rank[node]))
    ]


def _steps(waits_for: Mapping[int, set[int]], counted: Collection[int]) -> dict[int, int]:
    """The step of each counted dataset, from 1. Those of one step do not depend on each other."""
    steps: dict[int, int] = {}
    for node in TopologicalSorter(waits_for).static_order():
        steps[node] = max((steps[parent] for parent in waits_for.get(node, ())), default=0) + (node in counted)
    return {node: steps[node] for node in counted}
