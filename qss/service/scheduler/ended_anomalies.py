"""The tables that still have what they read of an anomaly which has ended."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from sqlalchemy import Connection

from qss.causes.exposure import built_meanwhile
from qss.checks.quality import judged_outlier
from qss.lineage.builds import JITTER, usual_gap
from qss.model.causes import Suspected
from qss.monitors.series import EndedOutlier
from qss.scoring.mesh import Mesh
from qss.service.mesh.bad_records import setting_aside
from qss.service.mesh.snapshots import Snapshot


def left_by_anomalies(
    db: Connection, snapshot: Snapshot, ended: Iterable[EndedOutlier]
) -> Iterator[tuple[int, Suspected]]:
    """Only those that are built less often than the anomaly's dataset. The others are about to be, in their turn."""
    mesh, builds_of = snapshot.mesh, snapshot.tracer(db).builds_of
    for cause, fault in _faults(mesh, ended) if snapshot.knows_builds else ():
        with setting_aside(f"what was built from {fault.cause}"):
            left = built_meanwhile(mesh, cause, fault, builds_of)
            gaps = {node: usual_gap(builds) for node, builds in builds_of([cause, *left]).items()}
            is_slower = (node for node in left if not gaps[node] or gaps[node] > gaps[cause] * JITTER)
            yield from ((node, fault._replace(columns=left[node])) for node in is_slower)


def _faults(mesh: Mesh, ended: Iterable[EndedOutlier]) -> Iterator[tuple[int, Suspected]]:
    """One for each dataset and period. What a gating anomaly has left is blocked, which is more than suspect."""
    columns = defaultdict(set)
    for one in ended:
        node = mesh.catalog.node_of(one.dataset)
        if node is not None and one.outlier.metric != "duration" and not mesh.structure.opted_out[node]:
            judged = judged_outlier(mesh.catalog, node, one.outlier, one.series, one.time, mesh.policy)
            if any(not current.blocks for current in judged):
                columns[node, one.passed_at.timestamp(), one.mended_at.timestamp()].add(one.outlier.column or "")
    for (node, since, until), names in columns.items():
        name, its_columns = mesh.catalog[node].id, () if "" in names else tuple(sorted(names))
        yield node, Suspected((), name, its_columns, "likely", None, name, since, until)
