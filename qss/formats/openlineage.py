"""An OpenLineage event becomes a part of a run, facts about its datasets, and results."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ge_actions.identity import iso_time
from qss.formats.context import Context
from qss.formats.openlineage_checks import read_checks
from qss.formats.openlineage_events import ColumnLineage, Event, EventDataset, Identifier, Lineage, Source
from qss.model.columns import WHOLE
from qss.model.errors import InvalidInput
from qss.model.intake import Records
from qss.model.runs import ALL_INPUTS, LINK, Fact, Facts, Run
from qss.model.validation import place_text, validated

_NAMESPACE_WITH_PATH = re.compile(r"(?:[^/]*://)?+[^/]*/")
_GLUE_TABLE = re.compile(r"table/([^/]+)/([^/]+)")


def is_event(document: Any) -> bool:
    return isinstance(document, Mapping) and not {"eventTime", "eventType", "job"}.isdisjoint(document)


def read_event(document: Any, place: str, context: Context) -> Records:
    event = validated(Event, document, place)
    context.check_time(event.event_time, place_text(("eventTime",), place))
    if event.job is None:
        if event.dataset is None or event.run is not None:
            raise InvalidInput(f"{place_text(('job',), place)}: is missing; only a dataset's event goes without one")
        event.inputs, event.outputs = [], [event.dataset]

    statements = list(_statements(event))
    named = [one for target, sources in statements for one in (target, *(s.dataset for s in sources)) if one]
    run = _run(event, statements)
    results, tests = read_checks(event, run, place, context)
    time = event.event_time.timestamp()
    return Records(
        results=results,
        runs=[run.model_copy(update={"tests": tuple(tests)})],
        sightings=[(one.id, _facts(one, time)) for one in (*event.inputs, *event.outputs, *named)],
    )


def _run(event: Event, statements: list[tuple[Identifier, list[Source]]]) -> Run:
    lifecycles = [(one.id, one.facets.lifecycle_state_change) for one in event.outputs]
    changes = [(name, facet) for name, facet in lifecycles if facet and not facet.deleted]
    renames = {
        (facet.previous_identifier.id, name)
        for name, facet in changes
        if facet.lifecycle_state_change == "rename" and facet.previous_identifier
    }
    stated: set[tuple[str | None, str]] = {(None, target.id) for target, _ in statements}
    for target, sources in statements:
        stated |= {(dataset.id if (dataset := source.dataset) else ALL_INPUTS, target.id) for source in sources}
    mapped = [(one.id, facet) for one in event.outputs if (facet := one.facets.column_lineage) and not facet.deleted]
    extraction = event.run and event.run.facets.extraction_error
    # A dataset's event that only describes it has not written it.
    completes = event.event_type == "complete" if event.run else bool(event.job or changes or statements)
    return Run(
        job=event.job.id if event.job else f"(dataset) {event.outputs[0].id}",
        id=event.run.run_id if event.run else iso_time(event.event_time),
        time=event.event_time,
        started_at=event.event_time if event.run else None,
        completed_at=event.event_time if completes else None,
        partial=event.event_type in ("fail", "abort")
        or bool(extraction and extraction.failed_tasks)
        or not (event.job or statements),
        streaming=bool(event.job and event.job.facets.job_type.processing_type != "batch"),
        inputs=frozenset({one.id for one in event.inputs} | _inputs_of_jobs(event)),
        outputs=frozenset({one.id for one in event.outputs} | {target.id for target, _ in statements}),
        stated=frozenset(stated),
        columns=frozenset(pair for output, facet in mapped for pair in _column_pairs(output, facet)),
        covered=frozenset(output for output, facet in mapped if _reports_indirect_influence(facet)),
        views=frozenset(one.id for one in event.outputs if one.facets.is_view),
        altered=frozenset(name for name, facet in changes if facet.lifecycle_state_change == "alter"),
        drops=frozenset(name for name, facet in changes if facet.lifecycle_state_change == "drop"),
        renames=frozenset((old, new) for old, new in renames if old != new),
    )


def _column_pairs(output: str, facet: ColumnLineage) -> Iterator[tuple[str, str, str, str]]:
    yield from ((source.id, source.field, output, WHOLE) for source in facet.dataset)
    for target, field in facet.fields.items():
        for source in field.input_fields:
            kinds = {one.subtype for one in source.transformations if one.type == "indirect"}
            yield source.id, source.field, output, WHOLE if kinds - {"window", "conditional"} else target


def _reports_indirect_influence(facet: ColumnLineage) -> bool:
    """One that does not may come from a producer that never looks at filters."""
    sources = (source for field in facet.fields.values() for source in field.input_fields)
    reported = facet.dataset or any(one.type == "indirect" for source in sources for one in source.transformations)
    return bool(reported and facet.fields)


def _statements(event: Event) -> Iterator[tuple[Identifier, list[Source]]]:
    """The outputs whose sources a `lineage` facet spells out."""
    of_job = event.job and event.job.facets.lineage
    facets: list[tuple[Identifier | None, Lineage | None]] = [(one, one.facets.lineage) for one in event.outputs]
    facets += [(entry.dataset, entry) for entry in (of_job.entries if of_job and not of_job.deleted else ())]
    for target, facet in facets:
        if target and facet and not facet.deleted and (facet.inputs is not None or facet.fields):
            yield target, [*(facet.inputs or ()), *(one for field in facet.fields.values() for one in field.inputs)]


def _inputs_of_jobs(event: Event) -> set[str]:
    """What the job's `lineage` facet says that a job reads."""
    facet = event.job and event.job.facets.lineage
    entries = [entry for entry in facet.entries if entry.type == "job"] if facet and not facet.deleted else []
    return {source.dataset.id for entry in entries for source in entry.inputs or () if source.dataset}


def _facts(dataset: Identifier, time: float) -> Facts:
    facts = {"local_name": Fact(0, local)} if (local := _local_name(dataset)) else {}
    if not isinstance(dataset, EventDataset):
        return facts
    links, ownership, tags = dataset.facets.symlinks, dataset.facets.ownership, dataset.facets.tags
    if links and links.deleted:
        facts["unlinked"] = Fact(time)
    elif links:
        facts |= {LINK + link.id: Fact(time, _local_name(link)) for link in links.identifiers if link.id != dataset.id}
    if ownership:
        facts["owners"] = Fact(time, () if ownership.deleted else tuple(o.name for o in ownership.owners if o.name))
    if tags:
        # A label is sent as a key with the value "true".
        of_table = [(tag.key, tag.value or "") for tag in tags.tags if tag.key and not tag.field and not tags.deleted]
        facts["tags"] = Fact(time, tuple(k if v.lower() in ("", "true") else f"{k}={v}" for k, v in of_table))
    return facts


def _local_name(dataset: Identifier) -> tuple[str, ...]:
    if dataset.namespace.startswith("arn:aws:glue") and (table := _GLUE_TABLE.fullmatch(dataset.name)):
        return (".".join(table.groups()),)
    return (dataset.name,) if _NAMESPACE_WITH_PATH.match(dataset.namespace) and "/" not in dataset.name else ()
