"""What an Atlas process's executions, query text and column lineage say of its columns and its runs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from ge_actions.gx_checks import section
from ge_actions.identity import digest
from qss.model.columns import WHOLE, ColumnMap, Maps, column_key, column_map, merged, packed
from qss.model.records import BuildKind
from qss.model.sources.entities import Run, RunQuery, Workings
from qss.sources.atlas.hive_writes import ANY_TABLE, Tables, kinds_of_writes
from qss.sources.reserve import OutOfReserve, Reserve
from qss.sources.sql_aliases import aliases_in
from qss.sources.sql_text import sql_definition
from qss.sources.syntax import storable

Json = Mapping[str, Any]

EXECUTIONS_READ = 5
"""How many of a process's newest executions to read. Hive adds one for each query between the same tables."""

_LAST_MILLISECOND = 2**47
_READER_VERSION = 2  # raise it when more is read from the same parts, so that a store reads them again
_TIMES_IN_NAME = re.compile(r":\d+:(\d{1,15})$")
_GUID_TAIL = 12  # tells one process's executions apart, in a third of the room
_MAX_TARGETS = 20  # of one column lineage, which in Hive has one. More count as every column
_CREATES = ("CREATETABLE", "CREATETABLE_AS_SELECT", "CREATE_MATERIALIZED_VIEW")


def part_guids(process: Json, known: Workings | None) -> list[str]:
    """The guids to read for a process: its column lineage, its newest executions, and all since the `known` ones. None
    may be missed, since a single increment can bring in bad rows that stay."""
    ends = _execution_ends(process)
    dated = sorted((end, guid) for guid, end in ends.items() if end)
    wanted = {guid for _, guid in dated[-EXECUTIONS_READ:]}
    undated = {guid for guid, end in ends.items() if not end}
    if known:
        since = max((run.end for run in known.runs), default=0)
        wanted |= {guid for end, guid in dated if end > since}
        seen, newest = set(known.undated), {run.execution for run in known.runs[-EXECUTIONS_READ:]}
        undated = {guid for guid in undated if guid[-_GUID_TAIL:] not in seen or guid in newest}
    return sorted({*wanted, *undated, *(str(one.get("guid")) for one in _listed(process, "columnLineages"))})


def without_old_executions(parts: Sequence[Json]) -> list[Json]:
    """The parts with only the newest executions, for a process that is new to us and may have years of them."""
    executions = sorted(filter(_is_execution, parts), key=lambda part: (_times(part) or (0, 0))[1])
    return [*(part for part in parts if not _is_execution(part)), *executions[-EXECUTIONS_READ:]]


def output_guids(process: Json) -> list[str]:
    return [str(one.get("guid")) for one in _listed(process, "outputs")]


def partitioned_tables(tables: Iterable[Json]) -> dict[str, str]:
    """The `db.table` of each partitioned table, by guid. Since Hive 3, an overwrite need not name partitions."""
    return {
        str(raw.get("guid")): str(section(raw, "attributes").get("qualifiedName")).lower().partition("@")[0]
        for raw in tables
        if _listed(raw, "partitionKeys")
    }


def overwrites_a_table(workings: Workings) -> bool:
    """Whether its kinds of build depend on which of its outputs have partitions."""
    kinds = [item for run in workings.runs for item in (run.kinds or {}).items()]
    return any(table != ANY_TABLE and kind == "copy" for table, kind in kinds)


def workings_key(process: Json) -> str:
    """A digest of a process's parts, queries and times. While it is unchanged, the parts need not be read again."""
    parts = (*_listed(process, "columnLineages"), *_listed(process, "processExecutions"))
    return digest(
        [_READER_VERSION, sorted(str(one.get("guid")) for one in parts), _queries(process), _times(process)], 16
    )


def is_part(raw: Json) -> bool:
    return str(raw.get("typeName")).endswith(("_column_lineage", "_process_execution"))


def owner_of(part: Json) -> str | None:
    return next((str(one.get("guid")) for name in ("query", "process") for one in _listed(part, name)), None)


def read_workings(
    process: Json, parts: Sequence[Json], reserve: Reserve, partitioned: Mapping[str, str] = {}
) -> Workings | None:
    """Work out a process's column maps and runs from its parts. `partitioned` comes from `partitioned_tables`."""
    live = [part for part in parts if part.get("status") != "DELETED"]
    runs = [process, *filter(_is_execution, live)]
    operation = str(section(process, "attributes").get("operationType"))
    is_view = "VIEW" in operation and "MATERIALIZED" not in operation
    times = read_runs(process, parts, partitioned)
    named = _column_lineage([part for part in live if part["typeName"].endswith("_lineage")])
    queries = (
        sorted({query for run in runs for query in _queries(run)}) if process["typeName"] == "hive_process" else []
    )
    try:
        key, maps = workings_key(process), _maps_of_queries(queries, named, reserve) or named
    except OutOfReserve:  # queries are not kept, so it goes without a key, and a later pull reads it again
        key, maps = "", named
    undated = tuple(sorted(guid[-_GUID_TAIL:] for guid, end in _execution_ends(process).items() if not end))
    return Workings(key, packed(maps), times, is_view, undated) if maps or times or parts else None


