"""Stewards' decisions. Each is stored with who made it and why, on its incident's timeline and in the audit log."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection

from qss.checks.judging import CurrentCheck, is_called, label
from qss.documents.monitors import AcceptRequest
from qss.documents.operations import DecisionPage
from qss.documents.stewardship import Decide, DecisionQuery, DecisionView, NoteRequest, OverrideRequest, ReleaseRequest
from qss.incidents.evidence import identity
from qss.incidents.lifecycle import Change, evidence_digest, nodes_of
from qss.model.decisions import Decision, DecisionKind, EventKind, Failing, Incident
from qss.model.errors import InvalidInput, NotFound
from qss.model.times import time_text
from qss.service.core import Service
from qss.service.mesh.snapshots import Snapshot
from qss.service.scheduler.alert_grouping import AlertGroups
from qss.service.scheduler.alerts import queue_alerts
from qss.service.scheduler.column_maps import parse_needed
from qss.service.scheduler.score import score_within
from qss.service.stewards.acceptances import chosen_anomalies, store_acceptance, withdraw_acceptance
from qss.service.stewards.incidents import find_incident, incident_on
from qss.service.stewards.recovery import LATE_BUILDS
from qss.store.database import lock
from qss.store.mesh import decisions
from qss.store.mesh.changes import next_structure
from qss.store.outcomes import incidents, scoring

_ACCEPTANCE_LISTED_FOR = timedelta(days=7)
_EVENTS: dict[DecisionKind, EventKind] = {
    "override": "overridden",
    "reject": "rejected",
    "release": "released",
    "ack": "acknowledged",
    "close": "closed",
    "accept": "accepted",
}


def override(service: Service, request: OverrideRequest) -> DecisionView:
    with _deciding(service) as decider:
        node, failing = decider.own_failures(request.id)
        decider.require_as_seen([node], request)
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
        if incident := incident_on(decider.db, decider.mesh, node):  # if they fail again once this ends, that is news
            left = {name: since for name, since in incident.checks.items() if name not in map(identity, chosen)}
            incidents.save(decider.db, [replace(incident, checks=left)])
        expires_at = request.duration and decider.now + request.duration
        return decider.decide_on_dataset("override", node, chosen, request.reason, expires_at=expires_at)


def accept(service: Service, request: AcceptRequest) -> DecisionView:
    """Call a dataset's open anomalies normal. They end, and the monitors learn from their batch."""
    with _deciding(service) as decider:
        node = decider.mesh.find(request.id)
        decider.mesh.catalog.require_owner(service.caller, node)
        decider.require_as_seen([node], request)
        chosen = chosen_anomalies(decider.mesh, node, request)
        view = decider.decide_on_dataset("accept", node, chosen, request.reason)
        store_acceptance(decider.db, decider.mesh.catalog[node].names, chosen, view.id, decider.now)
        return view


def reject(service: Service, request: Decide) -> DecisionView:
    """Reject a dataset's failing batch. The hold stays, and any override that had lifted it is revoked."""
    with _deciding(service) as decider:
        node, failing = decider.own_failures(request.id)
        decider.require_as_seen([node], request)
        for earlier in decider.snapshot.history.overrides.get(node, ()):
            decider.revoke(earlier, f"the batch was rejected: {request.reason}")
        if incident := incident_on(
            decider.db, decider.mesh, node
        ):  # the rejection is the news, not that they count again
            incidents.save(
                decider.db, [replace(incident, checks=incident.checks | dict.fromkeys(map(identity, failing)))]
            )
    with _deciding(service) as decider:  # on the incident as it stands without them
        node, failing = decider.own_failures(request.id)
        if incident := incident_on(decider.db, decider.mesh, node):
            news = AlertGroups(decider.mesh, incidents.uncleared(decider.db))
            news.report(Change(replace(incident, pages=True), "rejected", ""), decider.now)
            alerts = [replace(alert, note=f"{service.caller.name}: {request.reason}") for alert in news.alerts()]
            queue_alerts(service, decider.db, decider.mesh.policy, alerts, decider.now)
        return decider.decide_on_dataset("reject", node, failing, request.reason)


