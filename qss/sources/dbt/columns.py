"""Column maps from the compiled code of a dbt project's models."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from graphlib import CycleError, TopologicalSorter
from importlib.metadata import version
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple

from ge_actions.identity import digest
from qss.catalog.names import input_finder, maps_of_inputs
from qss.model.columns import WHOLE, Maps, column_key, column_map
from qss.model.definitions import Copied, Outline, Outlines
from qss.model.sources.dbt import ModelSql, Query, Unparsed
from qss.sources.dbt.nodes import Node
from qss.sources.reserve import OutOfReserve, Reserve
from qss.sources.sql_aliases import aliases_in
from qss.sources.sql_text import sql_definition

if TYPE_CHECKING:
    from qss.sources.sql import Reading

SQL_AT_ONCE = 250_000
"""The characters of SQL that are parsed while a manifest loads, in a second or two. The rest waits."""


class Parsed(NamedTuple):
    query: Query
    maps: Maps
    """By table, in lower case."""
    outlined: str = ""
    """The model's entry in `Project.outlined`, if it has a new outline."""
    outlines: Outlines = {}


class ModelMaps:
    """Builds the column maps of a project's models. Parsing is slow, so a `stored` query is not parsed again, and
    what does not fit the budget is left `unparsed`."""

    def __init__(
        self, adapter: str, stored: Mapping[str, Query], reserve: Reserve, outlined: Mapping[str, str] = {}
    ) -> None:
        self._adapter, self._stored, self._reserve = adapter, stored, reserve
        self._budget, self._takes_new = SQL_AT_ONCE, True
        self.parser = digest([adapter, _rules()], 16)
        """A digest of how maps are made. A stored map stands only while this is the same."""
        self.maps: dict[str, Maps] = {}
        """The column maps by model, and then by table in lower case. The `reused` models are not included."""
        self.reused: set[str] = set()
        self.queries: dict[str, Query] = {}
        self.unparsed: Unparsed = {}
        self.versions: dict[str, str] = {}
        self.outlined = dict(outlined)
        self.outlines: Outlines = {}

    def read(self, nodes: Mapping[str, Node], names: Mapping[str, str], inputs: Mapping[str, list[str]]) -> None:
        """Build each model's maps. Parents go first, since their columns are what `select *` means."""
        parents = {id_: node.parents for id_, node in nodes.items() if node.resource_type != "test"}
        try:
            order = list(TopologicalSorter(parents).static_order())
        except CycleError:
            return
        built_by: dict[str, str] = {}
        for id_ in order:
            if id_ in names and _is_just_its_query(nodes[id_]):
                self.unparsed[id_] = model = self._model(nodes[id_], names[id_], inputs[id_], built_by)
                model.outlined = self.outlined.get(id_, "")
                self.versions[id_], built_by[model.table.lower()] = model.version, id_
        # In a large project the budget is kept for edited models: while one waits, all below it lose their maps.
        new = (model for id_, model in self.unparsed.items() if id_ not in self._stored)
        self._takes_new = sum(len(model.code) for model in new) <= self._budget
        parsed = take_parsed(self.unparsed, self._within_budget)
        self.queries = {id_: one.query for id_, one in parsed.items()}
        self.maps = {id_: one.maps for id_, one in parsed.items() if id_ not in self.reused}
        self.outlines = take_outlines(parsed, self.outlined)

    def _model(self, node: Node, table: str, inputs: list[str], built_by: Mapping[str, str]) -> ModelSql:
        is_snapshot, is_incremental = node.resource_type == "snapshot", node.config.materialized == "incremental"
        unique_key = [*map(column_key, node.config.unique_key)]
        said = node.compiled_code, self._adapter, table, is_snapshot, is_incremental, unique_key
        own, columns = digest([*said, self.parser], 16), dict.fromkeys(map(str.lower, inputs))
        waits_for = {name: built_by[name] for name in columns if name in built_by}
        above = [self.versions[parent] for parent in waits_for.values()]
        return ModelSql(
            *said, own, digest([own, inputs, above], 16), columns, waits_for, inputs=inputs, parser=self.parser
        )

    def _within_budget(self, id_: str, model: ModelSql) -> Parsed | None:
        if id_ in self._stored and self._stored[id_].key == key_of(model):
            self.reused.add(id_)
            return Parsed(self._stored[id_], {})
        if len(model.code) > self._budget or not (self._takes_new or id_ in self._stored):
            return None
        self._budget -= len(model.code)
        return parse_model(model, self._reserve)


