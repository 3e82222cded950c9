"""The transaction in which a decision is made: on what fails now, once, and on the record."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import Connection

from qss.checks.judging import CurrentCheck
from qss.documents.stewardship import Decide, DecisionView
from qss.incidents.lifecycle import evidence_digest
from qss.model.decisions import Decision, DecisionKind, EventKind, Failing, Incident
from qss.model.errors import InvalidInput
from qss.model.times import time_text
from qss.model.words import listed
from qss.service.core import Service
from qss.service.scheduler.column_maps import parse_needed
from qss.service.scheduler.score import score_within
from qss.service.stewards.acceptances import withdraw_acceptance
from qss.service.stewards.decided_holds import review_holds
from qss.service.stewards.incidents import find_incident, incident_on
from qss.store.database import lock
from qss.store.mesh import decisions
from qss.store.mesh.changes import next_structure
from qss.store.outcomes import incidents, scoring

REPEATS_WITHIN = timedelta(minutes=1)
"""For this long, the same request is a second tap or a retry. Later it is a new decision, such as an extension."""

_EVENTS: dict[DecisionKind, EventKind] = {
    "override": "overridden",
    "reject": "rejected",
    "release": "released",
    "ack": "acknowledged",
    "close": "closed",
    "accept": "accepted",
}


class Decider:
    """Makes a decision in one transaction, with scores and incidents up to date, so it is about what fails now."""

    def __init__(self, service: Service, db: Connection) -> None:
        self._service, self.db = service, db
        self.snapshot = score_within(service, db).snapshot
        self.mesh, self.now = self.snapshot.mesh, self.snapshot.now
        self.changed: list[Decision] = []
        """The decisions that were made or revoked."""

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

    def require_as_seen(self, nodes: list[int], request: Decide, incident: Incident | None) -> None:
        """Refuse the decision if the failures have changed since the steward looked. A page may be hours old."""
        if request.seen not in (None, evidence_digest(self.mesh, nodes)):
            change = self.worsening(incident, request) or self._what_fails(nodes)
            raise InvalidInput(f"what fails has changed since you looked: {change}; look again, then decide")

    def worsening(self, incident: Incident | None, request: Decide) -> str | None:
        """How the incident has worsened since the steward looked, if it has and the request says when that was."""
        if incident is None or request.seen_events is None:
            return None
        unseen = incidents.timeline(self.db, incident.id)[request.seen_events :]
        last = next((one for one in reversed(unseen) if one.kind == "worsened"), None)
        return f"it worsened at {time_text(last.time)} ({last.detail})" if last else None

    def open_incident(self, reference: str) -> Incident:
        incident = find_incident(self.db, self.mesh, reference)
        if incident.cleared_at:
            raise InvalidInput(f"incident {incident.id} cleared at {time_text(incident.cleared_at)}")
        return incident

    def draft(self, kind: DecisionKind, incident: Incident, reason: str, covers: tuple[Failing, ...] = ()) -> Decision:
        """A decision about an incident, not yet stored."""
        actor = self._service.caller.name
        return Decision(kind, actor, reason, self.now, incident.domain, incident.dataset, covers, incident.id)

    def draft_on_dataset(self, kind: DecisionKind, node: int, failing: list[CurrentCheck], reason: str) -> Decision:
        entry, caller = self.mesh.catalog[node], self._service.caller
        domain = entry.domain if caller.acts_for(entry.domain) else caller.domains[0]
        covers = tuple(current.as_failing(entry.id) for current in failing)
        incident = incident_on(self.db, self.mesh, node)
        number = incident.id if incident else None
        return Decision(kind, caller.name, reason, self.now, domain, entry.id, covers, number)

    def repeated(self, draft: Decision) -> DecisionView | None:
        """The decision that a draft only repeats. A draft that covers nothing has found nothing left to decide."""
        last = decisions.latest(self.db, draft.dataset, draft.domain)
        if last is None or not last.stands(self.now) or self.now - last.time >= REPEATS_WITHIN:
            return None
        if _terms(last) != _terms(draft) or (draft.covers and set(draft.covers) != set(last.covers)):
            return None
        if draft.incident not in (None, last.incident):
            return None
        return view_of(last, in_force=True).model_copy(update={"repeated": True})

    def has_just_revoked(self, decision: Decision, reason: str) -> bool:
        """Whether a request to revoke a decision only repeats the one that did."""
        if not decision.revoked_at or self.now - decision.revoked_at >= REPEATS_WITHIN:
            return False
        words, actor = f"{reason} ({decision.kind} {decision.id} for ", self._service.caller.name
        events = incidents.timeline(self.db, decision.incident or 0)
        return any(one.kind == "revoked" and one.actor == actor and one.detail.startswith(words) for one in events)

    def store(self, draft: Decision, outcome: str = "") -> DecisionView:
        decision = decisions.add(self.db, draft)
        self._put_on_record(decision, decision.kind, _EVENTS[decision.kind], decision.reason, outcome)
        return view_of(decision, in_force=True)

    def revoke(self, decision: Decision, reason: str) -> Decision:
        is_current_ack = decision == last_ack(decision.incident, decisions.every(self.db, "ack"))
        revoked = decisions.revoke(self.db, decision, self.now)
        if is_current_ack and (incident := incidents.numbered(self.db, decision.incident or 0)):
            incidents.save(self.db, [replace(incident, acknowledged_by=None)])
        for node in self.mesh.catalog.fits(decision.dataset) if decision.kind == "accept" else ():
            withdraw_acceptance(self.db, self.mesh.catalog[node].names, decision.id, self.now)
        self._put_on_record(revoked, "revoke", "revoked", reason)
        return revoked

    def _put_on_record(self, decision: Decision, action: str, event: EventKind, reason: str, outcome: str = "") -> None:
        self.changed.append(decision)
        next_structure(self.db, decision.datasets)
        terms = [f"{decision.kind} {decision.id} for {decision.domain}"]
        terms += [f"incident {decision.incident}"] * bool(decision.incident)
        terms += [f"until {time_text(decision.expires_at)}"] if decision.expires_at else []
        terms += [f"checks: {', '.join(_names(decision.covers))}"] * bool(decision.covers)
        self._service.audit(self.db, action, decision.dataset, "; ".join(terms), reason)
        if decision.incident:
            detail = f"{reason} ({'; '.join(terms[:1] + terms[2:])})" + f". {outcome}" * bool(outcome)
            incidents.add_events(self.db, [(decision.incident, event, detail, self.now)], self._service.caller.name)

    def _what_fails(self, nodes: list[int]) -> str:
        qualities = [self.mesh.qualities[node] for node in nodes]
        failing = [one for its in qualities for one in (*its.failures, *its.overridden, *its.anomalies)]
        if not failing:
            return "nothing fails now"
        failing.sort(key=lambda one: one.time, reverse=True)
        return f"as of {time_text(failing[0].time)} it is {listed(one.label for one in failing)}"


@contextmanager
def deciding(service: Service) -> Iterator[Decider]:
    parse_needed(service)
    service.snapshot()  # the slow part, before the lock
    with service.store.write(locking=False) as db:
        scoring.keep_runs_out(db)
        lock(db)
        yield (decider := Decider(service, db))
    review_holds(service, decider.changed)
    service.on_change()


def last_ack(incident: int | None, newest_first: list[Decision]) -> Decision | None:
    return next((one for one in newest_first if one.kind == "ack" and one.incident == incident), None)


def view_of(decision: Decision, in_force: bool) -> DecisionView:
    return DecisionView.model_validate(vars(decision) | {"checks": _names(decision.covers), "in_force": in_force})


def _names(covers: tuple[Failing, ...]) -> list[str]:
    return sorted({one.name for one in covers})


def _terms(decision: Decision) -> tuple[object, ...]:
    return decision.kind, decision.actor, decision.reason, decision.expires_at and decision.expires_at - decision.time
