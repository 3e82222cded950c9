"""Column maps from the compiled code of a dbt project's models."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from qss.formats.dbt_nodes import Node
from qss.model.columns import WHOLE, Maps, column_key, column_map


def model_maps(nodes: Mapping[str, Node], names: Mapping[str, str], adapter: str) -> dict[str, Maps]:
    """By model, and then by table in lower case. Parents go first, since their columns are what `select *` means."""
    models = {id_: node for id_, node in nodes.items() if id_ in names and _is_just_its_query(node)}
    if not models:
        return {}
    from qss.formats.sql import read_sql  # slow to import

    try:
        order = [
            id_ for id_ in TopologicalSorter({i: n.parents for i, n in nodes.items()}).static_order() if id_ in models
        ]
    except CycleError:
        return {}
    columns: dict[str, list[str]] = {}
    found = {}
    for id_ in order:
        node = models[id_]
        if reading := read_sql(node.compiled_code, adapter, columns.get):
            # An incremental model's table may have columns that its query has since lost, and is merged by its key.
            if WHOLE not in reading.columns and node.config.materialized != "incremental":
                columns[names[id_].lower()] = reading.columns
            found[id_] = _with_key(reading.maps, set(map(column_key, node.config.unique_key)))
    return found


def _is_just_its_query(node: Node) -> bool:
    hooks = (str(hook.get("sql", "") if isinstance(hook, dict) else hook) for hook in node.config.hooks)
    return (
        (node.resource_type, node.language) == ("model", "sql")
        and node.config.materialized in ("table", "view", "incremental", "materialized_view")
        and bool(node.compiled_code)
        and all(hook.strip().lower().startswith("grant ") and ";" not in hook.rstrip("; \n") for hook in hooks)
    )


def _with_key(maps: Maps, key: set[str]) -> Maps:
    if not key:
        return maps
    return {
        table: column_map(
            ((source, WHOLE if key & {to, WHOLE} else to) for source, targets in one.feeds.items() for to in targets),
            one.complete,
        )
        for table, one in maps.items()
    }
