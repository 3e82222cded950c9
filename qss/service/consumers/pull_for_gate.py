"""Before a gate answers, read what was posted to Atlas a moment ago. Search lags, so this goes by guid and name."""

from contextlib import suppress

import numpy as np

from qss.atlas.server import as_unavailable
from qss.catalog.entries import Entry
from qss.documents.requests import GateQuestion
from qss.lineage.adjacency import UNREACHED
from qss.model.errors import Ambiguous, NotFound
from qss.service.core import Service
from qss.service.scheduler.pull import Puller
from qss.sources.atlas.entities import Json, references
from qss.store.mesh import results
from qss.store.sources import atlas as atlas_store

MAX_ANCESTORS = 200
"""How many of the nearest ancestors are read directly. The rest are as fresh as Atlas's search."""

_MAX_ROUNDS = 10  # each finds one more hop of lineage that search does not show yet
_ID_LENGTH = 32


def pull_for_gate(service: Service, question: GateQuestion) -> None:
    with as_unavailable():
        puller = Puller(service)
        puller.run(full=False, full_when_due=False)
        for _ in range(_MAX_ROUNDS):
            asked, entries = _concerned(service, question)
            datasets, suites = _read_datasets(service, puller, asked, entries)
            if not _read_their_jobs(puller, datasets):
                break
        suites |= {one["guid"] for raw in datasets for one in references(raw, "relationshipAttributes", "ge_suites")}
        puller.read_results(_unknown_results(service, puller, suites))
    service.on_change()


def _concerned(service: Service, question: GateQuestion) -> tuple[set[str], list[Entry]]:
    """The ids asked about, and those datasets with their ancestors."""
    mesh = service.snapshot().mesh
    asked, nodes = set(), []
    for name in filter(None, (*question.dataset, question.inputs_of)):
        with suppress(NotFound, Ambiguous):
            nodes.append(mesh.catalog.find(name))
            name = mesh.catalog[nodes[-1]].id
        asked.add(name)
    hops = mesh.graph.hops_to(nodes)
    reached = mesh.catalog.by_id(np.flatnonzero(hops != UNREACHED))
    direct = int(np.sum(hops[reached] <= (1 if question.inputs_of else 0)))
    nearest = reached[np.argsort(hops[reached], kind="stable")][: direct + MAX_ANCESTORS]
    return asked, [mesh.catalog[node] for node in nearest]


def _read_datasets(
    service: Service, puller: Puller, asked: set[str], entries: list[Entry]
) -> tuple[list[Json], set[str]]:
    """Read these datasets' entities from Atlas. Returns them, and the guids of their known suites."""
    with service.store.read() as db:
        known = atlas_store.by_name(db, [name for entry in entries for name in entry.names]).values()
    live = [entity for entity in known if entity.pulled and not entity.deleted]
    found = [raw for batch in puller.atlas.read(e.guid for e in live if e.kind == "dataset") for raw in batch.found]
    # By name: those asked about that are new to us, and any that may have been made anew.
    standing = {raw["attributes"]["qualifiedName"] for raw in found if raw.get("status") != "DELETED"}
    names = sorted((asked | {entity.name for entity in known if entity.kind == "dataset"}) - standing)
    found += filter(None, puller.atlas.in_parallel(puller.atlas.dataset_named, names))
    return found, {entity.guid for entity in live if entity.kind == "suite"}


def _read_their_jobs(puller: Puller, datasets: list[Json]) -> bool:
    """Read and store the processes that write these datasets. Returns whether the lineage changed."""
    for raw in datasets:
        puller.found.add(raw)
    makers = [one for raw in datasets for one in references(raw, "relationshipAttributes", "outputFromProcesses")]
    wanted = [one for one in makers if one.get("relationshipStatus") != "DELETED" and puller.found.types.kind_of(one)]
    puller.found.read_processes(one["guid"] for one in wanted)
    return puller.store_lineage() > 0


def _unknown_results(service: Service, puller: Puller, suites: set[str]) -> list[str]:
    listed = {
        one["guid"]: (str(one.get("displayText"))[-_ID_LENGTH:], suite["attributes"].get("dataset_id"))
        for batch in puller.atlas.read(suites)
        for suite in batch.found
        for one in references(suite, "relationshipAttributes", "results")
        if one.get("entityStatus") != "DELETED"
    }
    with service.store.read() as db:
        known = results.stored_among(db, list(listed.values()))
    return [guid for guid, identity in listed.items() if identity not in known]
