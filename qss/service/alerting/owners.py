"""Decides which owners are mailed: once when an incident reaches them, once if they must rebuild, and when it ends.

Who has heard is kept on the incident at the root of a group, so it outlasts runs, echoes and restarts.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial

from qss.alerts.mail import owners_to_mail, route_recipients
from qss.alerts.routes import routes_of
from qss.incidents import blast_radius
from qss.incidents.lifecycle import Change, node_of
from qss.model.addresses import address_of, is_within
from qss.model.arrays import Nodes
from qss.model.decisions import Incident, Mailed
from qss.model.outbox import Alerting
from qss.scoring.mesh import Mesh
from qss.scoring.reach import blocked_by
from qss.service.alerting.drafts import Draft
from qss.service.alerting.falls import CRITICAL, Falls


class OwnerMail:
    """Gathers one run's news by root cause and owner. It notes on the incidents who was told."""

    def __init__(self, mesh: Mesh, alerting: Alerting, tracked: Sequence[Incident], falls: Falls) -> None:
        self._mesh, self._alerting, self._falls = mesh, alerting, falls
        self._by_id = {incident.id: incident for incident in tracked}
        self._drafts: dict[tuple[int, str], Draft] = {}
        self._addresses = cache(self._addresses_of)
        for echo in (one for one in tracked if one.mailed and one.echo_of in self._by_id):  # it was a root until now
            root = self._by_id[echo.root]
            root.mailed, echo.mailed = {**(echo.mailed or {}), **(root.mailed or {})}, None

    def drafts(self, changes: Sequence[Change], to_domains: Sequence[Draft]) -> list[Draft]:
        """`to_domains` are the same run's alerts by route. Whoever gets one of those gets no mail besides."""
        blocked = set()
        for change in changes:
            if change.kind in ("opened", "worsened") and change.incident.pages:
                blocked |= self._report_failure(change)
            elif change.kind == "recovering":
                self._report_rebuilds(change)
            elif change.kind == "cleared":
                self._report_echoes_left(change.incident)
        for node, level in self._falls:
            if node not in blocked and self._addresses(node) and (cause := self._cause_to_tell(node, level)):
                self._report_fall(node, cause)
        on_routes = self._on_routes(to_domains)
        news = [self._drafts[key] for key in sorted(self._drafts) if key not in on_routes]
        self._note((one.root, str(one.owner), "told_to_rebuild" if _is_of_rebuilds(one) else "told") for one in news)
        self._note(
            (self._by_id[root], address, "by_route")
            for (root, address), stays in on_routes.items()
            if stays and address not in (self._by_id[root].mailed or {})
        )
        ends = [draft for change in changes if change.kind == "cleared" for draft in self._all_clear(change)]
        return news + [one for one in ends if (one.root.id, str(one.owner)) not in on_routes]

    def rejection(self, incident: Incident, to_domains: Sequence[Draft]) -> list[Draft]:
        """Asks the dataset's owners for a new batch, whatever they have heard before."""
        root, on_routes = self._by_id[incident.root], self._on_routes(to_domains)
        addresses = () if (node := node_of(self._mesh, incident)) is None else self._addresses(node)
        return [
            Draft(root, owner=one, own=[("rejected", incident)]) for one in addresses if (root.id, one) not in on_routes
        ]

    def _report_failure(self, change: Change) -> set[int]:
        """Returns the datasets that it blocks. They are told of it even if another incident had made them critical."""
        mesh, incident = self._mesh, change.incident
        if (node := node_of(mesh, incident)) is None:
            return set()
        for meant in mesh.catalog.candidates(node) or [node]:
            for draft in self._first_mails(meant, incident):
                if ("opened", incident) not in draft.own:  # to them it is new, even if it has only worsened
                    draft.own.append(("opened", incident))
        below = blocked_by(mesh.failures, node)
        blocked = blast_radius.below_threshold(mesh, below[mesh.listed[below]]).tolist()
        for one in blocked:
            self._report_fall(one, incident)
        return set(blocked)

    def _report_fall(self, node: int, cause: Incident) -> None:
        if self._addresses(node) and self._mesh.catalog[node].id != cause.dataset:
            for draft in self._first_mails(node, cause):
                draft.fallen.setdefault(node, cause)

    def _report_rebuilds(self, change: Change) -> None:
        incident, root = change.incident, self._by_id[change.incident.root]
        own = [] if (node := node_of(self._mesh, incident)) is None else [node]
        for address in {address for node in (*own, *change.exposed) for address in self._addresses(node)}:
            if (root.mailed or {}).get(address) != "told_to_rebuild":
                self._draft(root, address).own.append(("recovering", incident))

    def _report_echoes_left(self, ended: Incident) -> None:
        """An echo that outlasts its root is now for its owner to mend, who may have heard only of the root."""
        if not (waiting := ended.mailed_owners):
            return
        for node, echo in self._failing(self._below(ended)):
            heir = self._by_id[echo.root]
            for address in waiting.intersection(self._addresses(node)).difference(heir.mailed or ()):
                draft = self._draft(heir, address)
                draft.note = f"The incident on {ended.dataset} has cleared, and this one has not."
                if ("opened", echo) not in draft.own:
                    draft.own.append(("opened", echo))

    def _all_clear(self, change: Change) -> Iterator[Draft]:
        """Whoever still has a dataset in trouble below it is handed on to that incident, and hears when it ends."""
        root = change.incident
        if not (waiting := root.mailed_owners):
            return
        handed_on: list[tuple[Incident, str, Mailed]] = []
        for node, cause in self._still_in_trouble(root, waiting):
            heir = self._by_id[cause.root]
            for address in waiting.intersection(self._addresses(node)):
                waiting.remove(address)
                handed_on += [] if address in (heir.mailed or {}) else [(heir, address, "told")]
        self._note(handed_on)
        for address in sorted(waiting):
            yield Draft(root, owner=address, own=[("cleared", root)], note=f"Why: {change.detail}.")

    def _still_in_trouble(self, ended: Incident, waiting: set[str]) -> Iterator[tuple[int, Incident]]:
        mesh, below = self._mesh, self._below(ended)
        yield from self._failing(below)
        low = blast_radius.below_threshold(mesh, below[mesh.listed[below]])
        for node, level in zip(low.tolist(), blast_radius.levels(mesh.scores_of(low).status).tolist(), strict=True):
            if not waiting.isdisjoint(self._addresses(node)) and (cause := self._cause_to_tell(node, level)):
                yield node, cause

    def _below(self, incident: Incident) -> Nodes:
        return self._mesh.graph.search_downstream([*self._mesh.catalog.fits(incident.dataset)]).reached()

    def _failing(self, nodes: Nodes) -> Iterator[tuple[int, Incident]]:
        """Those that have an incident of their own, and not for warnings alone."""
        for node in nodes[self._mesh.failures.failing[nodes]].tolist():
            if (own := self._falls.ongoing.get(self._mesh.catalog[node].id)) and own.pages:
                yield node, own

    def _cause_to_tell(self, node: int, level: int) -> Incident | None:
        """Warnings are no reason to mail anybody, until they make a dataset critical."""
        cause = self._falls.cause_of(node)
        return cause if cause and (cause.pages or level == CRITICAL) else None

    def _first_mails(self, node: int, about: Incident) -> list[Draft]:
        root = self._by_id[about.root]
        return [self._draft(root, address) for address in self._addresses(node) if address not in (root.mailed or {})]

    def _draft(self, root: Incident, address: str) -> Draft:
        if (root.id, address) not in self._drafts:
            self._drafts[root.id, address] = Draft(root, owner=address)
        return self._drafts[root.id, address]

    def _on_routes(self, to_domains: Sequence[Draft]) -> dict[tuple[int, str], bool]:
        """Whom those reach, by root cause; each with whether the route will go on telling them about it."""
        recipients = cache(partial(route_recipients, environment=self._alerting.environment))
        reached: dict[tuple[int, str], bool] = {}
        for draft in to_domains:
            for route in routes_of(self._mesh.policy, draft.domain):
                for address in recipients(route) if isinstance(route.target, str) else ():
                    key = draft.root.id, address
                    reached[key] = reached.get(key, False) or bool(draft.own or draft.fallen)
        return reached

    def _addresses_of(self, node: int) -> tuple[str, ...]:
        addresses = filter(None, map(address_of, owners_to_mail(self._mesh, node)))
        return tuple({one: None for one in addresses if is_within(one, self._alerting.mail_domains)})

    @staticmethod
    def _note(told: Iterable[tuple[Incident, str, Mailed]]) -> None:
        """An incident's record is replaced and not changed, since a copy of it shows what must be saved."""
        records: dict[int, dict[str, Mailed]] = {}
        for incident, address, how in told:
            if incident.id not in records:
                incident.mailed = records[incident.id] = dict(incident.mailed or {})
            records[incident.id][address] = how


def _is_of_rebuilds(draft: Draft) -> bool:
    return any(news == "recovering" for news, _ in draft.own)
