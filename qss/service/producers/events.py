"""OpenLineage's own routes, so that a producer needs only the server's address."""

from functools import partial
from itertools import islice

from qss.documents.reports import BatchReport, BatchSummary, EventReport, FailedEvent
from qss.documents.requests import Content
from qss.model.errors import InvalidInput, TooLarge
from qss.model.limits import MAX_BATCH
from qss.service.core import Service
from qss.service.producers.ingest import read_and_store_each, store_each
from qss.sources import syntax
from qss.sources.context import Context
from qss.sources.openlineage.reader import read_event


def post_event(service: Service, body: Content) -> EventReport:
    event = _document(body)
    if isinstance(event, list):
        raise InvalidInput("an array of events goes to /api/v1/lineage/batch")
    records = read_event(event, "", Context(service.clock()))
    if refusal := service.shared.events.join(service.caller, records, partial(store_each, service)):
        raise refusal
    if records.errors:
        raise InvalidInput(f"{records.errors[0]}; what could be read was stored")
    return EventReport()


def post_batch(service: Service, body: Content) -> BatchReport:
    events = _document(body)
    if not isinstance(events, list):
        raise InvalidInput("the body must be an array of events")
    if len(events) > MAX_BATCH:
        raise TooLarge(f"a batch is limited to {MAX_BATCH:,} events")
    context = Context(service.clock())
    faults = read_and_store_each(service, {at: partial(read_event, one, "", context) for at, one in enumerate(events)})
    failed = [FailedEvent(index=index, reason=reason) for index, reason in sorted(faults.items())]
    return BatchReport(
        status="partial_success" if failed else "success",
        summary=BatchSummary(received=len(events), successful=len(events) - len(failed), failed=len(failed)),
        failed_events=failed,
    )


def _document(body: Content) -> object:
    documents = list(islice(syntax.parse_json(syntax.decode(syntax.unpacked(body.content))), 2))
    if documents and documents[0].error:
        raise documents[0].error
    if len(documents) != 1:
        raise InvalidInput("the body must be one JSON document")
    return documents[0].document
