"""A scoring run's search for the causes of incidents. It looks again only where something has changed."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from sqlalchemy import Connection

from qss.causes.merging import Found
from qss.incidents.lifecycle import Change, node_of
from qss.lineage.adjacency import UNREACHED
from qss.model.arrays import numbers
from qss.model.causes import LikelyCause
from qss.model.decisions import Incident
from qss.model.limits import MAX_CAUSES
from qss.service.mesh.bad_records import setting_aside
from qss.service.mesh.cause_finder import CauseFinder
from qss.service.mesh.last_run import Searched
from qss.service.mesh.snapshots import Snapshot
from qss.store.monitors import profiles


class CauseTracker:
    def __init__(self, db: Connection, snapshot: Snapshot, last: Mapping[int, Searched]) -> None:
        self._db, self._snapshot, self._mesh = db, snapshot, snapshot.mesh
        self._known = _still_valid(db, snapshot, last)
        self.searched: dict[int, Searched] = {}
        """By dataset, what this run has used. The next one starts from it."""

    def can_explain(self, cause: int, node: int) -> bool:
        """Whether what is wrong on one dataset can have come down to another, past the datasets between."""
        searched = self._search(node)
        return cause in searched.accused or (searched.is_cut_short and cause not in searched.examined)

    def update(self, incidents: Sequence[Incident]) -> Iterator[Change]:
        """Set the likely causes of the roots that page, and yield a change where one has been found since it opened."""
        for incident in incidents:
            if incident.echo_of or not incident.pages:
                incident.likely_causes = None
                continue
            self._follow_renames(incident)
            node = node_of(self._mesh, incident)
            if node is not None and not incident.clearing_since and self._is_due(incident):
                before, incident.likely_causes = incident.likely_causes, self._search(node).causes
                first = _likely_elsewhere(incident.likely_causes, incident)
                was_told = first and (incident.asked or {}).get(first) == "likely"
                if before is not None and first and first != _likely_elsewhere(before, incident) and not was_told:
                    yield Change(incident, "explained", f"it most likely began on {first}")

    def _follow_renames(self, incident: Incident) -> None:
        catalog = self._mesh.catalog

        def current(name: str) -> str:
            fits = () if name == incident.dataset else catalog.fits(name)
            return catalog[min(fits)].id if len(fits) == 1 else name

        if incident.likely_causes:
            incident.likely_causes = [one._replace(dataset=current(one.dataset)) for one in incident.likely_causes]
        if incident.asked:
            incident.asked = {current(name): certainty for name, certainty in incident.asked.items()}

    def _is_due(self, incident: Incident) -> bool:
        """Evidence comes in for a while after a failure. After that, the causes stand."""
        return incident.likely_causes is None or is_recent(incident, self._snapshot)

    def _search(self, node: int) -> Searched:
        if node not in self.searched:
            self.searched[node] = self._known.get(node) or self._search_anew(node)
        return self.searched[node]

    def _search_anew(self, node: int) -> Searched:
        with setting_aside(f"the causes of {self._mesh.catalog[node].id}"):
            searches, found = CauseFinder(self._db, self._snapshot).causes(node)
            candidates = [one for search in searches for one in search.candidates.values()]
            in_doubt = {one.dataset for one in candidates if one.way.is_open and not one.cleared}
            names = [name for one in in_doubt for name in self._mesh.catalog[one].names]
            return Searched(
                self._snapshot.work,
                numbers({node, *(one.dataset for one in candidates)}),
                dict.fromkeys(names) | profiles.newest_batches(self._db, names),
                [one.dataset for one in candidates if one.against],
                [self._stored(one) for one in found[:MAX_CAUSES]],
                any(one.is_cut_short for one in searches),
            )
        return Searched(self._snapshot.work, numbers([node]), {}, [], [])

    def _stored(self, found: Found) -> LikelyCause:
        cause, is_opted_out = found.as_cause(), self._mesh.structure.opted_out[found.dataset]
        is_suspected = found.is_suspected and not (found.is_a_guess or is_opted_out)
        since = found.since.timestamp()
        return LikelyCause(cause.dataset, cause.columns, cause.certainty, cause.evidence, since, is_suspected)


def _still_valid(db: Connection, snapshot: Snapshot, last: Mapping[int, Searched]) -> dict[int, Searched]:
    """The last run's searches that would find the same again."""
    if not last:
        return {}
    mesh, is_changed = snapshot.mesh, snapshot.changed_at > min(one.work for one in last.values())
    # Above a cleared dataset, a search examines only those that have gone wrong.
    has_gone_wrong = mesh.failures.failing | mesh.suspicion.failures.failing
    hops_from_news = mesh.graph.hops_from(np.flatnonzero(is_changed & has_gone_wrong))
    same = {
        node: one._replace(work=snapshot.work)
        for node, one in last.items()
        if hops_from_news[node] == UNREACHED and not is_changed[one.examined].any()
    }
    # A normal profile is no news to the mesh, but it clears a candidate.
    newest = profiles.newest_batches(db, [name for one in same.values() for name in one.newest_batches])
    return {
        node: one
        for node, one in same.items()
        if all(newest.get(name) == time for name, time in one.newest_batches.items())
    }


def is_recent(incident: Incident, snapshot: Snapshot) -> bool:
    """Whether it has opened or worsened so lately that evidence may still come in."""
    moved_at = max(incident.opened_at, incident.moved_at)
    return snapshot.now - moved_at <= snapshot.mesh.policy.defaults.echo_window


def _likely_elsewhere(causes: Sequence[LikelyCause], incident: Incident) -> str | None:
    is_elsewhere = causes and causes[0].certainty == "likely" and causes[0].dataset != incident.dataset
    return causes[0].dataset if is_elsewhere else None
