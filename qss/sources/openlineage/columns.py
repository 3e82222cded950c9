"""The `columnLineage` facet, and whether it provably lists all that a job reads."""

import re
from collections.abc import Iterator

from qss.model.columns import WHOLE, column_key
from qss.sources.openlineage.events import ColumnLineage, Event, EventDataset

_SUBQUERY = re.compile(r"(\b\w++|[^\w\s])\s*+\(\s*+select\b", re.IGNORECASE)
_BEFORE_A_TABLE = ("from", "join", "as", "in", "exists", "union", "all")


def column_pairs(output: str, facet: ColumnLineage) -> Iterator[tuple[str, str, str, str]]:
    """Yield the facet's column lineage as (input, input column, output, output column)."""
    yield from ((source.id, source.field, output, WHOLE) for source in facet.dataset)
    for target, field in facet.fields.items():
        for source in field.input_fields:
            kinds = {one.subtype for one in source.transformations if one.type == "indirect"}
            yield source.id, source.field, output, WHOLE if kinds - {"window", "conditional"} else target


def covered_outputs(mapped: list[tuple[EventDataset, ColumnLineage]], event: Event) -> frozenset[str]:
    """The outputs whose facet can be trusted to list every column that the job reads. Spark leaves out what a UDF, a
    scalar subquery, `FILTER`, a rollup or several distincts read. That does not always show in the facet, so the gate
    warns when one of these maps is why it allows."""
    if not mapped or any(found[1].lower() not in _BEFORE_A_TABLE for found in _SUBQUERY.finditer(event.sql)):
        return frozenset()
    real = {(one.id, column) for one in event.inputs for column in one.facets.columns}
    return frozenset(output.id for output, facet in mapped if _is_complete(facet, output, real))


def _is_complete(facet: ColumnLineage, output: EventDataset, real: set[tuple[str, str]]) -> bool:
    sources = [*facet.dataset, *(source for field in facet.fields.values() for source in field.input_fields)]
    ways = [one for source in sources for one in source.transformations]
    # One that reports no indirect influence may come from a producer that never looks at filters.
    if not (facet.dataset or any(one.type == "indirect" for one in ways)):
        return False
    if any(one.subtype in ("aggregation", "group_by") for one in ways):
        return False
    derived = {column_key(name) for name, field in facet.fields.items() if field.input_fields}
    if not output.facets.columns or not output.facets.columns <= derived - {WHOLE}:
        return False
    return all((source.id, column_key(source.field)) in real for source in sources)
