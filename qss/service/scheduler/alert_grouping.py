"""Groups incident changes into alerts, one for each root cause and domain."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache, cached_property, partial
from typing import cast

from sqlalchemy import Connection

from qss.alerts.alert import News
from qss.alerts.routes import routes_of
from qss.incidents import blast_radius
from qss.incidents.lifecycle import Change, node_of
from qss.model.arrays import numbers
from qss.model.decisions import Incident
from qss.scoring import trust
from qss.scoring.mesh import Mesh
from qss.service.alerting.drafts import Draft
from qss.service.alerting.falls import CRITICAL, Falls
from qss.store.outcomes import holds
from qss.views.why import causes_of


class AlertGroups:
    """Gathers one run's news by root cause and domain. It notes on the incidents what was told."""

    def __init__(self, mesh: Mesh, tracked: list[Incident], falls: Falls) -> None:
        self._mesh, self._falls = mesh, falls
        self._by_id = {incident.id: incident for incident in tracked}
        self._drafts: dict[tuple[int, str], Draft] = {}

    def report(self, change: Change, now: datetime) -> None:
        incident, kind = change.incident, change.kind
        is_news = change.ends_paging if kind == "improved" else kind == "reminded" or incident.pages
        if is_news and kind != "ungrouped":
            incident.paged_at = now
            node = node_of(self._mesh, incident)
            audience = [incident.domain] if node is None else self._audience(node, kind not in ("reminded", "rejected"))
            for domain in dict.fromkeys(
                [*audience, *(self._mesh.catalog[one].domain for one in self._mesh.catalog.by_id(change.exposed))]
            ):
                own = self._draft(incident.root, domain).own
                if kind != "explained" or all(one is not incident for _, one in own):  # other news gives the cause too
                    own.append((cast("News", kind), incident))
        if kind in ("cleared", "improved"):
            self._report_recoveries(self._by_id[incident.root])
        for (root, _), draft in self._drafts.items() if kind == "cleared" else ():
            if root == incident.id:
                draft.note = f"Why: {change.detail}."

    def ask_about_causes(self, incidents: Sequence[Incident]) -> list[Change]:
        """Tell the owners of these incidents' likely causes: once, and once more if a question becomes a finding."""
        ongoing = self._falls.ongoing.values()
        told = {(one.dataset, "likely") for one in ongoing if one.pages}
        told.update(pair for one in ongoing for pair in (one.asked or {}).items())
        changes = []
        for incident in filter(_has_more_to_ask, incidents):
            for cause in causes_of(self._mesh, incident, only_suspected=True):
                is_news = told.isdisjoint([(cause.dataset, cause.certainty), (cause.dataset, "likely")])
                told.add((cause.dataset, cause.certainty))
                # It is noted even if another incident has told them, because that one may end first.
                if (asked := incident.asked or {}).get(cause.dataset) != "likely":
                    incident.asked = {**asked, cause.dataset: cause.certainty}
                if is_news and cause.domain != incident.domain and routes_of(self._mesh.policy, cause.domain):
                    self._draft(incident.id, cause.domain).asked.append(cause.dataset)
                    changes.append(Change(incident, "suspected", f"{cause.domain} was told about {cause.dataset}"))
        return changes

    def report_falls(self) -> None:
        for node, level in self._falls:
            if (cause := self._falls.cause_of(node)) is None:
                continue
            root, dataset = self._by_id[cause.root], self._mesh.catalog[node].id
            for domain in self._audience(node):
                if cause.dataset == dataset:
                    is_news = not cause.pages and domain != cause.domain  # an owner is not paged for warnings
                else:
                    is_news = domain != root.domain or (not root.pages and level == CRITICAL)
                if is_news and level > root.told.get(domain, {}).get(dataset, 0):
                    root.told.setdefault(domain, {})[dataset] = level
                    self._draft(root.id, domain).fallen[node] = cause

    def drafts(self) -> list[Draft]:
        return [self._drafts[key] for key in sorted(self._drafts) if routes_of(self._mesh.policy, key[1])]

    def _draft(self, root: int, domain: str) -> Draft:
        if (root, domain) not in self._drafts:
            self._drafts[root, domain] = Draft(self._by_id[root], domain)
        return self._drafts[root, domain]

    def _report_recoveries(self, root: Incident) -> None:
        """Tell each domain what has recovered. Datasets that are still low move to their present cause."""
        for domain, told in list(root.told.items()):
            recovered, still_low = 0, {}
            fitting = {dataset: self._mesh.catalog.fits(dataset) for dataset in told}
            lowest_first = blast_radius.below_threshold(self._mesh, numbers(set[int]().union(*fitting.values())))
            places = {node: place for place, node in enumerate(lowest_first.tolist())}
            for dataset, nodes in fitting.items():
                low = sorted((node for node in nodes if node in places), key=places.__getitem__)
                del told[dataset]
                if low and (cause := self._falls.cause_of(low[0])):
                    level = blast_radius.LEVELS[trust.STATUSES[self._mesh.scores.status[low[0]]]]
                    self._by_id[cause.root].told.setdefault(domain, {})[dataset] = level
                    still_low[low[0]] = cause
                else:
                    recovered += 1
            if recovered or (root.cleared_at and still_low):
                draft = self._draft(root.id, domain)
                draft.recovered += recovered
                draft.still_low = still_low

    def _audience(self, node: int, with_subscribers: bool = True) -> list[str]:
        catalog = self._mesh.catalog
        owners = [catalog[one].domain for one in catalog.candidates(node) or [node]]
        subscribers = (name for name, pattern in self._subscriptions if catalog[node].matches(pattern))
        return list(dict.fromkeys([*owners, *(subscribers if with_subscribers else ())]))

    @cached_property
    def _subscriptions(self) -> list[tuple[str, str]]:
        return [(name, pattern) for name, domain in self._mesh.policy.domains.items() for pattern in domain.subscribe]


def _has_more_to_ask(incident: Incident) -> bool:
    asked = incident.asked or {}
    unasked = (one for one in incident.likely_causes or () if asked.get(one.dataset) not in (one.certainty, "likely"))
    return not incident.clearing_since and any(one.is_suspected for one in unasked)


def reminders(db: Connection, mesh: Mesh, stored: list[Incident], changes: list[Change], now: datetime) -> list[Change]:
    """The reminders due for unacknowledged incidents that hold something. An echo's go to its root, if that pages."""
    in_the_news = {change.incident.id for change in changes if change.kind not in ("ungrouped", "improved")}
    failing = {one.id: one for one in stored if one.recovering or not one.clearing_since}
    causes, due = cache(partial(holds.open_causes, db)), {}
    for one in failing.values():
        answerable = failing[one.root] if one.root in failing and failing[one.root].pages else one
        waited = now - (answerable.paged_at or answerable.opened_at)
        if not answerable.acknowledged_by and waited >= mesh.policy.rules(answerable.domain).remind_after:
            is_critical = trust.STATUSES[mesh.scores.status[mesh.catalog.find(one.dataset)]] == "critical"
            if (one.pages and is_critical) or one.dataset in causes():
                due[answerable.id] = answerable
    return [Change(one, "reminded", "nobody has acknowledged it") for one in due.values() if one.id not in in_the_news]