def take_parsed(unparsed: Unparsed, parse: Callable[[str, ModelSql], Parsed | None]) -> dict[str, Parsed]:
    """Offer `parse` each model whose parents are parsed. Those that it takes are removed, and their children learn
    their columns."""
    parsed: dict[str, Parsed] = {}
    for id_, model in unparsed.items():
        for name, parent in list(model.waits_for.items()):
            if parent in parsed:
                stop_waiting(model, name, unparsed[parent], parsed[parent].query)
        if not model.waits_for and (one := parse(id_, model)):
            parsed[id_] = one
    for id_ in parsed:
        del unparsed[id_]
    return parsed


def take_outlines(parsed: Mapping[str, Parsed], outlined: dict[str, str]) -> Outlines:
    """The new outlines of these models, which are noted in `outlined`."""
    outlined |= {id_: one.outlined for id_, one in parsed.items() if one.outlined}
    return {key: outline for one in parsed.values() for key, outline in one.outlines.items()}


def stop_waiting(model: ModelSql, name: str, parent: ModelSql, query: Query | None) -> None:
    """Give a model the columns of one of its inputs."""
    del model.waits_for[name]
    # An incremental model's table may have columns that its query has since lost.
    model.input_columns[name] = query.columns if query and not parent.is_incremental else None


def key_of(model: ModelSql) -> str:
    return digest([model.digest, model.input_columns], 16)


def parse_model(model: ModelSql, reserve: Reserve) -> Parsed | None:
    """A model's maps and outline. None if it must go on waiting, because it needs more of the reserve than is left."""
    from qss.sources.sql import read_sql  # slow to import

    try:
        reading = read_sql(model.code, model.adapter, model.input_columns.get, reserve)
    except OutOfReserve:
        return None
    return _with_outline(_maps(model, reading), model, reading)


def _with_outline(parsed: Parsed, model: ModelSql, reading: "Reading | None") -> Parsed:
    from qss.sources.sql.outlines import outline_sql

    sql = sql_definition(model.code).digest or ""
    key = digest([sql, model.table, model.is_incremental, model.input_columns, model.parser], 16)
    if key == model.outlined:  # only its dates are new
        return parsed
    finder = input_finder({one: [one] for one in model.inputs})
    outline = Outline()  # a snapshot holds more than its query gives
    if not model.is_snapshot:
        outline = outline_sql(model.code, model.adapter, finder, model.input_columns, reading=reading)
    if guessed := {
        name for table, one in parsed.maps.items() if not model.input_columns.get(table) for name in one.feeds
    }:
        outline = outline._replace(aliases=sorted(guessed & aliases_in(model.code)))
    if model.is_incremental:
        outline = outline._replace(copies={name: Copied(*one[:2]) for name, one in outline.copies.items()})
    return parsed._replace(outlined=key, outlines={(model.table, sql): outline})


def _maps(model: ModelSql, reading: "Reading | None") -> Parsed:
    key = key_of(model)
    if reading is None:
        return Parsed(Query(key, []), {})
    if model.is_snapshot:  # a change in any column that it selects may add a row
        return Parsed(Query(key, []), _with_key(reading.maps, set(reading.columns) | {WHOLE}))
    # What one run reads back from the model's own table, such as a high-water mark, steers the next.
    read_back = {column for own in maps_of_inputs(reading.maps, [model.table]).values() for column in own.feeds}
    maps = _with_key(reading.maps, {*model.unique_key, *read_back})
    return Parsed(Query(key, [] if WHOLE in reading.columns else reading.columns), maps)


@cache
def _rules() -> list[str]:
    """The versions and source code that decide maps and outlines. A change invalidates those stored."""
    folder = files("qss.sources")
    parser = (*(folder / "sql").iterdir(), *(folder / "sql" / "outlines").iterdir())
    code = [folder / "dbt" / "columns.py", folder / "sql_text.py", folder / "sql_aliases.py"]
    code += (one for one in parser if one.name.endswith(".py"))
    return [version("sqlglot"), version("quality-scoring-service"), *sorted(one.read_text("utf-8") for one in code)]


def _is_just_its_query(node: Node) -> bool:
    return (
        (node.resource_type, node.language) in (("model", "sql"), ("snapshot", "sql"))
        and node.config.materialized in ("table", "view", "incremental", "materialized_view", "snapshot")
        and bool(node.compiled_code)
        and not (node.config.materialized == "incremental" and _hides_its_increments(node))
        and not node.config.row_hooks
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
