"""Load the benchmark's mesh into an Atlas, once: it takes minutes, and the server keeps it."""

import sys
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any

from ge_actions.atlas import Absent, AtlasClient
from ge_actions.atlas_results import post_results
from qss.simulator.meshes import random_mesh
from qss.sources.plain.results import as_plain
from qss.store.bulk import chunks

_MARKER = {"qualifiedName": "benchmark-is-loaded", "name": "benchmark-is-loaded"}


def ensure_loaded(client: AtlasClient, size: int, overlap: timedelta) -> None:
    try:
        client.entity.get_entity_by_attribute("Asset", {"qualifiedName": _MARKER["qualifiedName"]})
    except Absent:
        _load(client, size)
        client.entity.create_entities({"entities": [{"typeName": "Asset", "attributes": _MARKER}]})
        print("Waiting until a pull no longer takes the load for news", file=sys.stderr)
        time.sleep(overlap.total_seconds())


def _load(client: AtlasClient, size: int) -> None:
    mesh = random_mesh(size, datetime.now(UTC))
    tables: dict[str, dict[str, str]] = {}
    print("Loading tables, processes and results into Atlas", file=sys.stderr)
    for some in chunks(mesh.results):
        entities = [_entity("hive_table", r.dataset) | {"guid": f"-{n + 1}"} for n, r in enumerate(some)]
        guids = client.entity.create_entities({"entities": entities})["guidAssignments"]
        tables |= {r.dataset: {"typeName": "hive_table", "guid": guids[f"-{n + 1}"]} for n, r in enumerate(some)}

    inputs = defaultdict(list)
    for edge in mesh.edges:
        inputs[edge.downstream].append(tables[edge.upstream])
    processes = [
        _entity("Process", f"{name}:load", inputs=ends, outputs=[tables[name]]) for name, ends in inputs.items()
    ]
    for batch in chunks(processes, 200):
        client.entity.create_entities({"entities": batch})
    for some in chunks(mesh.results, 250):
        post_results(client, [(as_plain(result), tables[result.dataset]) for result in some])


def _entity(kind: str, name: str, **attributes: Any) -> dict[str, Any]:
    return {"typeName": kind, "attributes": {"qualifiedName": name, "name": name, **attributes}}
