"""Decide who is told what, and put it in the outbox, in the transaction of the change that it is about."""

import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import deepcopy
from datetime import datetime
from functools import cached_property
from typing import Any, cast

import numpy as np
from sqlalchemy import Connection

from ge_actions.identity import iso_time
from qss.model.decisions import Incident
from qss.model.errors import InvalidInput, Unavailable
from qss.model.outbox import Message
from qss.model.policy import Policy
from qss.model.records import Score
from qss.model.stewardship import Named, RouteOutcome, RouteTrial
from qss.notify import text
from qss.notify.alert import Alert, News
from qss.notify.routes import all_routes, routes_of
from qss.scoring import fallout, trust
from qss.scoring.explain import dataset_scores
from qss.scoring.incidents import Change, advance, node_of
from qss.scoring.mesh import Mesh
from qss.service.core import Service
from qss.service.incidents import summaries
from qss.store import holds, incidents, outbox

MAX_IN_PAYLOAD = 1_000


def track_incidents(
    service: Service, db: Connection, mesh: Mesh, before: Mapping[str, Score], changed: Sequence[Score], now: datetime
) -> None:
    stored = incidents.uncleared(db)
    as_loaded = {incident.id: deepcopy(incident) for incident in stored}
    changes = advance(mesh, stored, incidents.next_number(db), now)
    tracked = stored + [change.incident for change in changes if change.kind == "opened"]
    if all_routes(mesh.policy):
        changes += _reminders(db, mesh, stored, changes, now)
        news = Newsroom(mesh, tracked)
        for change in changes:
            news.report(change, now)
        news.report_falls([score for score in changed if _level(score) > _level(before.get(score.dataset))])
        queue_alerts(service, db, mesh.policy, news.alerts(), now)
    incidents.save(db, [incident for incident in tracked if incident != as_loaded.get(incident.id)])
    incidents.add_events(db, [(change.incident.id, change.kind, change.detail) for change in changes], now)


class Newsroom:
    """Gathers one run's news by root cause and domain. It notes on the incidents what was told."""

    def __init__(self, mesh: Mesh, tracked: list[Incident]) -> None:
        self._mesh = mesh
        self._by_id = {incident.id: incident for incident in tracked}
        self._own: dict[tuple[int, str], list[tuple[News, Incident]]] = defaultdict(list)
        self._fallen: dict[tuple[int, str], list[tuple[int, int]]] = defaultdict(list)

    def report(self, change: Change, now: datetime) -> None:
        incident = change.incident
        if change.kind == "cleared" and incident.echo_of is None:
            for domain in incident.told:
                self._own.setdefault((incident.id, domain), [])
        if incident.pages and change.kind != "ungrouped":
            incident.paged_at = now
            node = node_of(self._mesh, incident)
            only_owner = node is None or change.kind in ("reminded", "rejected")
            for domain in [incident.domain] if node is None or only_owner else self._audience(node):
                self._own[incident.root, domain].append((cast("News", change.kind), incident))

    def report_falls(self, crossed: list[Score]) -> None:
        blame = fallout.Blame(self._mesh)
        active = {node_of(self._mesh, one): one for one in self._by_id.values() if not one.clearing_since}
        for score in crossed:
            node = self._mesh.catalog.find(score.dataset)
            cause = blame.cause_of(node)
            if cause is None or cause not in active:
                continue
            root = self._by_id[active[cause].root]
            for domain in self._audience(node):
                is_own_news = domain == root.domain or (cause == node and active[cause].pages)
                if not is_own_news and _level(score) > root.told.get(domain, {}).get(score.dataset, 0):
                    root.told.setdefault(domain, {})[score.dataset] = _level(score)
                    self._fallen[root.id, domain].append((node, cause))

    def alerts(self) -> list[Alert]:
        mesh = self._mesh
        keys = sorted(key for key in self._own.keys() | self._fallen.keys() if routes_of(mesh.policy, key[1]))
        wanted = {root for root, _ in keys} | {incident.id for key in keys for _, incident in self._own[key]}
        rows = {row.id: row for row in summaries(mesh, [self._by_id[one] for one in wanted], self._by_id.values())}
        alerts = []
        for number, domain in keys:
            root, causes = self._by_id[number], dict(self._fallen[number, domain])
            fallen = fallout.below_threshold(mesh, np.array(sorted(causes), dtype=np.intp))
            alert = Alert(domain, rows[number], [(news, rows[one.id]) for news, one in self._own[number, domain]])
            alert.fallen = list(
                zip(dataset_scores(mesh, fallen), mesh.catalog.ids(causes[n] for n in fallen), strict=True)
            )
            if root.cleared_at:
                reported = [node for name in root.told.get(domain, ()) for node in mesh.catalog.fits(name)]
                alert.still_low = len(fallout.below_threshold(mesh, np.array(reported, dtype=np.intp)))
            elif any(one.id == number for _, one in alert.own) and (node := node_of(mesh, root)) is not None:
                alert.reach = fallout.by_domain(mesh, fallout.reach(mesh, node))
            alerts.append(alert)
        return alerts

    def _audience(self, node: int) -> list[str]:
        return list(dict.fromkeys([self._mesh.catalog[node].domain, *self._subscribers.get(node, ())]))

    @cached_property
    def _subscribers(self) -> dict[int, list[str]]:
        by_node = defaultdict(list)
        for name, domain in self._mesh.policy.domains.items():
            for node in {node for pattern in domain.subscribe for node in self._mesh.catalog.matching(pattern)}:
                by_node[node].append(name)
        return by_node


