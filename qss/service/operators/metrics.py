"""Prometheus metrics. They come from the store, so every replica gives the same."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from qss.service.core import Service
from qss.service.operators.doctor import UNREAD_WINDOW
from qss.store.outcomes import holds, incidents, outbox, scoring
from qss.store.sources import atlas as atlas_store
from qss.store.sources import unread
from qss.views.domains import domain_scores

_Values = float | Mapping[tuple[str, ...], float | None] | None


def exposition(service: Service) -> bytes:
    registry = CollectorRegistry()
    for name, about, labels, values in _gauges(service):
        if isinstance(values, Mapping):
            gauge = Gauge(name, about, labels, namespace="qss", registry=registry)
            for key, value in values.items():
                if value is not None:
                    gauge.labels(*key).set(value)
        elif values is not None:
            Gauge(name, about, namespace="qss", registry=registry).set(values)
    return generate_latest(registry)


def _gauges(service: Service) -> Iterator[tuple[str, str, tuple[str, ...], _Values]]:
    def age(time: datetime | None) -> float | None:
        return None if time is None else (snapshot.now - time).total_seconds()

    with service.reading() as (db, snapshot):
        last, destinations = scoring.last_run(db), outbox.totals(db)
        yield "scoring_duration_seconds", "Of the last run that had work to do", (), last.seconds
        yield "scoring_age_seconds", "Since a scoring run last ended", (), age(last.finished_at)
        yield "atlas_sync_age_seconds", "Since Atlas was last read", (), age(atlas_store.state(db).pulled_at)
        yield "holds", "Enforced holds that stand", (), holds.count_open(db)
        yield "incidents", "Open incidents, echoes included", (), incidents.count_uncleared(db)
        yield "unread_messages", "From Kafka, in the last week", (), unread.since(db, snapshot.now - UNREAD_WINDOW)[0]
    yield "outbox_depth", "Messages that wait", ("destination",), {(one.name,): one.pending for one in destinations}
    yield "outbox_dead", "Messages given up on", ("destination",), {(one.name,): one.dead for one in destinations}
    domains = domain_scores(snapshot.mesh)
    yield "domain_trust", "The trust index", ("domain",), {(one.domain,): one.trust_index for one in domains}
    yield (
        "domain_coverage",
        "The share with an own score",
        ("domain",),
        {(one.domain,): one.coverage for one in domains},
    )
    counts: _Values = {(one.domain, status): number for one in domains for status, number in one.statuses.items()}
    yield "datasets", "By status", ("domain", "status"), counts
