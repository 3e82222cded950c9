"""Set Atlas up, prune it, and find out what is wrong with it."""

from collections import defaultdict
from collections.abc import Iterator

from ge_actions import atlas as client
from ge_actions.errors import DeliveryError
from ge_actions.gx_checks import section
from qss.atlas import typedefs
from qss.atlas.server import Atlas, as_unavailable
from qss.documents.reports import Finding, PruneReport, SetupReport
from qss.documents.requests import PruneRequest, SetupRequest
from qss.model.errors import InvalidInput, QssError
from qss.model.outbox import ATLAS
from qss.model.times import time_text
from qss.service.core import Service
from qss.service.scheduler.pull import Puller, require_atlas
from qss.service.scheduler.write_back import is_publishing
from qss.sources.atlas.lineage import removed_between_live
from qss.sources.atlas.results import claimed_identity
from qss.store.bulk import chunks
from qss.store.mesh import policies, results
from qss.store.outcomes import outbox
from qss.store.sources import atlas as atlas_store

_PROBLEMS: dict[type[Exception], str] = {
    client.NotAtlas: "atlas_wrong_url",
    client.LoginRefused: "atlas_login_refused",
    client.NotAllowed: "atlas_missing_privilege",
}


def setup(service: Service, request: SetupRequest) -> SetupReport:
    atlas = require_atlas(service)
    with as_unavailable():
        steps = typedefs.plan(atlas)
        if not request.dry_run:
            typedefs.carry_out(atlas, steps)
            with service.store.write() as db:
                atlas_store.update_state(db, set_up=True)
                outbox.resume(db, ATLAS)
                service.audit(db, "atlas.setup", atlas.client.location, "; ".join(map(str, steps)))
    return SetupReport(atlas=atlas.client.location, applied=not request.dry_run, changes=list(map(str, steps)))


def prune(service: Service, request: PruneRequest) -> PruneReport:
    """Delete old results in Atlas, if the store has them and Atlas keeps all that an empty store would need."""
    require_atlas(service)
    with service.store.read() as db:
        if not is_publishing(service, atlas_store.state(db)):
            raise InvalidInput("this store only reads Atlas; see `qss atlas setup`")
    cutoff = (service.clock() - request.older_than).timestamp() * 1000
    with as_unavailable():
        puller = Puller(service)
        puller.run(full=False, full_when_due=True)
        in_atlas: dict[str, set[str]] = defaultdict(set)
        old = {}
        for header in (header for page in puller.found.all_results(["validation_time"]) for header in page):
            if identity := claimed_identity(header):
                in_atlas[identity[1]].add(identity[0])
                if section(header, "attributes").get("validation_time", cutoff) < cutoff:
                    old[header["guid"]] = identity
        with service.store.read() as db:
            stored, needed = results.stored_among(db, list(old.values())), results.needed_ids(db)
        complete = {name for name, ids in in_atlas.items() if needed[name] <= ids}
        doomed = [
            g
            for g, (id_, name) in old.items()
            if (id_, name) in stored and name in complete and id_ not in needed[name]
        ]
        for guids in [] if request.dry_run else chunks(doomed, 100):
            puller.atlas.client.entity.delete_entities_by_guids(list(guids))
    return PruneReport(applied=not request.dry_run, pruned=len(doomed), kept=len(old) - len(doomed))


def atlas_findings(service: Service) -> Iterator[Finding]:
    with service.store.read() as db:
        state, unreadable = atlas_store.state(db), atlas_store.unreadable(db)
        entities = atlas_store.of_kind(db, "dataset", "process")
        max_age = policies.current(db).defaults.max_pull_age
    publishing = is_publishing(service, state)
    if service.atlas:
        sample = next((e.guid for e in entities.values() if e.kind == "dataset" and e.pulled and not e.deleted), None)
        yield from _try_atlas(service.atlas, sample if publishing else None)
        if not publishing:
            message = "this store only reads Atlas; `qss atlas setup` or QSS_ATLAS_PUBLISH=true lets it write"
            yield Finding(code="atlas_read_only", level="note", message=message)
    if (service.atlas or state.pulled_at) and (not state.pulled_at or service.clock() - state.pulled_at > max_age):
        last = f"was last read at {time_text(state.pulled_at)}" if state.pulled_at else "has never been read"
        yield Finding(code="stale_pull", level="warning", message=f"Atlas {last}; run or schedule `qss score`")
    if state.hidden:
        message = (
            f"{state.hidden:,} entities or types are hidden from our Atlas user, so lineage or results may be missing"
        )
        yield Finding(code="atlas_hidden_entities", level="warning", message=message)
    for one in unreadable:
        message = f"the result {one.name} in Atlas does not count: {one.problem}"
        yield Finding(
            code="unreadable_result", level="warning", message=message, datasets=list(filter(None, [one.dataset]))
        )
    for edge in sorted(removed_between_live(entities)):
        message = f"Atlas calls {edge.upstream} -> {edge.downstream} removed, though both are live"
        yield Finding(code="removed_edge", level="note", message=message, datasets=list(edge))


def _try_atlas(atlas: Atlas, dataset: str | None) -> Iterator[Finding]:
    try:
        if steps := typedefs.plan(atlas):
            message = f"Atlas lacks our types; `qss atlas setup` would {', '.join(map(str, steps))}"
            yield Finding(code="atlas_missing_types", level="error", message=message)
        elif dataset:
            # Removing an attribute that does not exist changes nothing, and takes the privilege that writing scores
            # does. It must be named: with no names, Atlas removes them all.
            atlas.client.entity.remove_business_attributes(dataset, {"qss": {"no_such_attribute": ""}})
    except client.Absent:
        return
    except (DeliveryError, QssError) as error:
        code = "atlas_wrong_types" if isinstance(error, QssError) else _PROBLEMS.get(type(error), "atlas_unreachable")
        yield Finding(code=code, level="error", message=str(error))
