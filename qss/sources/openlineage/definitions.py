"""What OpenLineage events say of their outputs' SQL and schemas, and of the columns that are only copied."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache

from ge_actions.batches import batch_pattern
from qss.model.columns import WHOLE, column_key
from qss.model.definitions import Copied, Definition, Statement, Version
from qss.model.limits import MAX_SQL
from qss.model.records import Build
from qss.model.sources.runs import Run
from qss.sources.openlineage.events import ColumnLineage, Event, EventDataset
from qss.sources.openlineage.profiles import schema_columns
from qss.sources.sql_text import definition_of, sql_definition, tokens_of, without_run_values

_TARGET = re.compile(
    r"\b(?:insert (?:overwrite|into)(?: table)?|merge into|update|delete from|(?:table|view)(?: if not exists)?) "
    r"(?:\S+ \. ){0,2}(\S+)"
)
_DIALECTS = {"postgresql": "postgres", "awsathena": "athena"}
"""Where OpenLineage's name is not that of dbt's adapter."""


def application_of(event: Event) -> str | None:
    """The application of a Spark job, whose own name changes with its plan."""
    if event.job and event.comes_from("spark"):
        return event.job.id.removesuffix(event.job.name) + event.job.name.partition(".")[0]
    return None


def queries(event: Event, time: datetime) -> frozenset[tuple[str, datetime, tuple[str, str]]]:
    """The digest and the shape of the SQL that wrote each output."""
    if not (event.sql and event.run and event.outputs):
        return frozenset()
    digests, targets = _read(event.sql)
    if len(event.whole_sql) > MAX_SQL:
        digests = _digests(sql_definition(event.whole_sql))
    # For a DataFrame, Spark sends whichever statement first read one of its tables, or only a part of its plan.
    is_spark = event.comes_from("spark")
    return frozenset((one.id, time, digests) for one in event.outputs if not is_spark or _is_among(one, targets))


def sql_statements(event: Event) -> Iterator[Statement]:
    """The SQL of a completed run, if it is all that made the run's one output."""
    if not (0 < len(event.whole_sql) <= MAX_SQL and event.event_type == "complete" and len(event.outputs) == 1):
        return
    (output,), ((digest, _), targets) = event.outputs, _read(event.sql)
    is_model = event.comes_from("dbt") and event.job and event.job.facets.job_type.job_type != "snapshot"
    if is_model or _is_among(output, targets):
        inputs = {one.id: _names(one) for one in event.inputs}
        columns = [name for name, _ in schema_columns(output.facets.schema_facet)]
        yield Statement(output.id, digest, event.sql, _dialect(event, output), inputs, columns)


def copies(event: Event) -> frozenset[tuple[str, str, str, str]]:
    """The columns that a completed run only copied, as (output, its column, input, its column).

    The facet calls a column unchanged though an outer join or a rollup adds nulls to it, and does not say which join it
    was. So it counts only for a job that reads one dataset and at most filters and sorts it.
    """
    if event.event_type != "complete" or len(event.inputs) != 1:
        return frozenset()
    mapped = ((one.id, facet) for one in event.outputs if (facet := one.facets.column_lineage) and not facet.deleted)
    return frozenset((name, *found) for name, facet in mapped for found in _identities(facet, event.inputs[0].id))


def run_versions(run: Run, builds: Iterable[Build]) -> Iterator[Version]:
    """What the last try of a run shows of the datasets that it built."""
    if not (run.queries or run.schemas or run.columns):
        return
    started_at, writer = run.tries()[-1].started_at, batch_pattern(run.application or run.job)
    digests = {name: some for name, time, some in run.queries if time >= started_at}
    schemas = {name: some for name, time, some in run.schemas if time >= started_at}
    copied: dict[str, dict[str, Copied]] = {}
    for name, column, *source in sorted(run.copies):
        copied.setdefault(name, {})[column] = Copied(source[0], source[1])
    mapped = run.covered | run.uncovered
    for build in builds:
        name, time = build.dataset, build.finished_at
        if build.started_at != started_at or build.kind == "void" or name not in run.written or build.renamed_from:
            continue
        if name in digests or name in mapped:
            replaces_rows = build.kind in ("copy", "overwrite", "live") and not build.partitions
            digest, shape = digests.get(name, (None, None))
            sql = Definition(digest, shape, replaces_rows=replaces_rows, copies=copied.get(name))
            yield Version(name, "sql", writer, time, time, sql)
        if name in schemas:
            types = {column_key(column): kind for column, kind in schemas[name]}
            yield Version(name, "schema", writer, time, time, Definition(types=types))


@lru_cache(maxsize=64)  # each event of a run repeats it
def _read(sql: str) -> tuple[tuple[str, str], frozenset[str]]:
    """The digest and the shape of some SQL, and the last names of the tables that it writes."""
    tokens = tokens_of(without_run_values(sql))
    targets = _TARGET.findall(" ".join(tokens))
    last_names = frozenset(name.strip('"`').rpartition(".")[2].lower() for name in targets)
    return _digests(definition_of(tokens)), last_names


def _digests(definition: Definition) -> tuple[str, str]:
    return definition.digest or "", definition.shape or ""


def _names(dataset: EventDataset) -> list[str]:
    """The names by which a query may know a dataset. A table's folder is usually named after it."""
    links = dataset.facets.symlinks.identifiers if dataset.facets.symlinks else []
    return [dataset.id.rpartition("/")[2], *(link.name for link in links)]


def _is_among(dataset: EventDataset, targets: frozenset[str]) -> bool:
    return any(without_run_values(name).rpartition(".")[2].lower() in targets for name in _names(dataset))


def _dialect(event: Event, output: EventDataset) -> str:
    stated = event.job and event.job.facets.sql and event.job.facets.sql.dialect
    name = stated or ("spark" if event.comes_from("spark") else output.namespace.partition(":")[0].lower())
    return _DIALECTS.get(name, name)


def _identities(facet: ColumnLineage, source: str) -> Iterator[tuple[str, str, str]]:
    every = [*facet.dataset, *(one for field in facet.fields.values() for one in field.input_fields)]
    ways = {way.subtype for one in every for way in one.transformations}
    if ways & {"join", "group_by", "aggregation"}:
        return
    for name, field in facet.fields.items():
        direct = [
            one for one in field.input_fields if not _only_picks_rows({way.subtype for way in one.transformations})
        ]
        if len(direct) == 1 and direct[0].id == source:
            ways = {way.subtype for way in direct[0].transformations} - {"filter", "sort"}
            if ways == {"identity"} and "." not in name + direct[0].field:
                keys = column_key(name), column_key(direct[0].field)
                yield from [] if WHOLE in keys else [(keys[0], source, keys[1])]


def _only_picks_rows(ways: set[str]) -> bool:
    return bool(ways) and ways <= {"filter", "sort"}
