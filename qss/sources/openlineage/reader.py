"""An OpenLineage event becomes a part of a run, facts about its datasets, and results."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from ge_actions.identity import digest, iso_time
from qss.model.errors import InvalidInput
from qss.model.records import FAILING, Result
from qss.model.sources.intake import Records
from qss.model.sources.runs import ALL_INPUTS, COLUMNS, EVERY_DOMAIN, LINK, LISTED_COLUMNS, Fact, Facts, Run, RunState
from qss.model.validation import place_text, refuse_too_many_parts, validated
from qss.sources.context import Context
from qss.sources.openlineage.checks import assertions_alone, read_checks
from qss.sources.openlineage.columns import column_pairs, covered_outputs
from qss.sources.openlineage.definitions import application_of, copies, queries, sql_statements
from qss.sources.openlineage.events import Event, EventDataset, Identifier, Lineage, Source
from qss.sources.openlineage.profiles import metric_profiles, refreshed, row_counts, schemas
from qss.sources.openlineage.writes import Writes
from qss.sources.syntax import refusing_deep_nesting

_NAMESPACE_WITH_PATH = re.compile(r"(?:[^/]*://)?+[^/]*/")
_STATES: dict[str, RunState] = {"start": "began", "complete": "completed", "fail": "failed", "abort": "failed"}
_GLUE_TABLE = re.compile(r"table/([^/]+)/([^/]+)")


def is_event(document: Any) -> bool:
    return isinstance(document, Mapping) and not {"eventTime", "eventType", "job"}.isdisjoint(document)


@refusing_deep_nesting()
def read_event(document: Any, place: str, context: Context) -> Records:
    """Read one event. If it is malformed, only its failed assertions are kept; with none, it is refused."""
    refuse_too_many_parts(document, "an event", place)
    try:
        event = validated(Event, document, place)
    except InvalidInput as error:
        if not (failures := list(_failures_in(document, context))):
            raise
        return Records(results=failures, errors=[str(error)])
    return _read(event, place, context)


def _failures_in(document: Any, context: Context) -> Iterator[Result]:
    for part in assertions_alone(document):
        with suppress(InvalidInput):
            for result in _read(validated(Event, part), "", context).results:
                if failed := [check for check in result.checks if check.status in FAILING]:
                    # Under an id of its own, so that the event still counts if it is sent again, mended.
                    yield replace(result, id=digest([result.id, "failures"], 32), checks=failed, partial=True)


def _read(event: Event, place: str, context: Context) -> Records:
    time = context.check_time(event.event_time, place_text(("eventTime",), place))
    if event.job is None:
        if event.dataset is None or event.run is not None:
            raise InvalidInput(f"{place_text(('job',), place)}: is missing; only a dataset's event goes without one")
        event.inputs, event.outputs = [], [event.dataset]

    statements = list(_statements(event))
    named = [one for target, sources in statements for one in (target, *(s.dataset for s in sources)) if one]
    run, records = _run(event, time, statements), Records()
    run.refuse_too_many_edges()
    tests = read_checks(event, run, place, context, records)
    metrics = () if run.redated else tuple(metric_profiles(event, context.now))
    records.runs.append(run.model_copy(update={"tests": tuple(tests), "metrics": metrics}))
    records.facets += [(one.id, _facts(one, time.timestamp())) for one in (*event.inputs, *event.outputs, *named)]
    records.statements += sql_statements(event)
    if run.covered:  # only a complete map raises the question whether a failed check names a real column
        records.facets += _column_facts(COLUMNS, (*event.inputs, *event.outputs))
    elif run.columns:
        records.facets += _column_facts(LISTED_COLUMNS, event.inputs)
    return records


def _column_facts(topic: str, datasets: Iterable[EventDataset]) -> list[tuple[str, Facts]]:
    return [(one.id, {topic: Fact(0, tuple(sorted(names)))}) for one in datasets if (names := one.facets.columns)]


def _run(event: Event, time: datetime, statements: list[tuple[Identifier, list[Source]]]) -> Run:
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
    mapped = [(one, facet) for one in event.outputs if (facet := one.facets.column_lineage) and not facet.deleted]
    covered, writes = covered_outputs(mapped, event), Writes(event)
    parent = event.run and event.run.facets.parent
    extraction = event.run and event.run.facets.extraction_error
    # A dataset's event that only describes it has not written it.
    completes = event.event_type == "complete" if event.run else bool(event.job or changes or statements)
    stamp = f"{event.event_type} {iso_time(event.event_time)}"
    return Run(
        job=event.job.id if event.job else f"(dataset) {event.outputs[0].id}",
        id=event.run.run_id if event.run else iso_time(event.event_time),
        parent=parent.run_id if parent else None,
        time=time,
        started_at=time if event.run else None,
        completed_at=time if completes else None,
        transitions=frozenset([(time, _STATES[event.event_type])] if event.run and event.event_type in _STATES else []),
        stamp=stamp,
        domains=EVERY_DOMAIN,
        redated=frozenset([stamp] * (time != event.event_time)),
        partial=bool(extraction and extraction.failed_tasks) or not (event.job or statements),
        streaming=bool(event.job and event.job.facets.job_type.processing_type in ("streaming", "service")),
        inputs=frozenset({one.id for one in event.inputs} | _inputs_of_jobs(event)),
        outputs=frozenset({one.id for one in event.outputs} | {target.id for target, _ in statements}),
        stated=frozenset(stated),
        columns=frozenset(pair for output, facet in mapped for pair in column_pairs(output.id, facet)),
        covered=covered,
        uncovered=frozenset(output.id for output, _ in mapped) - covered,
        modes=frozenset((one.id, mode) for one in event.outputs if (mode := writes.mode(one))),
        partitions=frozenset((one.id, name) for one in event.outputs for name in writes.partitions(one)),
        row_counts=row_counts(event, time),
        schemas=schemas(event, time),
        queries=queries(event, time),
        copies=copies(event),
        application=application_of(event),
        refreshed=refreshed(event),
        views=frozenset(one.id for one in event.outputs if one.facets.is_view),
        altered=frozenset(one.id for one in event.outputs if writes.only_defines(one)),
        drops=frozenset(one.id for one in event.outputs if one.lifecycle == "drop"),
        renames=frozenset((old, new) for old, new in renames if old != new),
    )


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
