"""What incidents rest on at one moment: the failing checks, and the anomalies that are more than a hint."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple, Protocol

import numpy as np

from qss.checks.judging import MONITOR_SUITE, CurrentCheck
from qss.incidents.anomaly_causes import CanExplain, Symptoms, anomaly_causes, telling
from qss.model.arrays import numbers
from qss.model.decisions import Incident
from qss.model.records import Severity
from qss.scoring import trust
from qss.scoring.mesh import Mesh


class Trouble(NamedTuple):
    """What is wrong with one dataset."""

    failing: list[CurrentCheck]
    score: float
    """Its own score, or 100 if it has none, as when it has no checks and only its build failed."""
    cause: int | None = None
    """The dataset whose anomaly explains it."""


class Ending(NamedTuple):
    """When a failure ended."""

    time: datetime
    """By the evidence: the pass, the build or the decision."""
    known_at: datetime
    """When that evidence came."""


class Endings(Protocol):
    def of_checks(self, node: int, incident: Incident) -> Ending:
        """The end of the last of an incident's failures."""

    def of_exposure(self, node: int, incident: Incident) -> datetime | None:
        """When the last table that had its bad data was rebuilt, or was called clean. None if none had any."""


def identity(current: CurrentCheck) -> str:
    return f"{current.suite}: {current.label}"


def has_anomalies(incident: Incident) -> bool:
    return any(name.startswith(f"{MONITOR_SUITE}: ") for name in incident.checks)


def troubles(
    mesh: Mesh, incidents: Mapping[int, Incident], holding: Collection[int], now: datetime, can_explain: CanExplain
) -> dict[int, Trouble]:
    """`incidents` are the uncleared ones, by dataset. `holding` are the datasets whose anomaly holds a consumer."""
    nodes = np.flatnonzero(mesh.failures.failing & ~mesh.forgotten).tolist()
    failing = {node: list(mesh.qualities[node].failing) for node in nodes}
    anomalous = {node for node in mesh.suspicion.anomalies if not mesh.forgotten[node]}
    since = now - mesh.policy.defaults.echo_window
    causes = anomaly_causes(mesh, _symptoms(mesh, failing, incidents, since), since, can_explain) if anomalous else {}

    # An anomaly pages as a cause, and not as a symptom. Once it is part of an incident, it stays so.
    involved = {node for node in incidents.keys() & anomalous if has_anomalies(incidents[node])}
    paging = {*causes.values(), *holding, *(node for node in involved if incidents[node].pages)}
    for node in (involved | paging | (causes.keys() - failing.keys())) & anomalous:
        severity: Severity = "critical" if node in paging else "warning"
        anomalies = (one for one in mesh.qualities[node].anomalies if not one.blocks)
        failing.setdefault(node, []).extend(
            one._replace(check=one.check._replace(severity=severity)) for one in anomalies
        )
    scores = trust.published(np.nan_to_num(mesh.failures.own[list(failing)], nan=100)).tolist()
    return {
        node: Trouble(some, score, causes.get(node))
        for (node, some), score in zip(failing.items(), scores, strict=True)
    }


def _symptoms(mesh: Mesh, failing: Symptoms, incidents: Mapping[int, Incident], since: datetime) -> Symptoms:
    """What has gone wrong lately on suspect datasets, and is no echo yet. A check that has failed for weeks says
    nothing of today's anomaly above it."""
    symptoms = {}
    echoes = {node for node, incident in incidents.items() if incident.echo_of}
    nodes = numbers((failing.keys() | mesh.suspicion.anomalies.keys()) - echoes)
    for node in nodes[mesh.suspicion.suspect(nodes) & ~mesh.forgotten[nodes]].tolist():
        checks, incident = list(failing.get(node, ())), incidents.get(node)
        if incident and max(incident.opened_at, incident.moved_at) < since:
            checks = [one for one in checks if identity(one) not in incident.checks]
        if some := checks + [one.check for one in telling(mesh, node, since)]:
            symptoms[node] = some
    return symptoms