def read_runs(process: Json, parts: Sequence[Json], partitioned: Mapping[str, str]) -> list[Run]:
    executions = [part for part in parts if part.get("status") != "DELETED" and _is_execution(part)]
    outputs = [partitioned[guid] for guid in output_guids(process) if guid in partitioned]
    references = (*_listed(process, "inputs"), *_listed(process, "inputs", "attributes"))
    tables = Tables({_table_name(reference) for reference in references}, outputs)
    creates = section(process, "attributes").get("operationType") in _CREATES

    @cache
    def kinds(query: str) -> dict[str, BuildKind] | None:
        if creates:
            return {ANY_TABLE: "copy"}
        return (kinds_of_writes(query, tables) or None) if query else None

    runs = {
        time: Run(*time, kinds(_last_query(one)), str(one.get("guid"))) for one in executions if (time := _times(one))
    }
    # The Hive hook stamps the process too, just before the end of the execution. That is no second run.
    if (time := _times(process)) and not any(start <= time[1] <= end for start, end in runs):
        runs[time] = Run(*time, kinds(_last_query(process)))
    return [runs[time] for time in sorted(runs)]


def read_queries(process: Json, parts: Sequence[Json]) -> dict[int, RunQuery]:
    """The SQL of each of a process's runs, by when it ended."""
    runs = [process, *(part for part in parts if part.get("status") != "DELETED" and _is_execution(part))]
    read = cache(lambda query: RunQuery(sql_definition(query), sorted(aliases_in(query))))
    return {time[1]: read(query) for one in runs if (time := _times(one)) and (query := _last_query(one))}


def _maps_of_queries(queries: list[str], named: Maps, reserve: Reserve) -> Maps:
    """The maps of all the queries together. If one of them has none, none is complete."""
    readings = [_read_query(query, named, reserve) for query in queries]
    unread = [None] * (None in readings)
    by_table = defaultdict(list)
    for maps in filter(None, readings):
        for table, one in maps.items():
            by_table[table].append(one)
    return {table: merged([*some, *unread]) for table, some in by_table.items()}


def _read_query(query: str, named: Maps, reserve: Reserve) -> Maps | None:
    from qss.sources.sql import read_sql  # slow to import

    if (reading := read_sql(query, "hive", reserve=reserve)) is None:
        return None

    @cache
    def in_atlas(table: str) -> list[ColumnMap]:
        return [one for name, one in named.items() if f".{name}".endswith(f".{table}")]

    def targets(table: str, column: str, parsed: list[str]) -> list[str]:
        """The output columns that a column feeds. An INSERT goes by position, so the names come from Atlas."""
        theirs = [one.feeds.get(column, []) for one in in_atlas(table)]
        agree = len(theirs) == 1 and len(theirs[0]) == reading.fan_out.get((table, column))
        return theirs[0] if parsed == [WHOLE] and agree else parsed

    return {
        table: ColumnMap({column: targets(table, column, to) for column, to in one.feeds.items()}, one.complete)
        for table, one in reading.maps.items()
    }


def _column_lineage(lineages: list[Json]) -> Maps:
    """Column maps from Atlas's column lineage. They are never complete: it leaves out filters and joins."""
    pairs: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for lineage in lineages:
        targets = [target for _, target in _columns(lineage, "outputs")]
        for table, column in _columns(lineage, "inputs"):
            pairs[table] += [(column, target) for target in (targets if len(targets) <= _MAX_TARGETS else [WHOLE])]
    return {table: column_map(some, complete=False) for table, some in pairs.items()}


def _columns(lineage: Json, side: str) -> Iterator[tuple[str, str]]:
    for reference in _listed(lineage, side, "attributes") or _listed(lineage, side):
        name = str(section(reference, "uniqueAttributes").get("qualifiedName") or "").lower()
        table, _, column = name.partition("@")[0].rpartition(".")
        if table and str(reference.get("typeName")).endswith("_column"):
            yield storable(table), column_key(column)


def _queries(raw: Json) -> list[str]:
    attributes = section(raw, "attributes")
    recent = attributes.get("recentQueries")
    texts = [attributes.get("queryText"), *(recent if isinstance(recent, list) else ())]
    return [storable(text).strip().lower() for text in texts if isinstance(text, str) and text.strip()]


def _last_query(raw: Json) -> str:
    """Its `queryText`; where the hook leaves that empty, the last of its `recentQueries`."""
    queries, text = _queries(raw), section(raw, "attributes").get("queryText")
    return "" if not queries else queries[0] if isinstance(text, str) and text.strip() else queries[-1]


def _table_name(reference: Json) -> str:
    name = section(reference, "uniqueAttributes").get("qualifiedName") or reference.get("displayText")
    return str(name).lower().partition("@")[0].rpartition(".")[2]


def _is_execution(part: Json) -> bool:
    return str(part["typeName"]).endswith("_execution")


def _execution_ends(process: Json) -> dict[str, int | None]:
    """When each execution ended, by guid, from its qualifiedName. None before Atlas 2.3, which omits that."""
    ends = {}
    for one in _listed(process, "processExecutions"):
        times = _TIMES_IN_NAME.search(str(one.get("qualifiedName")))
        ends[str(one.get("guid"))] = int(times[1]) if times else None
    return ends


def _times(raw: Json) -> tuple[int, int] | None:
    start, end = (section(raw, "attributes").get(name) for name in ("startTime", "endTime"))
    if type(end) is not int or not 0 < end < _LAST_MILLISECOND:
        return None
    return (start if type(start) is int and 0 < start <= end else end), end


def _listed(raw: Json, name: str, where: str | None = None) -> list[Json]:
    holders = [where] if where else ["relationshipAttributes", "attributes"]
    found: Any = next(filter(None, (section(raw, holder).get(name) for holder in holders)), [])
    references = found if isinstance(found, list) else [found]
    return [one for one in references if isinstance(one, Mapping) and one.get("relationshipStatus") != "DELETED"]
