"""Empty the outbox. A message is leased, sent, and only then marked, so a crash repeats it and never loses it."""

import random
import uuid
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Protocol

from sqlalchemy import Connection

from qss.alerts.mail import OWNERS, OwnerChannel
from qss.alerts.routes import all_routes
from qss.documents.operations import MessagePage
from qss.documents.reports import DeliveryReport, OutboxTotals
from qss.documents.requests import MessageQuery, Request, RetryRequest
from qss.model.errors import NotFound, Unavailable
from qss.model.outbox import ATLAS, Failure, Message
from qss.service.core import Service
from qss.service.scheduler.write_back import is_publishing
from qss.store.mesh import policies
from qss.store.outcomes import outbox
from qss.store.sources import atlas as atlas_store

FIRST_WAIT = timedelta(seconds=10)
LONGEST_WAIT = timedelta(minutes=10)
MAX_ATTEMPTS = 12
"""How often a message is tried while its destination is up. Attempts during an outage do not count."""
ALERT_LIFETIME = timedelta(days=3)
"""An alert that an outage has kept this long becomes a dead letter. Scores never go out of date."""

_DESTINATIONS_AT_ONCE = 16


class Channel(Protocol):
    batch_size: int

    def send(self, messages: Sequence[Message]) -> dict[int, Failure]:
        """Returns the failures by id. Raises Unavailable if the destination as a whole is down.

        It may note in a failed message's payload how far it got. That is stored for the next attempt.
        """
        ...


def ready_channels(service: Service) -> dict[str, Channel]:
    with service.store.read() as db:
        ready = outbox.ready_destinations(db, service.clock())
        return {name: channel for name in ready if (channel := _channel(service, db, name))}


def deliver(service: Service) -> DeliveryReport:
    channels = ready_channels(service)
    # A thread each, so that one that hangs delays no other.
    with ThreadPoolExecutor(_DESTINATIONS_AT_ONCE, "deliver") as pool:
        reports = list(pool.map(lambda name: drain(service, name, channels[name]), channels))
    with service.store.read() as db:
        pending = sum(destination.pending for destination in outbox.totals(db))
    return DeliveryReport(
        delivered=sum(report.delivered for report in reports),
        dead=sum(report.dead for report in reports),
        pending=pending,
        errors=[error for report in reports for error in report.errors],
    )


def drain(service: Service, name: str, channel: Channel) -> DeliveryReport:
    report, holder = DeliveryReport(), uuid.uuid4().hex
    first_failure = None
    try:
        with service.store.write() as db:
            batch = _next_batch(service, db, name, holder, channel.batch_size)
        while batch:
            failures = channel.send(batch)
            with service.store.write() as db:
                _mark(service, db, name, batch, failures, report)
                batch = _next_batch(service, db, name, holder, channel.batch_size)
            first_failure = first_failure or next(iter(failures.values()), None)
    except Unavailable as error:
        report.errors.append(f"{name}: {error}")
        with service.store.write() as db:
            outbox.pause(db, name, str(error), service.clock() + backoff(outbox.failures_in_a_row(db, name)))
            if name != ATLAS:
                report.dead += outbox.give_up(db, name, str(error), service.clock() - ALERT_LIFETIME)
    finally:
        with service.store.write() as db:
            outbox.release(db, name, holder)
    if first_failure:
        report.errors.append(f"{name}: {first_failure.reason}; see `qss outbox`")
    return report


def backoff(failures: int) -> timedelta:
    """How long to wait before the next attempt. It doubles each time, with jitter so that replicas do not align."""
    return min(FIRST_WAIT * 2.0 ** min(failures, 20), LONGEST_WAIT) * random.uniform(0.5, 1)


def totals(service: Service, _: Request) -> OutboxTotals:
    with service.store.read() as db:
        return OutboxTotals(destinations=outbox.totals(db))


def messages(service: Service, query: MessageQuery) -> MessagePage:
    with service.store.read() as db:
        return MessagePage.of(*outbox.page(db, query.dead, query.offset, query.limit), query.offset)


def retry(service: Service, request: RetryRequest) -> DeliveryReport:
    with service.store.write() as db:
        found = outbox.retry(db, request.messages, request.destination, service.clock())
        if found:
            service.audit(db, "outbox.retry", request.destination or "all destinations", f"{found:,} messages")
    if not found and (request.messages or request.destination):
        raise NotFound("no such message waits in the outbox")
    return deliver(service)


def _channel(service: Service, db: Connection, name: str) -> Channel | None:
    if name == OWNERS:  # without the setting, they wait for a process that has it
        return OwnerChannel(service.alerting) if service.alerting.mail_url else None
    if name != ATLAS:
        from qss.alerts.channels import RouteChannel

        return RouteChannel(all_routes(policies.current(db)).get(name), service.alerting.environment)
    if service.atlas and is_publishing(service, atlas_store.state(db)):
        from qss.atlas.publish import AtlasChannel

        return AtlasChannel(service.atlas)
    return None


def _next_batch(service: Service, db: Connection, name: str, holder: str, size: int) -> list[Message]:
    now = service.clock()
    until = now + 4 * service.lease  # nothing renews it while a slow receiver keeps us waiting
    wanted = not service.shared.stopping.is_set() and outbox.lease(db, name, holder, now, until)
    return outbox.due(db, name, now, size) if wanted else []


def _mark(
    service: Service,
    db: Connection,
    name: str,
    batch: list[Message],
    failures: dict[int, Failure],
    report: DeliveryReport,
) -> None:
    outbox.mark_delivered(db, name, [message for message in batch if message.id not in failures])
    report.delivered += len(batch) - len(failures)
    for message in batch:
        if failure := failures.get(message.id):
            dead = failure.permanent or message.attempts + 1 >= MAX_ATTEMPTS
            outbox.mark_failed(
                db, message, failure.reason, None if dead else service.clock() + backoff(message.attempts)
            )
            report.dead += dead
