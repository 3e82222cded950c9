"""Put alerts in the outbox, in the transaction of the change that they are about."""

import uuid
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import Any, NamedTuple

from sqlalchemy import Connection

from ge_actions.identity import iso_time
from qss.alerts import text
from qss.alerts.alert import MAX_IN_PAYLOAD, Alert
from qss.alerts.mail import OWNERS, OwnerChannel
from qss.alerts.routes import Route, all_routes, routes_of
from qss.documents.stewardship import MailTrial, Named, RouteOutcome, RouteTrial
from qss.incidents.lifecycle import advance, timers
from qss.lineage.columns import owners
from qss.model.addresses import address_of
from qss.model.decisions import Incident
from qss.model.errors import InvalidInput, Unavailable
from qss.model.outbox import Message
from qss.model.records import Score
from qss.policy.rules import Policy
from qss.service.alerting.drafts import completed
from qss.service.alerting.falls import Falls
from qss.service.alerting.owners import OwnerMail
from qss.service.core import Service
from qss.service.mesh.bad_records import setting_aside
from qss.service.mesh.endings import StoredEndings
from qss.service.mesh.snapshots import Snapshot
from qss.service.operators.address import for_links
from qss.service.scheduler.alert_grouping import AlertGroups, reminders
from qss.service.scheduler.causes import CauseTracker, is_recent
from qss.service.scheduler.deliver import Channel
from qss.service.stewards.recovery import exposure_check
from qss.store.bulk import chunks
from qss.store.outcomes import holds, incidents, outbox

_A_TEST = {"title": "[QSS] A test", "text": "Somebody tried this route, and it works. Nothing is wrong."}


class Tracked(NamedTuple):
    uncleared: list[Incident]
    regrouped: set[int]
    """The datasets whose incident is new, has ended, or has another root; and those that they have exposed."""
    alerts: list[Alert]
    due_at: datetime | None
    """When time alone could next change an incident."""


def track_incidents(
    service: Service,
    db: Connection,
    snapshot: Snapshot,
    before: Mapping[str, Score],
    changed: Sequence[Score],
    causes: CauseTracker,
) -> Tracked:
    """Update the incidents."""
    mesh, now, stored = snapshot.mesh, snapshot.now, incidents.uncleared(db)
    as_loaded = {incident.id: incident.copy() for incident in stored}
    may_hold = mesh.policy.holds_on_anomalies and mesh.suspicion.anomalies
    holding = mesh.catalog.with_ids(holds.open_causes(db, "anomaly")).tolist() if may_hold else []
    exposed_to, endings = exposure_check(db, snapshot), StoredEndings(db, snapshot)
    changes = advance(mesh, stored, incidents.next_number(db), now, exposed_to, endings, holding, causes.can_explain)
    tracked = stored + [change.incident for change in changes if change.incident.id not in as_loaded]
    changes += causes.update(tracked)
    drafts, deadlines, falls = [], [], Falls(mesh, tracked, before, changed)
    if all_routes(mesh.policy):
        changes += reminders(db, mesh, stored, changes, now)
        news = AlertGroups(mesh, tracked, falls)
        for change in changes:
            news.report(change, now)
        changes += news.ask_about_causes([one for one in tracked if is_recent(one, snapshot)])
        news.report_falls()
        drafts, deadlines = news.drafts(), [now] * bool(changes)  # news puts a reminder off until the next run
    if service.alerting.mail_url and tracked:
        drafts += OwnerMail(mesh, service.alerting, tracked, falls).drafts(changes, drafts)
    incidents.save(db, [incident for incident in tracked if incident != as_loaded.get(incident.id)])
    incidents.add_events(db, [(one.incident.id, one.kind, one.detail, one.time or now) for one in changes])
    alerts = completed(service.gate_context(db, snapshot), drafts, tracked) if drafts else []
    deadlines += [time for incident in tracked for time in timers(mesh, incident) if time > now]
    roots = {id_: (one.root, one.dataset) for id_, one in as_loaded.items()}
    moved = (one for one in tracked if one.cleared_at or (one.root, one.dataset) != roots.get(one.id))
    regrouped = {node for one in moved for node in mesh.catalog.fits(one.dataset)}
    regrouped.update(*(owners(mesh.exposed[node].places).tolist() for node in regrouped & mesh.exposed.keys()))
    return Tracked([one for one in tracked if not one.cleared_at], regrouped, alerts, min(deadlines, default=None))


