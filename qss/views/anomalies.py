"""Anomalies and monitors, as answers show them."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice

from qss.checks.quality import DatasetQuality, judged_outlier
from qss.documents.answers import AnomalyView, MonitorState, MonitorView
from qss.model.limits import MAX_CAUSES
from qss.monitors.series import Finding, Monitor
from qss.scoring.failures import Failure
from qss.scoring.mesh import Mesh


def open_anomalies(mesh: Mesh, node: int, now: datetime) -> list[AnomalyView]:
    return [_open(mesh, one, now) for one in mesh.suspicion.anomalies.get(node, ()) if not mesh.forgotten[node]]


def upstream_anomalies(mesh: Mesh, node: int, now: datetime) -> list[AnomalyView]:
    """The nearest few that make a dataset suspect."""
    above = (cause.failure for cause in mesh.suspicion.reaching(node).blocking() if cause.hops)
    return [_open(mesh, one, now) for one in islice(above, MAX_CAUSES)]


def anomalies_in(mesh: Mesh, node: int, finding: Finding) -> Iterator[AnomalyView]:
    """Those of a stored batch that count under today's policy, and are not open."""
    dataset, quality = mesh.catalog[node].id, mesh.qualities[node]
    still_open, overridden = ({one.anomaly for one in some} for some in (quality.anomalies, quality.overridden))
    for outlier in finding.outliers if mesh.rules(node).scoring else ():
        for current in judged_outlier(mesh.catalog, node, outlier, finding.series, finding.time, mesh.policy):
            if (anomaly := current.anomaly) and anomaly not in still_open:
                is_accepted = anomaly in overridden or any(one.covers(outlier) for one in finding.accepted)
                yield AnomalyView(dataset=dataset, **anomaly._asdict(), state="accepted" if is_accepted else "past")


def monitor_views(monitors: Sequence[Monitor], quality: DatasetQuality) -> list[MonitorView]:
    return [
        MonitorView(
            series=one.series,
            state=_state(one, quality),
            time=one.time,
            due_at=datetime.fromtimestamp(one.due.usual_at, UTC) if one.due else None,
        )
        for one in monitors
    ]


def _state(monitor: Monitor, quality: DatasetQuality) -> MonitorState:
    if any(one.partition == monitor.series for one in quality.anomalies):
        return "anomalous"
    return "learning" if monitor.learning else "normal"


def _open(mesh: Mesh, failure: Failure, now: datetime) -> AnomalyView:
    assert failure.check.anomaly
    view = AnomalyView(dataset=mesh.catalog[failure.reported_on].id, **failure.check.anomaly._asdict(), state="open")
    if view.metric == "lateness":  # it grows while the mesh stays as it is
        view.value = (now - view.time) / timedelta(hours=1)
    return view
