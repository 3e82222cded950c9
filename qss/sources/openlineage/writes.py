"""What an OpenLineage event says of how its outputs were written: replaced, added to, or in part."""

import re

from qss.model.columns import column_key
from qss.model.paths import plain_path
from qss.model.sources.runs import WriteMode
from qss.sources.openlineage.events import Event, EventDataset

_REPLACING = ("overwrite", "create", "truncate")
_LEADING_COMMENTS = r"(?:\s|--[^\n]*+|/\*.*?\*/)*+"
_ADDS_ROWS = re.compile(_LEADING_COMMENTS + r"(?:insert\s+into|merge|update)\b[^;]*+;?\s*\Z", re.IGNORECASE | re.DOTALL)
_CREATES_IF_MISSING = re.compile(r"\bcreate\s+(?:\w+\s+)?table\s+if\s+not\s+exists\b", re.IGNORECASE)
_INTO_PARTITION = re.compile(
    r"\binsert\s+overwrite\s+(?:table\s+)?[^\s(]++\s+partition\s*\(([^)]{0,2000}+)\)", re.IGNORECASE
)

# Spark's listener names a job after the top of its plan. These report CREATE for an append too.
_SPARK_CREATES_OR_APPENDS = re.compile(r"_table_as_select_command|save_into_data_source_command")
_SPARK_OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"


def write_mode(event: Event, output: EventDataset) -> WriteMode | None:
    """How the event says that an output was written, or None if it does not say."""
    change, is_spark = output.lifecycle, event.comes_from("spark")
    if event.job and event.job.facets.job_type.job_type == "snapshot":
        return "snapshot"
    if change == "drop":  # Spark's CREATE proves nothing, so its DROP is what shows that the rows are gone
        return "drop" if is_spark else None
    if _reads_itself(event, output):
        return "merge"
    if any("=" not in part for part in _partition_clause(event)):
        return "overwrite of some partitions"
    if change not in _REPLACING:
        # Spark reports every overwrite, so a write with no such word is an append.
        return "append" if not change and (is_spark or _ADDS_ROWS.match(event.sql)) else None
    if change == "create" and _may_keep_rows(event):
        return "append"
    if is_spark and change == "overwrite" and not partitions_written(event, output):
        return _spark_overwrite(event, output)
    return "overwrite"


def only_defines(event: Event, output: EventDataset) -> bool:
    """Whether the event is about the table's definition, so that with no inputs it has written no row."""
    return output.lifecycle == "alter" or (output.lifecycle == "create" and _may_keep_rows(event))


def partitions_written(event: Event, output: EventDataset) -> set[str]:
    """The partitions that the event wrote. Empty if it wrote the whole dataset, or did not say."""
    named = "/".join(part for part in _partition_clause(event) if "=" in part)
    return output.partitions or ({named} if named else set())


def _reads_itself(event: Event, output: EventDataset) -> bool:
    """Whether the job reads its own output. An input that is listed only to carry check facets does not count."""
    return any(plain_path(one.id) == plain_path(output.id) and not one.is_checked for one in event.inputs)


def _may_keep_rows(event: Event) -> bool:
    """Whether a CREATE could have met a table that was there already."""
    if event.comes_from("spark"):
        return not event.inputs or bool(event.job and _SPARK_CREATES_OR_APPENDS.search(event.job.name))
    return _CREATES_IF_MISSING.search(event.sql) is not None


def _spark_overwrite(event: Event, output: EventDataset) -> WriteMode:
    """Work out whether a Spark overwrite was dynamic, and so kept other partitions. Both are reported alike."""
    spark = event.run and event.run.facets.spark_properties
    if event.job and "overwrite_partitions_dynamic" in event.job.name:
        is_dynamic = True
    elif spark and _SPARK_OVERWRITE_MODE in spark.properties:
        is_dynamic = str(spark.properties[_SPARK_OVERWRITE_MODE]).lower() == "dynamic"
    else:
        is_dynamic = _filters_on_a_written_column(output)
    return "overwrite of some partitions" if is_dynamic else "overwrite, perhaps dynamic"


def _filters_on_a_written_column(output: EventDataset) -> bool:
    """Whether the job filters on a column that it also writes, as a job for one day or region does."""
    lineage = output.facets.column_lineage
    sources = (
        [*lineage.dataset, *(one for field in lineage.fields.values() for one in field.input_fields)] if lineage else []
    )
    filters = (one for one in sources if any(how.subtype == "filter" for how in one.transformations))
    return any(column_key(one.field) in output.facets.columns for one in filters)


def _partition_clause(event: Event) -> list[str]:
    """The parts of the SQL's PARTITION clause: `PARTITION (day='1', region)` gives `day=1` and `region`."""
    found = _INTO_PARTITION.search(event.sql)
    return [re.sub(r"""[\s'"`]""", "", part) for part in found[1].split(",")] if found else []