def release(service: Service, request: ReleaseRequest) -> DecisionView:
    with _deciding(service) as decider:
        consumer = decider.mesh.find_domain(request.consumer)
        service.caller.require(consumer, "this release")
        incident = decider.open_incident(request.id)
        nodes = nodes_of(decider.mesh, incidents.group(decider.db, incident.id))
        decider.require_as_seen(nodes, request)
        mesh = decider.mesh
        troubles = {node: dict.fromkeys([*mesh.unresolved(node), *mesh.qualities[node].anomalies]) for node in nodes}
        covers = [one.as_failing(mesh.catalog[node].id) for node, some in troubles.items() for one in some]
        fields = {"covers": tuple(covers), "expires_at": decider.now + request.duration}
        return decider.decide("release", consumer, incident.dataset, incident, request.reason, **fields)


def acknowledge(service: Service, request: NoteRequest) -> DecisionView:
    with _deciding(service) as decider:
        incident = decider.open_incident(request.id)
        service.caller.require(incident.domain, f"incident {incident.id}")
        incidents.save(decider.db, [replace(incident, acknowledged_by=service.caller.name)])
        return decider.decide("ack", incident.domain, incident.dataset, incident, request.reason)


def close(service: Service, request: Decide) -> DecisionView:
    """Close an incident, so that what was built from its bad data counts as clean. What still fails still counts."""
    with _deciding(service) as decider:
        incident, tracer = decider.open_incident(request.id), decider.snapshot.tracer(decider.db)
        service.caller.require(incident.domain, f"incident {incident.id}")
        causes = nodes_of(decider.mesh, [incident])
        covers = [
            window.last.as_failing(decider.mesh.catalog[node].id)
            for node in causes
            for window in tracer.windows(node)
            if window.mended_at
        ]
        if not covers and decider.mesh.exposed.keys().isdisjoint(causes):
            raise InvalidInput(f"no failure of incident {incident.id} has been mended yet; see `qss override`")
        return decider.decide(
            "close", incident.domain, incident.dataset, incident, request.reason, covers=tuple(covers)
        )


def revoke(service: Service, request: NoteRequest) -> DecisionView:
    with _deciding(service) as decider:
        is_number = request.id.isascii() and request.id.isdigit() and len(request.id) < 18
        decision = decisions.numbered(decider.db, int(request.id)) if is_number else None
        if decision is None:
            raise NotFound(f"no decision has the number {request.id!r}; see `qss decisions`")
        service.caller.require(decision.domain, f"decision {decision.id}")
        if decision.revoked_at:
            raise InvalidInput(f"decision {decision.id} was revoked at {time_text(decision.revoked_at)}")
        return _view(decider.revoke(decision, request.reason), in_force=False)


def list_decisions(service: Service, query: DecisionQuery) -> DecisionPage:
    with service.reading() as (db, snapshot):
        uncleared, every = incidents.uncleared(db), decisions.every(db)
    views = [_view(one, _in_force(one, snapshot, uncleared, every)) for one in every]
    views = [view for view in views if view.in_force or query.ended]
    return DecisionPage.of(views[query.window], len(views), query.offset)


