"""Stewards' decisions. Each is stored with who made it and why, on its incident's timeline and in the audit log."""

from dataclasses import replace
from datetime import timedelta

from qss.checks.judging import is_called, label
from qss.documents.monitors import AcceptRequest
from qss.documents.operations import DecisionPage
from qss.documents.stewardship import (
    AckRequest,
    Decide,
    DecisionQuery,
    DecisionView,
    NoteRequest,
    OverrideRequest,
    ReleaseRequest,
    told_words,
)
from qss.incidents.evidence import identity
from qss.incidents.lifecycle import Change, nodes_of
from qss.model.decisions import Decision, Incident
from qss.model.errors import InvalidInput, NotFound
from qss.model.times import time_text
from qss.service.alerting.drafts import completed
from qss.service.alerting.falls import Falls
from qss.service.alerting.owners import OwnerMail
from qss.service.core import Service
from qss.service.mesh.snapshots import Snapshot
from qss.service.scheduler.alert_grouping import AlertGroups
from qss.service.scheduler.alerts import addressees, queue_alerts
from qss.service.stewards.acceptances import chosen_anomalies, store_acceptance
from qss.service.stewards.decider import Decider, deciding, last_ack, view_of
from qss.service.stewards.incidents import find_incident, incident_on
from qss.service.stewards.recovery import LATE_BUILDS
from qss.store.mesh import decisions
from qss.store.outcomes import incidents

_ACCEPTANCE_LISTED_FOR = timedelta(days=7)


def override(service: Service, request: OverrideRequest) -> DecisionView:
    with deciding(service) as decider:
        node, failing = decider.own_failures(request.id)
        incident = incident_on(decider.db, decider.mesh, node)
        decider.require_as_seen([node], request, incident)
        for pattern in request.checks:
            if not any(is_called(current.check, pattern) for current in failing):
                names = ", ".join(sorted({current.check.name for current in failing})[:10])
                raise NotFound(f"no failing check of {request.id} is called {pattern!r}; these fail: {names}")
        # A check's whole name means that check, and not its twins as well.
        patterns = set(request.checks or ["*"]) - {label(one.check) for one in failing}
        chosen = [
            one
            for one in failing
            if label(one.check) in request.checks or any(is_called(one.check, pattern) for pattern in patterns)
        ]
        if incident:  # if they fail again once this ends, that is news
            left = {name: since for name, since in incident.checks.items() if name not in map(identity, chosen)}
            incidents.save(decider.db, [replace(incident, checks=left)])
        draft = decider.draft_on_dataset("override", node, chosen, request.reason)
        draft = replace(draft, expires_at=None if request.duration is None else decider.now + request.duration)
        return decider.repeated(draft) or decider.store(draft)


def accept(service: Service, request: AcceptRequest) -> DecisionView:
    """Call a dataset's open anomalies normal. They end, and the monitors learn from their batch."""
    with deciding(service) as decider:
        node = decider.mesh.find(request.id)
        decider.mesh.catalog.require_owner(service.caller, node)
        none_is_left = not decider.mesh.qualities[node].anomalies
        if none_is_left and (same := decider.repeated(decider.draft_on_dataset("accept", node, [], request.reason))):
            return same
        decider.require_as_seen([node], request, incident_on(decider.db, decider.mesh, node))
        chosen = chosen_anomalies(decider.mesh, node, request)
        view = decider.store(decider.draft_on_dataset("accept", node, chosen, request.reason))
        store_acceptance(decider.db, decider.mesh.catalog[node].names, chosen, view.id, decider.now)
        return view


def reject(service: Service, request: Decide) -> DecisionView:
    """Reject a dataset's failing batch. The hold stays, and any override that had lifted it is revoked."""
    with deciding(service) as decider:
        node, failing = decider.own_failures(request.id)
        incident = incident_on(decider.db, decider.mesh, node)
        decider.require_as_seen([node], request, incident)
        for earlier in decider.snapshot.history.overrides.get(node, ()):
            decider.revoke(earlier, f"the batch was rejected: {request.reason}")
        if incident:  # the rejection is the news, not that they count again
            checks = incident.checks | dict.fromkeys(map(identity, failing))
            incidents.save(decider.db, [replace(incident, checks=checks)])
    with deciding(service) as decider:  # on the incident as it stands without them
        node, failing = decider.own_failures(request.id)
        draft = decider.draft_on_dataset("reject", node, failing, request.reason)
        if same := decider.repeated(draft):
            return same
        incident = incident_on(decider.db, decider.mesh, node)
        told = _ask_for_a_new_batch(service, decider, incident, request.reason) if incident else []
        return decider.store(draft, told_words(told, draft.domain)).model_copy(update={"told": told})


def _ask_for_a_new_batch(service: Service, decider: Decider, incident: Incident, reason: str) -> list[str]:
    """Returns the routes and the owners that a message was queued for."""
    mesh, tracked = decider.mesh, incidents.uncleared(decider.db)
    falls = Falls(mesh, tracked, {}, [])
    news = AlertGroups(mesh, tracked, falls)
    news.report(Change(replace(incident, pages=True), "rejected", ""), decider.now)
    drafts = news.drafts()
    if service.alerting.mail_url:
        drafts += OwnerMail(mesh, service.alerting, tracked, falls).rejection(incident, drafts)
    drafts = [replace(draft, note=f"{service.caller.name}: {reason}") for draft in drafts]
    alerts = completed(service.gate_context(decider.db, decider.snapshot), drafts, tracked)
    queue_alerts(service, decider.db, mesh.policy, alerts, decider.now)
    return [name for alert in alerts for name in addressees(mesh.policy, alert)]


