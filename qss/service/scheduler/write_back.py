"""Put in the outbox whatever Atlas should show and does not: scores, results that came another way, and links."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from qss.model.outbox import ATLAS, Message
from qss.model.sources.entities import Entity, Link, PullState
from qss.scoring.mesh import Mesh
from qss.service.core import Service
from qss.sources.plain.results import as_plain
from qss.store.mesh import results
from qss.store.outcomes import outbox
from qss.store.sources import atlas as atlas_store


def is_publishing(service: Service, state: PullState) -> bool:
    """Whether this store writes to Atlas. It is off until asked for, so that a trial cannot overwrite real scores."""
    return service.atlas is not None and (state.set_up if service.atlas.publish is None else service.atlas.publish)


def scores_key(guid: str) -> str:
    return f"scores:{guid}"


def queue_write_back(service: Service, db: Connection, mesh: Mesh, now: datetime) -> None:
    state = atlas_store.state(db)
    if service.atlas is None or not is_publishing(service, state):
        return
    if state.publishing_since is None:
        atlas_store.update_state(db, publishing_since=now)
    live = [e for e in atlas_store.of_kind(db, "dataset", "suite").values() if e.pulled and not e.deleted]
    # One that a pull has stored since this mesh was made waits for the next run.
    node_of = {entity.name: node for entity in live if (node := mesh.catalog.node_of(entity.name)) is not None}
    known = [e for e in live if e.name in node_of and service.atlas.in_scope(e.name)]
    datasets = [entity for entity in known if entity.kind == "dataset"]
    homes: dict[int | None, Entity] = {
        node_of[entity.name]: entity for entity in sorted(datasets, key=lambda entity: entity.guid)
    }

    scores = list(_score_changes(mesh, datasets, now))
    links = list(_missing_links(mesh, [entity for entity in known if entity.kind == "suite"], datasets, homes))
    atlas_store.save(db, [entity for entity, _ in (*scores, *links)])
    outbox.add_or_replace(db, ATLAS, [message for _, message in (*scores, *links)], _merge, now)

    for unsent in results.take_for_atlas(db, state.publishing_since or now):
        messages = []
        for result in (one for one in unsent if service.atlas.may_be_in_scope(one.dataset)):
            home = homes.get(mesh.catalog.node_of(result.dataset))
            payload = {"name": result.dataset, "result": as_plain(result), "dataset": home and _reference(home)}
            messages.append(Message(ATLAS, "result", f"result:{result.id}", payload))
        outbox.add(db, messages, now)


def _score_changes(mesh: Mesh, datasets: list[Entity], now: datetime) -> Iterator[tuple[Entity, Message]]:
    nodes = mesh.catalog.nodes_of([entity.name for entity in datasets])
    namesakes = Counter((entity.type, entity.name) for entity in datasets)
    for entity, node, score in zip(datasets, nodes, mesh.published(nodes), strict=True):
        top_risk = None if score.status == "unavailable" else mesh.top_risk(node)
        wanted = {key: getattr(score, key) for key in ("cqs", "upstream_score", "trust_score", "status")}
        wanted["top_risk"] = None if top_risk is None else mesh.catalog.ids([top_risk])[0]
        wanted = {key: value for key, value in wanted.items() if value is not None and mesh.listed[node]}
        shown = entity.scores or {}
        if wanted != shown:
            payload = {
                **_reference(entity),
                "type": entity.type,
                "name": entity.name,
                "has_namesake": namesakes[entity.type, entity.name] > 1,
                "values": wanted | {"changed_at": round(now.timestamp() * 1000)},
                "remove": sorted(shown.keys() - wanted.keys()),
            }
            entity.scores = wanted
            yield entity, Message(ATLAS, "scores", scores_key(entity.guid), payload)


def _missing_links(
    mesh: Mesh, suites: list[Entity], datasets: list[Entity], homes: dict[int | None, Entity]
) -> Iterator[tuple[Entity, Message]]:
    live_guids = {entity.guid for entity in datasets}
    for suite in suites:
        home = homes.get(mesh.catalog.node(suite.name))
        if home and not any(link.guid in live_guids for link in suite.links):
            suite.links = (Link("dataset", home.guid, home.name),)
            payload = {"name": suite.name, "suite": suite.guid, "dataset": _reference(home)}
            yield suite, Message(ATLAS, "link", f"link:{suite.guid}", payload)


def _reference(entity: Entity) -> dict[str, str]:
    return {"guid": entity.guid, "typeName": entity.type}


def _merge(unsent: dict[str, Any], newer: dict[str, Any]) -> dict[str, Any]:
    """Merge an unsent payload into a newer one, keeping its removals: those values are still in Atlas."""
    if "remove" not in newer:
        return newer
    return newer | {"remove": sorted({*unsent["remove"], *newer["remove"]} - newer["values"].keys())}
