"""Register tables in Atlas, as a warehouse's hook would."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ge_actions.atlas import AtlasClient
from qss.model.records import Edge


def register(client: AtlasClient, tables: Iterable[str], edges: Iterable[Edge], suffix: str) -> None:
    def named(kind: str, name: str, **attributes: Any) -> dict[str, Any]:
        return {"typeName": kind, "attributes": {"qualifiedName": name + suffix, "name": name, **attributes}}

    def reference(name: str) -> dict[str, Any]:
        return {"typeName": "hive_table", "uniqueAttributes": {"qualifiedName": name + suffix}}

    client.entity.create_entities({"entities": [named("hive_table", name) for name in tables]})
    inputs = defaultdict(list)
    for edge in edges:
        inputs[edge.downstream].append(reference(edge.upstream))
    jobs = [named("Process", f"{name}:build", inputs=ends, outputs=[reference(name)]) for name, ends in inputs.items()]
    client.entity.create_entities({"entities": jobs})