def release(service: Service, request: ReleaseRequest) -> DecisionView:
    """Let a consumer go on despite an incident's whole group: an echo's root would else still hold it."""
    with deciding(service) as decider:
        mesh = decider.mesh
        consumer = mesh.find_domain(request.consumer)
        service.caller.require(consumer, "this release")
        incident = decider.open_incident(request.id)
        nodes = nodes_of(mesh, incidents.group(decider.db, incident.root))
        decider.require_as_seen(nodes, request, incident)
        troubles = {node: dict.fromkeys([*mesh.unresolved(node), *mesh.qualities[node].anomalies]) for node in nodes}
        covers = tuple(one.as_failing(mesh.catalog[node].id) for node, some in troubles.items() for one in some)
        draft = decider.draft("release", incident, request.reason, covers)
        draft = replace(draft, domain=consumer, expires_at=decider.now + request.duration)
        return decider.repeated(draft) or decider.store(draft)


def acknowledge(service: Service, request: AckRequest) -> DecisionView:
    with deciding(service) as decider:
        incident = decider.open_incident(request.id)
        service.caller.require(incident.domain, f"incident {incident.id}")
        # A check that runs every minute changes the evidence each time, which must not stop an acknowledgement.
        if request.seen_events is None or decider.worsening(incident, request):
            decider.require_as_seen(nodes_of(decider.mesh, [incident]), request, incident)
        draft = decider.draft("ack", incident, request.reason)
        if incident.acknowledged_by and (same := decider.repeated(draft)):
            return same
        incidents.save(decider.db, [replace(incident, acknowledged_by=service.caller.name)])
        return decider.store(draft)


def close(service: Service, request: Decide) -> DecisionView:
    """Close an incident, so that what was built from its bad data counts as clean. What still fails still counts."""
    with deciding(service) as decider:
        incident, tracer = find_incident(decider.db, decider.mesh, request.id), decider.snapshot.tracer(decider.db)
        service.caller.require(incident.domain, f"incident {incident.id}")
        causes = nodes_of(decider.mesh, [incident])
        covers = tuple(
            window.last.as_failing(decider.mesh.catalog[node].id)
            for node in causes
            for window in tracer.windows(node)
            if window.mended_at
        )
        draft = decider.draft("close", incident, request.reason, covers)
        if same := decider.repeated(draft):  # the first may have cleared the incident
            return same
        decider.require_as_seen(causes, request, decider.open_incident(request.id))
        if not covers and decider.mesh.exposed.keys().isdisjoint(causes):
            raise InvalidInput(f"no failure of incident {incident.id} has been mended yet; see `qss override`")
        return decider.store(draft)


def revoke(service: Service, request: NoteRequest) -> DecisionView:
    with deciding(service) as decider:
        is_number = request.id.isascii() and request.id.isdigit() and len(request.id) < 18
        decision = decisions.numbered(decider.db, int(request.id)) if is_number else None
        if decision is None:
            raise NotFound(f"no decision has the number {request.id!r}; see `qss decisions`")
        service.caller.require(decision.domain, f"decision {decision.id}")
        if decider.has_just_revoked(decision, request.reason):
            return view_of(decision, in_force=False).model_copy(update={"repeated": True})
        if decision.revoked_at:
            raise InvalidInput(f"decision {decision.id} was revoked at {time_text(decision.revoked_at)}")
        return view_of(decider.revoke(decision, request.reason), in_force=False)


def list_decisions(service: Service, query: DecisionQuery) -> DecisionPage:
    with service.reading() as (db, snapshot):
        wanted = every = decisions.every(db)
        if query.incident:
            incident = find_incident(db, snapshot.mesh, query.incident)
            wanted = _bearing_on(incident, incidents.group(db, incident.root), every)
            released = sorted({name for one in wanted if one.kind == "release" for name in one.datasets})
            uncleared = [one for one in (incident, *incidents.on(db, released)) if not one.cleared_at]
        else:
            uncleared = incidents.uncleared(db)
    views = [view_of(one, _in_force(one, snapshot, uncleared, every)) for one in wanted]
    views = [view for view in views if view.in_force or query.ended]
    return DecisionPage.of(views[query.window], len(views), query.offset)


def _bearing_on(incident: Incident, group: list[Incident], every: list[Decision]) -> list[Decision]:
    """A release may have been given on another incident of the group, or on a root that has cleared since."""
    opened = {one.dataset: one.opened_at for one in group if not one.cleared_at}

    def frees(release: Decision) -> bool:
        return any(opened[name] <= release.time for name in release.datasets & opened.keys())

    return [one for one in every if one.incident == incident.id or (one.kind == "release" and frees(one))]


def _in_force(decision: Decision, snapshot: Snapshot, uncleared: list[Incident], every: list[Decision]) -> bool:
    if not decision.stands(snapshot.now):
        return False
    if decision.kind == "ack":
        acknowledged = any(one.id == decision.incident and one.acknowledged_by for one in uncleared)
        return acknowledged and decision == last_ack(decision.incident, every)
    if decision.kind == "accept":
        return snapshot.now - decision.time < _ACCEPTANCE_LISTED_FOR
    if decision.kind == "close":
        return snapshot.now - decision.time < LATE_BUILDS
    if decision.kind == "release":
        covered = {one.dataset for one in decision.covers}
        return any(one.dataset in covered and one.opened_at <= decision.time for one in uncleared)
    qualities = [snapshot.mesh.qualities[node] for node in snapshot.mesh.catalog.fits(decision.dataset)]
    current = {one.result for quality in qualities for one in (*quality.failures, *quality.overridden)}
    return decision.expires_at is not None or any(one.result in current for one in decision.covers)
