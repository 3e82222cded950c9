"""How incidents open, worsen and clear."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from ge_actions.identity import digest
from qss.checks.judging import POLICY_SUITE, CurrentCheck
from qss.incidents.anomaly_causes import CanExplain
from qss.incidents.echoes import group_echoes, group_under_anomalies
from qss.incidents.evidence import Ending, Endings, Trouble, has_anomalies, identity, troubles
from qss.model.decisions import EventKind, Incident
from qss.scoring.mesh import Mesh


class Change(NamedTuple):
    incident: Incident
    kind: EventKind
    detail: str
    ends_paging: bool = False
    """Whether this change leaves only warnings, so that the owner is no longer paged."""
    exposed: Collection[int] = ()

    @property
    def time(self) -> datetime | None:
        """When it happened, if that may be before the run that found it."""
        return {"cleared": self.incident.cleared_at, "recovering": self.incident.clearing_since}.get(self.kind)


def node_of(mesh: Mesh, incident: Incident) -> int | None:
    """The node of an incident's dataset, or None if its name now matches no dataset or several."""
    fits = mesh.catalog.fits(incident.dataset)
    return min(fits) if len(fits) == 1 else None


def nodes_of(mesh: Mesh, incidents: Iterable[Incident]) -> list[int]:
    """The nodes of the datasets whose incidents are still open."""
    return [node for one in incidents if not one.cleared_at and (node := node_of(mesh, one)) is not None]


def evidence_digest(mesh: Mesh, nodes: Iterable[int]) -> str:
    """A hash of the failures and anomalies on these datasets, overridden ones included. It changes whenever they do."""
    qualities = {mesh.catalog[node].id: mesh.qualities[node] for node in nodes}
    failures = (
        one.as_failing(name)
        for name, its in qualities.items()
        for one in (*its.failures, *its.overridden, *its.anomalies)
    )
    return digest(sorted(map(repr, failures)), 16)


def advance(
    mesh: Mesh,
    incidents: list[Incident],
    next_id: int,
    now: datetime,
    exposed_to: Callable[[int], Collection[int]],
    endings: Endings,
    holding: Collection[int] = (),
    can_explain: CanExplain = lambda *_: True,
) -> list[Change]:
    """Update the open incidents in place and return the changes. New incidents appear only in the changes.

    `holding` are the datasets whose anomaly holds a consumer.
    """
    nodes = [node_of(mesh, incident) for incident in incidents]
    going_on = ((node, one) for node, one in zip(nodes, incidents, strict=True) if not _is_over(mesh, one, now))
    by_node = {node: incident for node, incident in going_on if node is not None}
    failing = troubles(mesh, by_node, holding, now, can_explain)
    changes: list[Change] = []
    active: dict[int, Incident] = {}
    for node, incident in zip(nodes, incidents, strict=True):
        if node is not None:
            incident.dataset, incident.domain = (entry := mesh.catalog[node]).id, entry.domain
        if node is not None and node in failing and _is_over(mesh, incident, now):
            # No run came between the end of its delay and this failure, which is a new incident.
            incident.cleared_at = incident.clearing_since
            changes.append(Change(incident, "cleared", "its failures had ended before the next one began"))
        elif node is not None and node in failing and node not in active:
            active[node], incident.clearing_since, incident.recovering = incident, None, False
            changes += _improve(mesh, node, incident, failing[node], now)
            changes += _worsen(mesh, node, incident, failing[node], now)
        else:
            exposed = () if node is None or node in active else exposed_to(node)
            was_waiting = incident.recovering and not incident.checks
            _date_the_end(node, incident, bool(exposed), endings, now)
            changes += _wind_down(mesh, node, incident, exposed, was_waiting, now)

    ended = {incident.id for incident in incidents if incident.cleared_at}
    orphans = {node: incident for node, incident in active.items() if incident.echo_of in ended}
    for incident in incidents:
        if incident.echo_of in ended and not incident.cleared_at:
            if not incident.clearing_since:
                changes.append(Change(incident, "ungrouped", f"incident {incident.echo_of} cleared"))
            incident.echo_of = None

    newly_failing = mesh.catalog.by_id(failing.keys() - active.keys()).tolist()
    new = {node: _open(mesh, node, number, failing[node], now) for number, node in enumerate(newly_failing, next_id)}
    ungrouped, active = new | orphans, active | new
    if ungrouped and len(active) > 1:
        group_echoes(mesh, active, ungrouped)
    changes += [Change(incident, "opened", _describe(mesh, node, failing[node])) for node, incident in new.items()]
    causes = {node: one.cause for node, one in failing.items() if one.cause is not None}
    for node in group_under_anomalies(mesh, active, causes, incidents):
        if node not in new:
            changes.append(Change(active[node], "explained", f"by an anomaly on {mesh.catalog[causes[node]].id}"))

    # Mended before any run saw it fail, or the news of a build came late. What it blocks still needs an incident.
    in_hand = {node for node, incident in zip(nodes, incidents, strict=True) if not incident.cleared_at}
    unseen = mesh.catalog.by_id(mesh.exposed.keys() - failing.keys() - in_hand).tolist()
    for number, node in enumerate(unseen, next_id + len(new)):
        entry, failed_at = mesh.catalog[node], min(one.check.time for one in mesh.exposed[node].failures)
        incident = Incident(entry.id, entry.domain, now, failed_at, failed_at, 0, {}, pages=True, id=number)
        incident.clearing_since, incident.recovering = max(failed_at, endings.of_checks(node, incident).time), True
        changes.append(_recovering(incident, exposed_to(node)))
    return changes