def queue_alerts(service: Service, db: Connection, policy: Policy, alerts: list[Alert], now: datetime) -> None:
    messages, site = [], for_links(service, db) if alerts else ""
    for alert in alerts:
        link = f"{site}/ui/incidents/{alert.root.id}"
        words = {"title": f"[QSS] Incident {alert.root.id}", "text": link}
        with setting_aside(f"the words of the alert about {alert.root.dataset}"):
            words = {"title": text.title(alert), "text": text.body(alert, link)}
        if alert.owner:
            messages.append(Message(OWNERS, alert.event, alert.owner, words | {"event": alert.event}))
            continue
        failures = islice(chain.from_iterable(alert.failures.values()), MAX_IN_PAYLOAD)
        content = words | {
            "link": link,
            "incident": alert.root.model_dump(mode="json"),
            "changes": [{"change": news, **one.model_dump(mode="json")} for news, one in alert.own[:MAX_IN_PAYLOAD]],
            "fallen": [{"cause": cause, **one.model_dump(mode="json")} for one, cause in alert.fallen],
            "fallen_count": alert.fallen_count,
            "causes": [one.model_dump(mode="json") for one in alert.causes],
            "failures": [one.model_dump(mode="json") for one in failures],
            "held": alert.held.model_dump(mode="json"),
            "next_steps": [one.model_dump(mode="json") for one in alert.next_steps],
        }
        messages += _messages(routes_of(policy, alert.domain), alert.domain, alert.event, content, now)
    for some in chunks(messages):
        outbox.add(db, some, now)


def addressees(policy: Policy, alert: Alert) -> list[str]:
    """The owner that an alert is mailed to, or the names of the routes that take it."""
    if alert.owner:
        return [alert.owner]
    return [route.name for route in routes_of(policy, alert.domain) if route.takes(alert.event)]


def queue(db: Connection, routes: list[Route], domain: str, event: str, content: dict[str, Any], now: datetime) -> None:
    outbox.add(db, _messages(routes, domain, event, content, now), now)


def try_routes(service: Service, request: Named) -> RouteTrial:
    """Send a test message on a domain's routes. It bypasses the outbox, so the answer says whether it worked."""
    from qss.alerts.channels import RouteChannel

    mesh = service.snapshot().mesh
    domain = mesh.find_domain(request.id)
    service.caller.require(domain, "this route")
    routes = routes_of(mesh.policy, domain)
    if not routes:
        raise InvalidInput(f"{domain} has no route: give it, or `defaults`, a `notify` list in the policy")
    payload, environment = _envelope(domain, "test", service.clock()) | _A_TEST, service.alerting.environment
    tried = [_tried(RouteChannel(one, environment), Message(one.name, "test", domain, dict(payload))) for one in routes]
    return RouteTrial(routes=tried)


def try_mail(service: Service, request: MailTrial) -> RouteTrial:
    """The same for the mail to owners."""
    if not service.alerting.mail_url:
        raise InvalidInput("owners are not mailed: set QSS_MAIL_URL")
    if (address := address_of(request.to)) is None:
        raise InvalidInput(f"{request.to!r} is not one mail address")
    message = Message(OWNERS, "test", address, _A_TEST | {"event": "test"})
    return RouteTrial(routes=[_tried(OwnerChannel(service.alerting), message)])


def _tried(channel: Channel, message: Message) -> RouteOutcome:
    try:
        error = next((failure.reason for failure in channel.send([message]).values()), None)
    except Unavailable as outage:
        error = str(outage)
    return RouteOutcome(route=message.destination, error=error)


def _messages(routes: list[Route], domain: str, event: str, content: dict[str, Any], now: datetime) -> list[Message]:
    payload = _envelope(domain, event, now) | content
    key = domain[:200]  # a domain may be the start of any name, and PostgreSQL cannot index a long one
    return [Message(route.name, event, key, payload) for route in routes if route.takes(event)]


def _envelope(domain: str, event: str, now: datetime) -> dict[str, Any]:
    return {"id": str(uuid.uuid4()), "event": event, "time": iso_time(now), "domain": domain}
