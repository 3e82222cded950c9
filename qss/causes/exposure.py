"""Which tables were built from an anomaly, or a likely cause, while it had its fault."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

from qss.causes.symptoms import Symptom
from qss.checks.windows import FailureWindow, Pass
from qss.lineage.builds import NEVER
from qss.lineage.columns import owners
from qss.model.causes import Suspected
from qss.model.columns import WHOLE
from qss.model.records import Build
from qss.scoring.exposure import BuildsOf, Trace
from qss.scoring.mesh import Mesh
from qss.scoring.suspicion import stand_in


def window_of(symptom: Symptom) -> FailureWindow:
    """An anomaly's, as if a check had failed."""
    assert symptom.check
    return FailureWindow(
        symptom.check, Pass(symptom.passed_at) if symptom.passed_at else None, symptom.failed_at, False
    )


def suspected_window(fault: Suspected, builds: Sequence[Build]) -> FailureWindow:
    """As if a check had failed on a likely cause's first build after `since`. Any build of a reader cleans it."""
    since, until = (datetime.fromtimestamp(time, UTC) if time else None for time in (fault.since, fault.until))
    assert since
    failed_at = min((one.finished_at for one in builds if since < one.finished_at <= (until or NEVER)), default=since)
    last = stand_in(fault._replace(columns=fault.cause_columns))._replace(time=failed_at, blocks=False)
    return FailureWindow(last, Pass(since), failed_at, only_errored=False, mended_at=until)


def built_meanwhile(mesh: Mesh, cause: int, fault: Suspected, builds_of: BuildsOf) -> dict[int, tuple[str, ...]]:
    """The tables that still have what they read of a mended fault, each with those columns, or none for all."""
    trace = Trace(mesh, cause, [suspected_window(fault, builds_of([cause])[cause])], builds_of)
    columns = defaultdict(set)
    for place, node in zip(trace.bad_places.tolist(), owners(trace.bad_places).tolist(), strict=True):
        if node in trace.exposed and node != cause:
            columns[node].add(mesh.structure.columns.column(place))
    return {node: () if WHOLE in some else tuple(sorted(some)) for node, some in columns.items()}
