"""The anomalies that are no longer open. The mesh does not keep them, so they are read from the store."""

from collections.abc import Iterator

from sqlalchemy import Connection

from qss.checks.anomalies import unretired
from qss.documents.answers import AnomalyView
from qss.scoring.mesh import Mesh
from qss.service.mesh.snapshots import Snapshot
from qss.store.monitors import profiles
from qss.views.anomalies import anomalies_in


def past_anomalies(db: Connection, mesh: Mesh, node: int | None) -> Iterator[AnomalyView]:
    """Of one dataset, or of all."""
    for finding in profiles.findings(db, None if node is None else mesh.catalog[node].names):
        if (its_node := mesh.catalog.node_of(finding.dataset)) is not None:
            yield from anomalies_in(mesh, its_node, finding)


def recent_bad_day(db: Connection, snapshot: Snapshot, node: int) -> AnomalyView | None:
    """An anomaly of a day shortly before a table's newest. The next normal day ends it, and leaves its rows there."""
    mesh = snapshot.mesh
    days = unretired(profiles.monitors_by_day(db, mesh.catalog[node].names), snapshot.history.retirements.get(node, ()))
    since = {one.series: one.time - mesh.rules(node).stale_after for one in days}
    past = past_anomalies(db, mesh, node) if since else ()
    of_rows = (one for one in past if one.state == "past" and one.metric != "schema" and one.series in since)
    return max((one for one in of_rows if one.time >= since[one.series]), key=lambda one: one.time, default=None)
