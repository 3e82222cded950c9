"""Bring the store up to date with Atlas."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from ge_actions.gx_checks import section
from qss.atlas.pull import Pull
from qss.atlas.server import Atlas, as_unavailable
from qss.catalog.datasets import Catalog
from qss.documents.reports import PullReport
from qss.documents.requests import PullRequest
from qss.model.errors import InvalidInput
from qss.model.outbox import ATLAS
from qss.model.records import Result
from qss.model.sources.entities import Entity, Unreadable
from qss.service.core import Service
from qss.service.intake.entities import derive_lineage, store_entities
from qss.service.intake.profiles import store_profiles
from qss.service.intake.results import store_results
from qss.sources.atlas.entities import Json, updated_at
from qss.sources.atlas.results import claimed_identity, read_atlas_result, vouched_dataset
from qss.sources.context import Context
from qss.sources.plain.counts import result_profiles
from qss.store.mesh import policies, results
from qss.store.outcomes import outbox
from qss.store.sources import atlas as atlas_store

FULL_PULL_EVERY = timedelta(minutes=55)
"""How often to read all of Atlas, as some edits leave no timestamp. Under an hour, so an hourly job always does."""


def pull(service: Service, request: PullRequest) -> PullReport:
    report = catch_up(service, request.full)
    service.on_change()
    return report


def catch_up(service: Service, full: bool = False) -> PullReport:
    with as_unavailable():
        return Puller(service).run(full, full_when_due=True)


def require_atlas(service: Service) -> Atlas:
    if service.atlas is None:
        raise InvalidInput("no Atlas is set; set QSS_ATLAS_URL, QSS_ATLAS_USER and QSS_ATLAS_PASSWORD")
    return service.atlas


class Puller:
    """Runs one pull. It reads Atlas outside any transaction, stores each part, and moves the watermark last."""

    def __init__(self, service: Service) -> None:
        self.atlas = require_atlas(service)
        self._service = service
        self._began = service.clock()
        with service.store.read() as db:
            self._state = atlas_store.state(db)
            ignored = self._ignored = policies.current(db).defaults.atlas_ignore_types
            self._unreadable = {one.guid for one in atlas_store.unreadable(db)}
        self._selection = repr([self.atlas.scope, sorted(ignored)])
        self._catalog: Catalog | None = None
        self.found = Pull(self.atlas, ignored, self._stored, self._began)
        self.report = PullReport()
        self._renamed: list[tuple[str, Entity]] = []

    def run(self, full: bool, full_when_due: bool) -> PullReport:
        state = self._state
        due = state.full_pull_at is None or not timedelta() <= self._began - state.full_pull_at < FULL_PULL_EVERY
        self.report.full = full or (due and full_when_due) or state.selection != self._selection
        if self.report.full or state.watermark is None:
            self._read_everything()
        else:
            self.found.changes(state.watermark)
            self.store_lineage()
            self._read_changed_results()
            if self.found.hidden and self._lost_sight():
                self.report.full = True
                self.found = Pull(self.atlas, self._ignored, self._stored, self._began)
                self._read_everything()
        self._carry_over_renames()

        progress = {"pulled_at": self._began, "watermark": self.found.began, "selection": self._selection}
        hidden = max(self.found.hidden, self.found.types_withheld, 0 if self.report.full else state.hidden)
        with self._service.store.write() as db:
            full_pull_at = self._began if self.report.full else atlas_store.state(db).full_pull_at
            atlas_store.update_state(db, **progress, hidden=hidden, full_pull_at=full_pull_at)
            outbox.resume(db, ATLAS)  # it is up, so what waits for it need wait no longer
        self.report.hidden = self.found.hidden
        self.report.problems += sorted(self.found.problems)
        if not self.found.has_our_types:
            self.report.problems.append("Atlas lacks our types, so it holds no results; run `qss atlas setup`")
        return self.report

    def store_lineage(self, full: bool = False) -> int:
        with self._service.store.write() as db:
            ignored = [name for name in atlas_store.types(db) if self.found.types.is_ignored(name)] if full else []
            atlas_store.remove_types(db, ignored)
            datasets = [entity for entity in self.found.entities.values() if entity.kind == "dataset"]
            known = atlas_store.by_guid(db, [entity.guid for entity in datasets])
            self._renamed += [(known[e.guid].name, e) for e in datasets if known.get(e.guid, e).name != e.name]
            changed = store_entities(db, self.found.entities.values(), trust_their_scores=full)
            self.found.entities.clear()
            if changed or ignored:
                now = self._service.clock()
                store_profiles(db, derive_lineage(db, now).profiles, now)
                self._catalog = None
        self.report.entities += changed
        return changed

    def read_results(self, guids: Iterable[str]) -> None:
        for batch in self.atlas.read(guids, relationships=False):
            self._store_results(batch.found, settled=batch.absent)

    def _stored(self, guids: Collection[str]) -> dict[str, Entity]:
        with self._service.store.read() as db:
            return atlas_store.by_guid(db, guids)

    def _read_everything(self) -> None:
        with self._service.store.read() as db:
            known = atlas_store.pulled_guids(db)
        self.found.everything(known)
        self.store_lineage(full=True)
        unseen = set(self._unreadable)
        for headers in self.found.all_results():
            unseen -= {header["guid"] for header in headers}
            self._store_results(self._unknown(headers))
        self.read_results(unseen)

    def _lost_sight(self) -> bool:
        """Whether our Atlas user may no longer read a known entity. Searches would then look as if nothing changed."""
        with self._service.store.read() as db:
            sample = atlas_store.pulled_guids(db)[:1]
        return any(batch.forbidden for batch in self.atlas.confirm(sample))

    def _carry_over_renames(self) -> None:
        """Copy each renamed table's current results to its new name, as when it is checked and then published."""
        while self._renamed:
            old_name, entity = self._renamed.pop()
            with self._service.store.write() as db:
                evidence = results.needed_for(db, [old_name])[old_name]
                earlier = [one for one in evidence if one.time.timestamp() * 1000 <= entity.updated_at]
                store_results(db, [replace(one, dataset=entity.name) for one in earlier])

    def _read_changed_results(self) -> None:
        headers = self.found.result_headers
        wanted = [
            header for header in headers if header.get("status") != "DELETED" or header["guid"] in self._unreadable
        ]
        self.read_results(header["guid"] for header in self._unknown(wanted))

    def _unknown(self, headers: list[Json]) -> list[Json]:
        """Leave out the results that the store has, and note that Atlas has those too."""
        identities = {header["guid"]: claimed_identity(header) for header in headers}
        with self._service.store.read() as db:
            known = results.stored_among(db, [identity for identity in identities.values() if identity])
        if unmarked := [identity for identity, for_atlas in known.items() if for_atlas]:
            with self._service.store.write() as db:
                results.mark_in_atlas(db, unmarked)
        return [h for h in headers if identities[h["guid"]] not in known or h["guid"] in self._unreadable]

    def _store_results(self, entities: list[Json], settled: Iterable[str] = ()) -> None:
        readable, unreadable = [], {}
        for raw in (raw for raw in entities if raw.get("status") != "DELETED"):
            faults: list[str] = []
            try:
                readable.append(self._read_result(raw, faults))
            except InvalidInput as error:
                unreadable[raw["guid"]] = _unreadable(raw, str(error))
                continue
            if faults:
                unreadable[raw["guid"]] = _unreadable(raw, f"{faults[0]}; its other checks do")
        settled = self._unreadable & {*settled, *(raw["guid"] for raw in entities)}
        if readable or unreadable or settled:
            with self._service.store.write() as db:
                self.report.results += store_results(db, readable).results
                store_profiles(db, result_profiles(readable), self._service.clock())
                results.mark_in_atlas(db, [(result.id, result.dataset) for result in readable])
                atlas_store.replace_unreadable(db, list(settled), list(unreadable.values()))
        fresh = [one for guid, one in unreadable.items() if guid not in self._unreadable]
        self.report.problems += [f"the result {one.name} does not count: {one.problem}" for one in fresh]
        self._unreadable |= unreadable.keys()

    def _read_result(self, raw: Json, faults: list[str]) -> Result:
        result = read_atlas_result(raw, Context(self._began), faults)
        self._catalog = self._catalog or self._service.snapshot().mesh.catalog
        if overreach := self._catalog.overreach(result.dataset):
            # Atlas lets a team write under `sales.*`. That must not reach finance.ledger as `sales.finance.ledger`.
            raise InvalidInput(f"its name would count for {overreach} only with its start cut off; use that id")
        return result


def _unreadable(raw: Json, problem: str) -> Unreadable:
    name = ascii(section(raw, "attributes").get("qualifiedName"))[1:-1][:300]
    dataset = vouched_dataset(raw)
    return Unreadable(raw["guid"], name, dataset, datetime.fromtimestamp(updated_at(raw) / 1000, UTC), problem)
