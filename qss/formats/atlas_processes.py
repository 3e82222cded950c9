"""What an Atlas process's executions, query text and column lineage say of its columns and its runs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ge_actions.gx_checks import section
from ge_actions.identity import digest
from qss.model.columns import WHOLE, ColumnMap, Maps, column_key, column_map, merged, packed
from qss.model.entities import Workings

Json = Mapping[str, Any]

EXECUTIONS_READ = 5
"""The newest. Hive keeps one process for all queries between the same tables, and an execution for each."""

_LAST_MILLISECOND = 2**47


def part_guids(process: Json) -> list[str]:
    """Its column lineage and its newest executions, whose names end with their times."""
    lineages, executions = (_listed(process, name) for name in ("columnLineages", "processExecutions"))
    newest = sorted(executions, key=lambda one: str(one.get("displayText")).rpartition(":")[2])[-EXECUTIONS_READ:]
    return sorted(str(one.get("guid")) for one in (*lineages, *newest))


def workings_key(process: Json) -> str:
    """While it stays the same, the parts need not be read again."""
    return digest([part_guids(process), _queries(process), _times(process)], 16)


def is_part(raw: Json) -> bool:
    return str(raw.get("typeName")).endswith(("_column_lineage", "_process_execution"))


def owner_of(part: Json) -> str | None:
    return next((str(one.get("guid")) for name in ("query", "process") for one in _listed(part, name)), None)


def read_workings(process: Json, parts: Sequence[Json]) -> Workings | None:
    live = [part for part in parts if part.get("status") != "DELETED"]
    runs = [process, *(part for part in live if part["typeName"].endswith("_execution"))]
    is_view = "VIEW" in str(section(process, "attributes").get("operationType"))
    times = sorted({time for run in runs if (time := _times(run))})
    named = _column_lineage([part for part in live if part["typeName"].endswith("_lineage")])
    queries = (
        sorted({query for run in runs for query in _queries(run)}) if process["typeName"] == "hive_process" else []
    )
    readings = [_read_query(query, named) for query in queries]
    tables = {table for maps in readings for table in maps or ()}
    maps = {
        table: merged(None if one is None else one.get(table, ColumnMap({}, True)) for one in readings)
        for table in tables
    } or named
    return Workings(workings_key(process), packed(maps), times, is_view) if maps or times or parts else None


def _read_query(query: str, named: Maps) -> Maps | None:
    from qss.formats.sql import read_sql  # slow to import

    if (reading := read_sql(query, "hive")) is None:
        return None

    def targets(table: str, column: str, parsed: list[str]) -> list[str]:
        """An INSERT fills columns by position. Column lineage has their names, if it has as many as the query."""
        theirs = [one.feeds.get(column, []) for name, one in named.items() if f".{name}".endswith(f".{table}")]
        agree = len(theirs) == 1 and len(theirs[0]) == reading.fan_out.get((table, column))
        return theirs[0] if parsed == [WHOLE] and agree else parsed

    return {
        table: ColumnMap({column: targets(table, column, to) for column, to in one.feeds.items()}, one.complete)
        for table, one in reading.maps.items()
    }


def _column_lineage(lineages: list[Json]) -> Maps:
    """Never complete: it leaves out filters and joins."""
    pairs: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for lineage in lineages:
        for table, column in _columns(lineage, "inputs"):
            pairs[table] += [(column, target) for _, target in _columns(lineage, "outputs")]
    return {table: column_map(some, complete=False) for table, some in pairs.items()}


def _columns(lineage: Json, side: str) -> Iterator[tuple[str, str]]:
    for reference in _listed(lineage, side, "attributes") or _listed(lineage, side):
        name = str(section(reference, "uniqueAttributes").get("qualifiedName") or "").lower()
        table, _, column = name.partition("@")[0].rpartition(".")
        if table and str(reference.get("typeName")).endswith("_column"):
            yield table, column_key(column)


def _queries(raw: Json) -> list[str]:
    attributes = section(raw, "attributes")
    recent = attributes.get("recentQueries")
    texts = [attributes.get("queryText"), *(recent if isinstance(recent, list) else ())]
    return [text.strip().lower() for text in texts if isinstance(text, str) and text.strip()]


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