def queue_alerts(service: Service, db: Connection, policy: Policy, alerts: list[Alert], now: datetime) -> None:
    for alert in alerts:
        link = f"{service.alerting.public_url.rstrip('/')}/incidents/{alert.root.id}"
        content = {
            "title": text.title(alert),
            "text": text.body(alert, link),
            "link": link,
            "incident": alert.root.model_dump(mode="json"),
            "changes": [{"change": news, **one.model_dump(mode="json")} for news, one in alert.own[:MAX_IN_PAYLOAD]],
            "fallen": [{"cause": cause, **one.model_dump(mode="json")} for one, cause in alert.fallen[:MAX_IN_PAYLOAD]],
            "fallen_count": len(alert.fallen),
        }
        queue(db, policy, alert.domain, alert.event, content, now)


def queue(db: Connection, policy: Policy, domain: str, event: str, content: dict[str, Any], now: datetime) -> None:
    payload = _envelope(domain, event, now) | content
    routes = [route for route in routes_of(policy, domain) if route.takes(event)]
    outbox.add(db, [Message(route.name, event, domain, payload) for route in routes], now)


def try_routes(service: Service, request: Named) -> RouteTrial:
    """Send now, past the outbox, so that the answer says whether it worked."""
    from qss.notify.channels import RouteChannel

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


def _envelope(domain: str, event: str, now: datetime) -> dict[str, Any]:
    return {"id": str(uuid.uuid4()), "event": event, "time": iso_time(now), "domain": domain}


def _level(score: Score | None) -> int:
    return fallout.LEVELS.get(score.status, 0) if score else 0


def _reminders(
    db: Connection, mesh: Mesh, stored: list[Incident], changes: list[Change], now: datetime
) -> list[Change]:
    """For the root causes that hold something, and that nobody has acknowledged."""
    in_the_news = {change.incident.id for change in changes if change.kind != "ungrouped"}
    due = [
        one
        for one in stored
        if one.echo_of is None
        and one.pages
        and not (one.acknowledged_by or one.clearing_since or one.id in in_the_news)
        if now - (one.paged_at or one.opened_at) >= mesh.policy.rules(one.domain).remind_after
    ]
    if not due:
        return []
    causes = {reason.cause for hold in holds.all_open(db).values() if hold.enforced for reason in hold.reasons}
    critical = trust.STATUSES.index("critical")
    holding = {
        one.root
        for one in stored
        if not one.clearing_since
        if one.dataset in causes or mesh.scores.status[mesh.catalog.find(one.dataset)] == critical
    }
    return [Change(one, "reminded", "nobody has acknowledged it") for one in due if one.id in holding]
