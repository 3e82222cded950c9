"""Which tables were built from a likely cause while it had its fault."""

from collections import defaultdict
from datetime import UTC, datetime

from qss.checks.windows import FailureWindow, Pass
from qss.lineage.columns import owners
from qss.model.causes import Suspected
from qss.model.columns import WHOLE
from qss.scoring.exposure import BuildsOf, Trace
from qss.scoring.mesh import Mesh
from qss.scoring.suspicion import stand_in


def built_meanwhile(mesh: Mesh, cause: int, fault: Suspected, builds_of: BuildsOf) -> dict[int, tuple[str, ...]]:
    """The tables that still have what they read of a mended fault, each with those columns, or none for all."""
    trace, columns = Trace(mesh, cause, [_window(mesh, cause, fault, builds_of)], builds_of), defaultdict(set)
    for place, node in zip(trace.bad_places.tolist(), owners(trace.bad_places).tolist(), strict=True):
        if node in trace.exposed and node != cause:
            columns[node].add(mesh.structure.columns.column(place))
    return {node: () if WHOLE in some else tuple(sorted(some)) for node, some in columns.items()}


def _window(mesh: Mesh, cause: int, fault: Suspected, builds_of: BuildsOf) -> FailureWindow:
    """As if a check had failed on the cause's first build after `since`. It does not block, so any build cleans."""
    since, until = (datetime.fromtimestamp(time or 0, UTC) for time in (fault.since, fault.until))
    built_at = (one.finished_at for one in builds_of([cause])[cause])
    failed_at = min((time for time in built_at if since < time <= until), default=since)
    last = stand_in(fault._replace(columns=fault.cause_columns))._replace(time=failed_at, blocks=False)
    return FailureWindow(last, Pass(since), failed_at, only_errored=False, mended_at=until)
