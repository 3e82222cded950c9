"""Free profiles from OpenLineage: each run's builds, with their rows and schemas, and data quality metrics."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from ge_actions.batches import batch_pattern, partition_pattern
from ge_actions.gx_checks import section
from qss.model.limits import MAX_PROFILED_COLUMNS
from qss.model.profiles import ColumnMetric, Profile
from qss.model.records import Build
from qss.model.sources.runs import Columns, Run
from qss.sources.openlineage.events import Event, EventDataset
from qss.sources.profiles import ADDS_ROWS, as_count, build_profiles, first_columns, is_name, series_name


def row_counts(event: Event, time: datetime) -> frozenset[tuple[str, datetime, int]]:
    """The rows that an event says were written. For a Hive table, Spark says so only before the run completes."""
    if event.event_type not in ("running", "complete") or not event.job:
        return frozenset()
    counts: dict[str, int] = {}
    for output in event.outputs:
        said = (facets.output_statistics for facets in output.all_facets if isinstance(facets.output_statistics, dict))
        if (rows := next((as_count(one.get("rowCount")) for one in said), None)) is not None:
            counts[output.id] = counts.get(output.id, 0) + rows  # each partition's folder may be listed
    # Spark gives 0 for a CREATE TABLE AS whose rows a run inside it wrote.
    least = 1 if "_as_select_command" in event.job.name else 0
    return frozenset((name, time, rows) for name, rows in counts.items() if least <= rows < 2**63)


def refreshed(event: Event) -> frozenset[str]:
    """The incremental models that dbt built anew, with --full-refresh."""
    if not (event.run and event.run.facets.full_refresh is True):
        return frozenset()
    return frozenset(one.id for one in event.outputs if one.facets.materialized == "incremental")


def schemas(event: Event, time: datetime) -> frozenset[tuple[str, datetime, Columns]]:
    """The columns of a completed run's outputs. dbt's events list the documented ones, or an old catalog's."""
    if event.event_type != "complete" or not event.run or event.comes_from("dbt"):
        return frozenset()
    found = {output.id: columns for output in event.outputs if (columns := schema_columns(output.facets.schema_facet))}
    return frozenset((name, time, columns) for name, columns in found.items())


def schema_columns(facet: Any) -> Columns:
    """All the columns in a schema facet, or none: a column that was left out would seem to have been removed."""
    fields = facet.get("fields") if isinstance(facet, dict) and not facet.get("_deleted") else None
    if not isinstance(fields, list) or len(fields) > MAX_PROFILED_COLUMNS:
        return ()
    if not all(isinstance(field, dict) and is_name(field.get("name")) for field in fields):
        return ()
    return tuple((field["name"], field["type"] if is_name(field.get("type")) else "") for field in fields)


def run_profiles(run: Run, builds: Iterable[Build], now: datetime) -> Iterator[Profile]:
    """The profiles of a run's last try, if that ended well."""
    last = run.tries()[-1]
    if run.streaming or last.failed or not last.ended_at:
        return
    # A run may report its completion again. The first time identifies the batch.
    ends = (time for time, state in run.transitions if state == "completed" and time >= last.started_at)
    ended_at = min(ends, default=last.ended_at)
    rows = {name: count for name, time, count in run.row_counts if time >= last.started_at}
    columns = {name: dict(some) for name, time, some in run.schemas if time >= last.started_at}
    for build in builds:
        if build.started_at == last.started_at and build.dataset in run.written and not build.renamed_from:
            count, schema = rows.get(build.dataset), columns.get(build.dataset)
            series = None if count is None else _series_of_rows(build, run.job)
            series = "full refreshes" if build.dataset in run.refreshed else series
            yield from build_profiles(build._replace(finished_at=ended_at), now, count, schema, series=series)


def _series_of_rows(build: Build, job: str) -> str:
    """Counted builds are a series of their own. A scheduler or an outer command often reports the same write moments
    later without a count, and that batch would end the anomaly. Jobs that may each write a part are kept apart too."""
    verb = "rows added" if build.kind in ADDS_ROWS else "rows written"
    writer = None if build.kind in ("copy", "overwrite") else f"by {batch_pattern(job)}"
    return series_name(verb, writer, _for(build.partitions or ()))


def _for(partitions: Iterable[str]) -> str:
    """Names what kind of partitions these are. Several kinds at once are taken for the whole table."""
    patterns = {*map(partition_pattern, partitions)}
    return f"for {patterns.pop() or 'each date'}" if len(patterns) == 1 else ""


def metric_profiles(event: Event, now: datetime) -> Iterator[Profile]:
    """The profiles in `dataQualityMetrics`. Only counts are read: its other numbers are values from the data."""
    if event.event_type in ("start", "running") or event.comes_from("dbt"):  # dbt's are from an old catalog
        return
    for dataset in (*event.inputs, *event.outputs):
        metrics = next((one.data_quality_metrics for one in dataset.all_facets if one.data_quality_metrics), None)
        if metrics and (rows := as_count(metrics.row_count)) is not None and not _is_filtered(dataset):
            job = f"of {batch_pattern(event.job.name)}" if event.job else None
            listed = metrics.column_metrics if rows and isinstance(metrics.column_metrics, dict) else {}
            shares = first_columns((name, some) for name in listed if (some := _shares(section(listed, name), rows)))
            series = series_name("metrics", job, _for(dataset.partitions))
            yield Profile(dataset.id, series, event.event_time, now, {"rows": rows}, shares)


def _is_filtered(dataset: EventDataset) -> bool:
    return any(facets.subset for facets in dataset.all_facets) and not dataset.partitions


def _shares(counts: Mapping[str, Any], rows: int) -> dict[ColumnMetric, float]:
    nulls, distinct = as_count(counts.get("nullCount")), as_count(counts.get("distinctCount"))
    if nulls is None or nulls > rows:
        return {}
    shares: dict[ColumnMetric, float] = {"null_share": nulls / rows}
    if distinct is not None and nulls < rows:
        shares["distinct_share"] = min(distinct / (rows - nulls), 1)  # the count is often an estimate
    return shares