def as_of(mesh: Mesh, incident: Incident, now: datetime) -> Incident:
    """The incident, as cleared if the next scoring run will clear it only because its delay has passed."""
    if incident.cleared_at or not _is_over(mesh, incident, now):
        return incident
    if (node := node_of(mesh, incident)) is not None and (mesh.failures.failing[node] or node in mesh.exposed):
        return incident
    return replace(incident, cleared_at=incident.clearing_since)


def _date_the_end(node: int | None, incident: Incident, is_exposed: bool, endings: Endings, now: datetime) -> None:
    """Set `clearing_since` to the time of the evidence: the last pass, and once nothing is exposed the last rebuild."""
    was_failing, was_recovering = incident.clearing_since is None, incident.recovering
    ended_at, incident.recovering = incident.clearing_since or incident.moved_at, is_exposed
    if was_failing:
        ending = Ending(now, now) if node is None else endings.of_checks(node, incident)
        incident.checks = {name: since or ending.known_at.timestamp() for name, since in incident.checks.items()}
        ended_at = max(ended_at, ending.time)
    if not is_exposed and (was_failing or was_recovering):
        rebuilt_at = None if node is None else endings.of_exposure(node, incident)
        ended_at = max(ended_at, min(now, rebuilt_at or (now if was_recovering else ended_at)))
    incident.clearing_since = ended_at


def delay_ends(mesh: Mesh, incident: Incident) -> datetime | None:
    """When an incident will have been quiet for `clear_after`. That runs from when the last pass came, and not from its
    own time, or results that come late would each open and clear an incident."""
    if incident.clearing_since is None:
        return None
    known_at = max(filter(None, incident.checks.values()), default=None)
    quiet_since = datetime.fromtimestamp(known_at, UTC) if known_at else incident.clearing_since
    return quiet_since + mesh.policy.rules(incident.domain).clear_after


def _is_over(mesh: Mesh, incident: Incident, now: datetime) -> bool:
    ends = delay_ends(mesh, incident)
    return ends is not None and ends <= now and not incident.recovering


def _wind_down(
    mesh: Mesh, node: int | None, incident: Incident, exposed: Collection[int], was_waiting: bool, now: datetime
) -> Iterator[Change]:
    """Clear an incident that has stopped failing, or mark it recovering while datasets still need a rebuild. It waits
    for `clear_after` first, which stops flapping, unless it `was_waiting` for those rebuilds alone."""
    if not was_waiting and now < (delay_ends(mesh, incident) or now):
        return
    if not exposed:
        incident.cleared_at = incident.clearing_since
        yield Change(incident, "cleared", _why_cleared(mesh, node, incident))
    elif incident.checks:
        incident.checks = {}
        yield _recovering(incident, exposed)


