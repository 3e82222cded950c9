"""What an OpenLineage event says of how its outputs were written: replaced, added to, or in part."""

import re

from qss.formats.openlineage_events import Event, EventDataset
from qss.model.columns import column_key
from qss.model.runs import WriteMode

_REPLACING = ("overwrite", "create", "truncate")
_LEADING_COMMENTS = r"(?:\s|--[^\n]*+|/\*.*?\*/)*+"
_ADDS_ROWS = re.compile(_LEADING_COMMENTS + r"(?:insert\s+into|merge|update)\b[^;]*+;?\s*\Z", re.IGNORECASE | re.DOTALL)
_INTO_PARTITION = re.compile(
    r"\binsert\s+overwrite\s+(?:table\s+)?[^\s(]++\s+partition\s*\(([^)]{0,2000}+)\)", re.IGNORECASE
)

# Spark's listener names a job after the top of its plan. These report CREATE for an append too.
_SPARK_CREATES_OR_APPENDS = re.compile(r"_table_as_select_command|save_into_data_source_command")
_SPARK_OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"


def write_mode(event: Event, output: EventDataset) -> WriteMode | None:
    """None if this event does not say."""
    facet = output.facets.lifecycle_state_change
    change = facet.lifecycle_state_change if facet and not facet.deleted else ""
    if event.job and event.job.facets.job_type.job_type == "snapshot":
        return "snapshot"
    if event.comes_from("spark"):
        return _spark_mode(event, output, change)
    if change in _REPLACING:
        return "overwrite"
    return "append" if not change and _ADDS_ROWS.match(event.sql) else None


def partitions_written(event: Event, output: EventDataset) -> set[str]:
    """None if it wrote the whole dataset, or did not say."""
    values = _partition_clause(event)
    return output.partitions or ({"/".join(values)} if values and all("=" in one for one in values) else set())


def _spark_mode(event: Event, output: EventDataset, change: str) -> WriteMode | None:
    """Spark reports every overwrite, so a write with no such word is an append."""
    if not change or (change == "create" and event.job and _SPARK_CREATES_OR_APPENDS.search(event.job.name)):
        return "append"
    if change == "overwrite" and not partitions_written(event, output) and _may_be_dynamic(event, output):
        return "overwrite of what it had rows for"
    return "overwrite" if change in _REPLACING else None


def _may_be_dynamic(event: Event, output: EventDataset) -> bool:
    """A dynamic overwrite keeps the partitions that it has no rows for, and is reported like a whole one."""
    if _partition_clause(event) or (event.job and "overwrite_partitions_dynamic" in event.job.name):
        return True
    spark = event.run and event.run.facets.spark_properties
    if spark and _SPARK_OVERWRITE_MODE in spark.properties:
        return str(spark.properties[_SPARK_OVERWRITE_MODE]).lower() == "dynamic"
    # The only sign left: it picks its rows by a column that it also writes, as a job for one day or region does.
    lineage = output.facets.column_lineage
    sources = (
        [*lineage.dataset, *(one for field in lineage.fields.values() for one in field.input_fields)] if lineage else []
    )
    filters = (one for one in sources if any(how.subtype == "filter" for how in one.transformations))
    return any(column_key(one.field) in output.facets.columns for one in filters)


def _partition_clause(event: Event) -> list[str]:
    """Of `INSERT OVERWRITE t PARTITION (day='1', region)`: `day=1` and `region`."""
    found = _INTO_PARTITION.search(event.sql)
    return [re.sub(r"""[\s'"`]""", "", part) for part in found[1].split(",")] if found else []
