"""What an OpenLineage event says of how its outputs were written: replaced, added to, or in part."""

import re
from functools import cached_property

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


class Writes:
    """How one event wrote its outputs. What holds for all of them is worked out once, as there may be thousands."""

    def __init__(self, event: Event) -> None:
        self._event, self._is_spark = event, event.comes_from("spark")
        clause = _partition_clause(event)
        self._named_partition = "/".join(part for part in clause if "=" in part)
        self._has_dynamic_partition = any("=" not in part for part in clause)

    def mode(self, output: EventDataset) -> WriteMode | None:
        """How the event says that an output was written, or None if it does not say."""
        change, job = output.lifecycle, self._event.job
        if job and job.facets.job_type.job_type == "snapshot":
            return "snapshot"
        if change == "drop":  # Spark's CREATE proves nothing, so its DROP is what shows that the rows are gone
            return "drop" if self._is_spark else None
        if plain_path(output.id) in self._paths_read:
            return "merge"
        if self._has_dynamic_partition:
            return "overwrite of some partitions"
        if change not in _REPLACING:
            return "append" if not change and self._appends_unless_stated else None
        if change == "create" and self._may_keep_rows:
            return "append"
        if self._is_spark and change == "overwrite" and not self.partitions(output):
            is_dynamic = _filters_on_a_written_column(output) if self._is_dynamic is None else self._is_dynamic
            return "overwrite of some partitions" if is_dynamic else "overwrite, perhaps dynamic"
        return "overwrite"

    def only_defines(self, output: EventDataset) -> bool:
        """Whether the event is about the table's definition, so that with no inputs it has written no row."""
        return output.lifecycle == "alter" or (output.lifecycle == "create" and self._may_keep_rows)

    def partitions(self, output: EventDataset) -> set[str]:
        """The partitions that the event wrote. Empty if it wrote the whole dataset, or did not say."""
        return output.partitions or ({self._named_partition} if self._named_partition else set())

    @cached_property
    def _paths_read(self) -> set[str]:
        """What the job reads. An input that is listed only to carry check facets does not count."""
        return {plain_path(one.id) for one in self._event.inputs if not one.is_checked}

    @cached_property
    def _appends_unless_stated(self) -> bool:
        """Spark reports every overwrite, so there a write with no such word is an append."""
        return self._is_spark or _ADDS_ROWS.match(self._event.sql) is not None

    @cached_property
    def _may_keep_rows(self) -> bool:
        """Whether a CREATE could have met a table that was there already."""
        event = self._event
        if self._is_spark:
            return not event.inputs or bool(event.job and _SPARK_CREATES_OR_APPENDS.search(event.job.name))
        return _CREATES_IF_MISSING.search(event.sql) is not None

    @cached_property
    def _is_dynamic(self) -> bool | None:
        """Whether Spark's overwrites kept other partitions, if the event shows it. Both kinds are reported alike."""
        event = self._event
        if event.job and "overwrite_partitions_dynamic" in event.job.name:
            return True
        spark = event.run and event.run.facets.spark_properties
        if spark and _SPARK_OVERWRITE_MODE in spark.properties:
            return str(spark.properties[_SPARK_OVERWRITE_MODE]).lower() == "dynamic"
        return None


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