def _recovering(incident: Incident, exposed: Collection[int]) -> Change:
    return Change(incident, "recovering", f"its checks pass; datasets to rebuild: {len(exposed):,}", exposed=exposed)


def timers(mesh: Mesh, incident: Incident) -> Iterator[datetime]:
    """The times at which an incident could clear, improve or be due for a reminder."""
    rules = mesh.policy.rules(incident.domain)
    good_since = (datetime.fromtimestamp(time, UTC) for time in incident.checks.values() if time)
    yield from (since + rules.clear_after for since in (incident.clearing_since, *good_since) if since)
    yield (incident.paged_at or incident.opened_at) + rules.remind_after


def _open(mesh: Mesh, node: int, number: int, trouble: Trouble, now: datetime) -> Incident:
    entry, (failing, score, _) = mesh.catalog[node], trouble
    failed_at, checks = _failed_at(failing, now), dict.fromkeys(map(identity, failing))
    return Incident(entry.id, entry.domain, now, failed_at, failed_at, score, checks, _pages(failing), id=number)


def _improve(mesh: Mesh, node: int, incident: Incident, trouble: Trouble, now: datetime) -> Iterator[Change]:
    """Forget the checks that have been good for a while, so that a lasting warning cannot hide their next failure."""
    failing, score, _ = trouble
    current, patience = set(map(identity, failing)), mesh.policy.rules(incident.domain).clear_after.total_seconds()
    checks = {name: None if name in current else since or now.timestamp() for name, since in incident.checks.items()}
    incident.checks = {name: t for name, t in checks.items() if t is None or now.timestamp() - t < patience}
    if len(incident.checks) < len(checks):
        known = [one for one in failing if identity(one) in checks]
        if len(known) == len(failing):
            incident.worst_score = score
        paged, incident.pages = incident.pages, incident.pages and (_pages(known) or any(incident.checks.values()))
        yield Change(incident, "improved", _describe(mesh, node, trouble), ends_paging=paged and not incident.pages)


def _worsen(mesh: Mesh, node: int, incident: Incident, trouble: Trouble, now: datetime) -> Iterator[Change]:
    failing, score, _ = trouble
    fresh = [current for current in failing if identity(current) not in incident.checks]
    if fresh or score < incident.worst_score or (_pages(failing) and not incident.pages):
        incident.checks |= (news := dict.fromkeys(map(identity, fresh)))
        incident.worst_score = min(score, incident.worst_score)
        incident.moved_at = max(incident.moved_at, _failed_at(fresh or failing, now))
        incident.pages |= _pages(failing)
        incident.acknowledged_by = None  # what was acknowledged was less than this
        new_first = sorted(failing, key=lambda current: identity(current) not in news)
        yield Change(incident, "worsened", _describe(mesh, node, trouble._replace(failing=new_first)))


def _pages(failing: list[CurrentCheck]) -> bool:
    return any(current.blocks or current.check.severity == "critical" for current in failing)


def _failed_at(failing: list[CurrentCheck], now: datetime) -> datetime:
    """When the newest of these checks failed, by the result's own time and not by when it arrived. An old failure that
    is read today cannot explain what breaks today."""
    return max(now if current.suite == POLICY_SUITE else current.time for current in failing)


def _describe(mesh: Mesh, node: int, trouble: Trouble) -> str:
    failing = trouble.failing
    more = f" and {len(failing) - 3} more" if len(failing) > 3 else ""
    score = "" if np.isnan(own := mesh.failures.own[node]) else f"own score {own:.2f}; "
    named = (f"anomaly ({one.description})" if one.anomaly else one.label for one in failing[:3])
    return f"{score}failing: {', '.join(named)}{more}"


def _why_cleared(mesh: Mesh, node: int | None, incident: Incident) -> str:
    if node is not None and mesh.qualities[node].overridden:
        return "its failures are overridden"
    if has_anomalies(incident):
        return "its anomalies have ended; what was built from those batches may still have their rows"
    return "its checks pass" if node is not None and mesh.failures.own[node] == 100 else "its failures no longer count"
