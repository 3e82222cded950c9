"""OpenLineage's own routes, so that a producer needs only the server's address."""

from functools import reduce

from qss.formats import syntax
from qss.formats.context import Context
from qss.formats.openlineage import read_event
from qss.model.documents import BatchReport, BatchSummary, FailedEvent, IngestReport
from qss.model.errors import Forbidden, InvalidInput, TooLarge
from qss.model.intake import Records
from qss.model.limits import MAX_BATCH
from qss.model.requests import Content
from qss.service.core import Service
from qss.service.ingest import store


def post_event(service: Service, body: Content) -> IngestReport:
    event = _document(body)
    if isinstance(event, list):
        raise InvalidInput("an array of events goes to /api/v1/lineage/batch")
    return store(service, read_event(event, "", Context(service.clock())))


def post_batch(service: Service, body: Content) -> BatchReport:
    events = _document(body)
    if not isinstance(events, list):
        raise InvalidInput("the body must be an array of events")
    if len(events) > MAX_BATCH:
        raise TooLarge(f"a batch is limited to {MAX_BATCH:,} events")
    context, readable, failed = Context(service.clock()), [], []
    for index, event in enumerate(events):
        try:
            readable.append((index, read_event(event, "", context)))
        except InvalidInput as error:
            failed.append(FailedEvent(index=index, reason=str(error)))
    failed += _store_what_can_be(service, readable) if readable else []
    return BatchReport(
        status="partial_success" if failed else "success",
        summary=BatchSummary(received=len(events), successful=len(events) - len(failed), failed=len(failed)),
        failed_events=sorted(failed, key=lambda event: event.index),
    )


def _store_what_can_be(service: Service, events: list[tuple[int, Records]]) -> list[FailedEvent]:
    """In one transaction if all goes well. Otherwise by halves, down to the events that are refused."""
    try:
        store(service, reduce(Records.add, (records for _, records in events), Records()))
    except (InvalidInput, Forbidden) as error:
        if len(events) == 1:
            return [FailedEvent(index=events[0][0], reason=str(error))]
        half = len(events) // 2
        return _store_what_can_be(service, events[:half]) + _store_what_can_be(service, events[half:])
    return []


def _document(body: Content) -> object:
    documents = list(syntax.json_documents(syntax.decode(syntax.unpacked(body.content))))
    if len(documents) != 1:
        raise InvalidInput("the body must be one JSON document")
    return documents[0][1]
