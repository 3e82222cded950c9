"""Labels what reaches a table by whether the table has been built from it."""

from sqlalchemy import Connection

from qss.causes.exposure import suspected_window, window_of
from qss.documents.answers import Quality
from qss.service.mesh.cause_finder import CauseFinder
from qss.service.mesh.snapshots import Snapshot


def label_exposure(db: Connection, snapshot: Snapshot, node: int, document: Quality) -> None:
    mesh, tracer = snapshot.mesh, snapshot.tracer(db)
    is_reached = document.upstream_risks or document.suspect
    if not (is_reached and snapshot.knows_builds and tracer.tables_among([node])):
        return
    for risk in document.upstream_risks:
        risk.exposure = tracer.trace(mesh.catalog.find(risk.dataset), towards=node).label(node)

    for dataset in {one.dataset for one in document.upstream_anomalies}:
        cause = mesh.catalog.find(dataset)
        windows = [*map(window_of, CauseFinder(db, snapshot).symptoms(cause, mesh.qualities[cause].anomalies))]
        label = tracer.trace(cause, windows, towards=node).label_by_windows(node)
        for anomaly in (one for one in document.upstream_anomalies if one.dataset == dataset):
            anomaly.exposure = "unknown" if mesh.catalog[cause].candidates else label

    for view, (reached, reason) in zip(document.suspected, mesh.suspected(node), strict=False):
        causes = mesh.catalog.fits(reason.cause)
        if not reached.hops:
            view.exposure = "exposed"
        elif len(causes) == 1:
            cause = min(causes)
            window = suspected_window(reason, tracer.builds_of([cause])[cause])
            view.exposure = tracer.trace(cause, [window], towards=node).label_by_windows(node)