class _Decider:
    """Makes a decision in one transaction, with scores and incidents up to date, so it is about what fails now."""

    def __init__(self, service: Service, db: Connection) -> None:
        self._service, self.db = service, db
        self.snapshot = score_within(service, db).snapshot
        self.mesh, self.now = self.snapshot.mesh, self.snapshot.now

    def own_failures(self, name: str) -> tuple[int, list[CurrentCheck]]:
        node = self.mesh.find(name)
        entry, quality = self.mesh.catalog[node], self.mesh.qualities[node]
        self.mesh.catalog.require_owner(self._service.caller, node)
        if not quality.failures and not quality.overridden:
            hint = (
                "`qss accept` is for its anomaly"
                if quality.anomalies
                else "`qss show` names the cause if it is upstream"
            )
            raise InvalidInput(f"no check of {entry.id} fails; {hint}")
        return node, [*quality.failures, *quality.overridden]

    def require_as_seen(self, nodes: list[int], request: Decide) -> None:
        """Refuse the decision if the failures have changed since the steward looked. A page may be hours old."""
        if request.seen not in (None, evidence_digest(self.mesh, nodes)):
            raise InvalidInput("what fails has changed since you looked; look again, then decide")

    def open_incident(self, reference: str) -> Incident:
        incident = find_incident(self.db, self.mesh, reference)
        if incident.cleared_at:
            raise InvalidInput(f"incident {incident.id} cleared at {time_text(incident.cleared_at)}")
        return incident

    def decide_on_dataset(
        self, kind: DecisionKind, node: int, failing: list[CurrentCheck], reason: str, **fields: Any
    ) -> DecisionView:
        entry, caller = self.mesh.catalog[node], self._service.caller
        domain = entry.domain if caller.acts_for(entry.domain) else caller.domains[0]
        covers = tuple(current.as_failing(entry.id) for current in failing)
        return self.decide(
            kind, domain, entry.id, incident_on(self.db, self.mesh, node), reason, covers=covers, **fields
        )

    def decide(
        self, kind: DecisionKind, domain: str, dataset: str, incident: Incident | None, reason: str, **fields: Any
    ) -> DecisionView:
        actor, number = self._service.caller.name, incident.id if incident else None
        decision = decisions.add(
            self.db, Decision(kind, actor, reason, self.now, domain, dataset, incident=number, **fields)
        )
        self._put_on_record(decision, kind, _EVENTS[kind], reason)
        return _view(decision, in_force=True)

    def revoke(self, decision: Decision, reason: str) -> Decision:
        is_current_ack = decision == _last_ack(decision.incident, decisions.every(self.db, "ack"))
        revoked = decisions.revoke(self.db, decision, self.now)
        if is_current_ack and (incident := incidents.numbered(self.db, decision.incident or 0)):
            incidents.save(self.db, [replace(incident, acknowledged_by=None)])
        for node in self.mesh.catalog.fits(decision.dataset) if decision.kind == "accept" else ():
            withdraw_acceptance(self.db, self.mesh.catalog[node].names, decision.id, self.now)
        self._put_on_record(decision, "revoke", "revoked", reason)
        return revoked

    def _put_on_record(self, decision: Decision, action: str, event: EventKind, reason: str) -> None:
        next_structure(self.db, [decision.dataset, *(one.dataset for one in decision.covers)])
        terms = [f"{decision.kind} {decision.id} for {decision.domain}"]
        terms += [f"incident {decision.incident}"] * bool(decision.incident)
        terms += [f"until {time_text(decision.expires_at)}"] if decision.expires_at else []
        terms += [f"checks: {', '.join(_names(decision.covers))}"] * bool(decision.covers)
        self._service.audit(self.db, action, decision.dataset, "; ".join(terms), reason)
        if decision.incident:
            detail = f"{reason} ({'; '.join(terms[:1] + terms[2:])})"
            incidents.add_events(self.db, [(decision.incident, event, detail)], self.now, self._service.caller.name)


@contextmanager
def _deciding(service: Service) -> Iterator[_Decider]:
    parse_needed(service)
    service.snapshot()  # the slow part, before the lock
    with service.store.write(locking=False) as db:
        scoring.keep_runs_out(db)
        lock(db)
        yield _Decider(service, db)
    service.on_change()


def _last_ack(incident: int | None, newest_first: list[Decision]) -> Decision | None:
    return next((one for one in newest_first if one.kind == "ack" and one.incident == incident), None)


def _in_force(decision: Decision, snapshot: Snapshot, uncleared: list[Incident], every: list[Decision]) -> bool:
    if not decision.stands(snapshot.now):
        return False
    if decision.kind == "ack":
        acknowledged = any(one.id == decision.incident and one.acknowledged_by for one in uncleared)
        return acknowledged and decision == _last_ack(decision.incident, every)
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


def _names(covers: tuple[Failing, ...]) -> list[str]:
    return sorted({one.name for one in covers})


def _view(decision: Decision, in_force: bool) -> DecisionView:
    return DecisionView.model_validate(vars(decision) | {"checks": _names(decision.covers), "in_force": in_force})
