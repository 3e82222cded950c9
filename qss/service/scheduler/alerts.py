"""Put alerts in the outbox, in the transaction of the change that they are about."""

import uuid
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection

from ge_actions.identity import iso_time
from qss.alerts import text
from qss.alerts.alert import Alert
from qss.alerts.routes import all_routes, routes_of
from qss.documents.stewardship import Named, RouteOutcome, RouteTrial
from qss.incidents.lifecycle import advance, timers
from qss.lineage.columns import owners
from qss.model.decisions import Incident
from qss.model.errors import InvalidInput, Unavailable
from qss.model.outbox import Message
from qss.model.records import Score
from qss.policy.rules import Policy
from qss.service.core import Service
from qss.service.mesh.bad_records import setting_aside
from qss.service.mesh.snapshots import Snapshot
from qss.service.scheduler.alert_grouping import AlertGroups, reminders
from qss.service.scheduler.causes import CauseTracker, is_recent
from qss.service.stewards.recovery import exposure_check
from qss.store.bulk import chunks
from qss.store.outcomes import holds, incidents, outbox

MAX_IN_PAYLOAD = 1_000


class Tracked(NamedTuple):
    uncleared: list[Incident]
    regrouped: set[int]
    """The datasets whose incident is new, has ended, or has another root; and those that they have exposed."""
    alerts: list[Alert]
    due_at: datetime | None
    """When time alone could next change an incident."""


def track_incidents(
    db: Connection, snapshot: Snapshot, before: Mapping[str, Score], changed: Sequence[Score], causes: CauseTracker
) -> Tracked:
    """Update the incidents."""
    mesh, now, stored = snapshot.mesh, snapshot.now, incidents.uncleared(db)
    as_loaded = {incident.id: incident.copy() for incident in stored}
    may_hold = mesh.policy.holds_on_anomalies and mesh.suspicion.anomalies
    holding = mesh.catalog.with_ids(holds.open_causes(db, "anomaly")).tolist() if may_hold else []
    changes = advance(
        mesh, stored, incidents.next_number(db), now, exposure_check(db, snapshot), holding, causes.can_explain
    )
    tracked = stored + [change.incident for change in changes if change.incident.id not in as_loaded]
    changes += causes.update(tracked)
    alerts, deadlines = [], []
    if all_routes(mesh.policy):
        changes += reminders(db, mesh, stored, changes, now)
        news = AlertGroups(mesh, tracked)
        for change in changes:
            news.report(change, now)
        changes += news.ask_about_causes([one for one in tracked if is_recent(one, snapshot)])
        news.report_falls(before, changed)
        alerts, deadlines = news.alerts(), [now] * bool(changes)  # news puts a reminder off until the next run
    incidents.save(db, [incident for incident in tracked if incident != as_loaded.get(incident.id)])
    incidents.add_events(db, [(change.incident.id, change.kind, change.detail) for change in changes], now)
    deadlines += [time for incident in tracked for time in timers(mesh, incident) if time > now]
    roots = {id_: (one.root, one.dataset) for id_, one in as_loaded.items()}
    moved = (one for one in tracked if one.cleared_at or (one.root, one.dataset) != roots.get(one.id))
    regrouped = {node for one in moved for node in mesh.catalog.fits(one.dataset)}
    regrouped.update(*(owners(mesh.exposed[node].places).tolist() for node in regrouped & mesh.exposed.keys()))
    return Tracked([one for one in tracked if not one.cleared_at], regrouped, alerts, min(deadlines, default=None))


def queue_alerts(service: Service, db: Connection, policy: Policy, alerts: list[Alert], now: datetime) -> None:
    messages = []
    for alert in alerts:
        link = f"{service.alerting.public_url.rstrip('/')}/ui/incidents/{alert.root.id}"
        words = {"title": f"[QSS] Incident {alert.root.id}", "text": link}
        with setting_aside(f"the words of the alert about {alert.root.dataset}"):
            words = {"title": text.title(alert), "text": text.body(alert, link)}
        content = words | {
            "link": link,
            "incident": alert.root.model_dump(mode="json"),
            "changes": [{"change": news, **one.model_dump(mode="json")} for news, one in alert.own[:MAX_IN_PAYLOAD]],
            "fallen": [{"cause": cause, **one.model_dump(mode="json")} for one, cause in alert.fallen[:MAX_IN_PAYLOAD]],
            "fallen_count": len(alert.fallen),
            "causes": [one.model_dump(mode="json") for one in alert.causes],
        }
        messages += _messages(policy, alert.domain, alert.event, content, now)
    for some in chunks(messages):
        outbox.add(db, some, now)


def queue(db: Connection, policy: Policy, domain: str, event: str, content: dict[str, Any], now: datetime) -> None:
    outbox.add(db, _messages(policy, domain, event, content, now), now)


def try_routes(service: Service, request: Named) -> RouteTrial:
    """Send a test message on a domain's routes. It bypasses the outbox, so the answer says whether it worked."""
    from qss.alerts.channels import RouteChannel

    mesh = service.snapshot().mesh
    domain = mesh.find_domain(request.id)
    service.caller.require(domain, "this route")
    routes = routes_of(mesh.policy, domain)
    if not routes:
        raise InvalidInput(f"{domain} has no route: give it, or `defaults`, a `notify` list in the policy")
    words = {"title": "[QSS] A test", "text": "Somebody tried this route, and it works. Nothing is wrong."}
    outcomes = []
    for route in routes:
        message = Message(route.name, "test", domain, _envelope(domain, "test", service.clock()) | words)
        try:
            failures = RouteChannel(route, service.alerting.environment).send([message])
            error = next((failure.reason for failure in failures.values()), None)
        except Unavailable as outage:
            error = str(outage)
        outcomes.append(RouteOutcome(route=route.name, error=error))
    return RouteTrial(routes=outcomes)


def _messages(policy: Policy, domain: str, event: str, content: dict[str, Any], now: datetime) -> list[Message]:
    payload = _envelope(domain, event, now) | content
    key = domain[:200]  # a domain may be the start of any name, and PostgreSQL cannot index a long one
    return [Message(route.name, event, key, payload) for route in routes_of(policy, domain) if route.takes(event)]


def _envelope(domain: str, event: str, now: datetime) -> dict[str, Any]:
    return {"id": str(uuid.uuid4()), "event": event, "time": iso_time(now), "domain": domain}
