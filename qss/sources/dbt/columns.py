"""Column maps from the compiled code of a dbt project's models."""

import re
from collections.abc import Mapping
from functools import cache
from graphlib import CycleError, TopologicalSorter
from importlib.metadata import version
from importlib.resources import files

from ge_actions.identity import digest
from qss.catalog.names import maps_of_inputs
from qss.model.columns import WHOLE, Maps, column_key, column_map
from qss.model.sources.dbt import Query
from qss.sources.dbt.nodes import Node


class ModelMaps:
    """Builds the column maps of a project's models. Parsing is slow, so a `stored` query is not parsed again."""

    def __init__(self, adapter: str, stored: Mapping[str, Query]) -> None:
        self._adapter, self._stored = adapter, stored
        self.parser = digest([adapter, _rules()], 16)
        """A digest of how maps are made. A stored map stands only while this is the same."""
        self.maps: dict[str, Maps] = {}
        """The column maps by model, and then by table in lower case. The `unparsed` models are not included."""
        self.unparsed: set[str] = set()
        self.queries: dict[str, Query] = {}

    def read(self, nodes: Mapping[str, Node], names: Mapping[str, str], inputs: Mapping[str, list[str]]) -> None:
        """Build each model's maps. Parents go first, since their columns are what `select *` means."""
        try:
            order = list(TopologicalSorter({id_: node.parents for id_, node in nodes.items()}).static_order())
        except CycleError:
            return
        columns: dict[str, list[str]] = {}
        for id_ in order:
            if id_ in names and _is_just_its_query(node := nodes[id_]):
                schema = {name.lower(): columns.get(name.lower()) for name in inputs[id_]}
                key = digest([node.compiled_code, names[id_], node.config.unique_key, schema, self.parser], 16)
                if id_ in self._stored and self._stored[id_].key == key:
                    self.unparsed.add(id_)
                    self.queries[id_] = self._stored[id_]
                else:
                    self.queries[id_] = Query(key, self._parse(id_, names[id_], node, schema))
                # An incremental model's table may have columns that its query has since lost.
                if node.config.materialized != "incremental":
                    columns[names[id_].lower()] = self.queries[id_].columns

    def _parse(self, id_: str, table: str, node: Node, schema: Mapping[str, list[str] | None]) -> list[str]:
        from qss.sources.sql import read_sql  # slow to import

        if (reading := read_sql(node.compiled_code, self._adapter, schema.get)) is None:
            return []
        # What one run reads back from the model's own table, such as a high-water mark, steers the next.
        read_back = {column for own in maps_of_inputs(reading.maps, [table]).values() for column in own.feeds}
        if node.resource_type == "snapshot":  # a change in any column that it selects may add a row
            self.maps[id_] = _with_key(reading.maps, set(reading.columns) | {WHOLE})
            return []
        self.maps[id_] = _with_key(reading.maps, {*map(column_key, node.config.unique_key), *read_back})
        return [] if WHOLE in reading.columns else reading.columns


@cache
def _rules() -> list[str]:
    """The versions and source code that decide a map, so that any change to them invalidates stored maps."""
    folder = files("qss.sources")
    code = [folder / "dbt" / "columns.py", *(one for one in (folder / "sql").iterdir() if one.name.endswith(".py"))]
    return [version("sqlglot"), version("quality-scoring-service"), *sorted(one.read_text("utf-8") for one in code)]


def _is_just_its_query(node: Node) -> bool:
    hooks = (str(hook.get("sql", "") if isinstance(hook, dict) else hook) for hook in node.config.hooks)
    return (
        (node.resource_type, node.language) in (("model", "sql"), ("snapshot", "sql"))
        and node.config.materialized in ("table", "view", "incremental", "materialized_view", "snapshot")
        and bool(node.compiled_code)
        and not (node.config.materialized == "incremental" and _hides_its_increments(node))
        and all(hook.strip().lower().startswith("grant ") and ";" not in hook.rstrip("; \n") for hook in hooks)
    )


def _hides_its_increments(node: Node) -> bool:
    """Whether an incremental model's next run may pick rows by columns that its compiled code does not show."""
    config, table = node.config, re.escape(node.table or node.name)
    # A first build or a full refresh is compiled without the branch that reads the model's own table.
    reads_itself = re.search(rf'\.["`]?{table}(?!\w)', node.compiled_code, re.IGNORECASE)
    lacks_branch = "is_incremental" in node.raw_code and not reads_itself
    return lacks_branch or bool(config.partition_by or config.event_time or config.incremental_predicates)


def _with_key(maps: Maps, key: set[str]) -> Maps:
    """The maps, with whatever feeds a unique key column now feeding WHOLE: the key decides which rows are kept."""
    if not key:
        return maps
    return {
        table: column_map(
            ((source, WHOLE if key & {to, WHOLE} else to) for source, targets in one.feeds.items() for to in targets),
            one.complete,
        )
        for table, one in maps.items()
    }
