"""Store what came by Kafka. Who may write is for the topic's own access rules to say."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple

from qss.model.errors import InvalidInput
from qss.model.limits import MAX_NAME
from qss.model.sources.entities import Unreadable
from qss.model.sources.intake import Records
from qss.service.core import Service
from qss.service.producers.ingest import read_and_store_each
from qss.sources import recognise
from qss.sources.context import Context
from qss.store.sources import unread


class Arrival(NamedTuple):
    place: str
    key: bytes
    content: bytes
    time: datetime | None
    is_lineage: bool


def store_messages(service: Service, arrivals: Sequence[Arrival]) -> dict[str, str]:
    """Store Kafka messages, and return the problem of each unreadable one, by its place. The others are stored."""
    problems = read_and_store_each(service, {one.place: partial(_read, one, service.clock()) for one in arrivals})
    if problems:
        faulty = [_unreadable(one, problems[one.place], service.clock()) for one in arrivals if one.place in problems]
        with service.store.write() as db:
            unread.add(db, faulty)
    return problems


def note_expired(service: Service, places: Sequence[str]) -> None:
    problem, now = "Kafka deleted these before they were read; run their checkpoints again", service.clock()
    with service.store.write() as db:
        unread.add(db, [Unreadable(place, place, None, now, problem) for place in places])


def _read(arrival: Arrival, now: datetime) -> Records:
    records = recognise.read(arrival.content, Context(now, sent_at=arrival.time))
    if not records.holds_only(*("runs", "facets") * arrival.is_lineage, "results"):
        raise InvalidInput(f"this topic is for {'OpenLineage events' if arrival.is_lineage else 'results'} alone")
    return records


def _unreadable(arrival: Arrival, problem: str, now: datetime) -> Unreadable:
    """The record of an unreadable message. Its Kafka key names its dataset, so the gate can warn about that one."""
    key = arrival.key[:MAX_NAME].decode(errors="replace")
    dataset = key if key and key.isprintable() and not arrival.is_lineage else None
    return Unreadable(arrival.place, arrival.place, dataset, min(arrival.time or now, now), problem)
