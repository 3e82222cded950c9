"""Ingest Kafka topics. An offset is committed only once its message is stored, or on record as unreadable."""

import logging
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from confluent_kafka import Consumer, KafkaException, Message, TopicPartition

from ge_actions.errors import DeliveryError, Unreachable
from ge_actions.kafka import KafkaSender, client_options
from qss.model.errors import InvalidInput, Unavailable
from qss.service.core import Service
from qss.service.producers.messages import Arrival, note_expired, store_messages
from qss.settings import Settings

log = logging.getLogger(__name__)

BATCH = 500
DEAD_LETTERS = "{}.dlq"


def consume(service: Service, servers: str, settings: Settings, beat: Callable[[], None]) -> None:
    """Until the service is stopping."""
    tunable = {"auto.offset.reset": "earliest", "topic.metadata.refresh.interval.ms": 10_000, "logger": log}
    fixed = {"group.id": settings.kafka_group, "enable.auto.commit": False}
    try:
        consumer = Consumer(tunable | client_options(servers) | fixed)
        dead_letters = KafkaSender(servers, timeout=10)
    except (KafkaException, Unreachable) as error:
        raise InvalidInput(f"the Kafka options are wrong: {error}") from None
    expired: list[str] = []
    consumer.subscribe(settings.kafka_topics, on_assign=lambda _, given: expired.extend(_expired(consumer, given)))
    try:
        while not service.shared.stopping.is_set():
            beat()
            messages = {_place(one): one for one in consumer.consume(BATCH, timeout=0.2) if _is_a_message(one)}
            arrivals = [_arrival(one, one.topic() == settings.kafka_lineage_topic) for one in messages.values()]
            if (arrivals or expired) and (problems := _store_patiently(service, arrivals, expired, beat)) is not None:
                expired.clear()
                _dead_letter(dead_letters, messages, problems)
                if arrivals:
                    _commit(consumer)
    finally:
        consumer.close()


def _expired(consumer: Consumer, partitions: list[TopicPartition]) -> Iterator[str]:
    """The places of the messages that the topic's retention took first. librdkafka skips them without a word."""
    try:
        for committed in consumer.committed(partitions, timeout=10):
            watermarks = consumer.get_watermark_offsets(committed, timeout=10)
            if watermarks and 0 <= committed.offset < watermarks[0]:
                yield f"{committed.topic}[{committed.partition}]@{committed.offset} to {watermarks[0] - 1}"
    except KafkaException as error:
        log.warning("could not tell whether messages have expired unread: %s", error)


def _is_a_message(event: Message) -> bool:
    if error := event.error():
        if error.fatal():
            raise Unavailable(f"Kafka: {error.str()}")
        log.warning("Kafka: %s", error.str())
    return not error


def _place(message: Message) -> str:
    return f"{message.topic()}[{message.partition()}]@{message.offset()}"


def _arrival(message: Message, is_lineage: bool) -> Arrival:
    milliseconds = message.timestamp()[1]
    time = datetime.fromtimestamp(milliseconds / 1000, UTC) if 0 < milliseconds < 2**45 else None
    return Arrival(_place(message), message.key() or b"", message.value() or b"", time, is_lineage)


def _store_patiently(
    service: Service, arrivals: list[Arrival], expired: list[str], beat: Callable[[], None]
) -> dict[str, str] | None:
    """None if the process is stopped while the store is down."""
    while True:
        try:
            if expired:
                note_expired(service, expired)
            return store_messages(service, arrivals)
        except Unavailable as error:
            log.warning("%s; trying again", error)
            beat()
            if service.shared.stopping.wait(2):
                return None


def _dead_letter(sender: KafkaSender, messages: dict[str, Message], problems: dict[str, str]) -> None:
    """The store has each one's place already, so a topic that will not take the copies blocks nothing."""
    for place, problem in problems.items():
        log.warning("a message could not be read: %s", problem, extra={"place": place})
    for place, problem in problems.items():
        message, headers = messages[place], [("qss-place", place), ("qss-problem", problem)]
        try:
            sender.send(DEAD_LETTERS.format(message.topic()), message.value(), message.key(), headers)
        except DeliveryError as error:
            log.error("not copied to the dead-letter topic: %s", error, extra={"place": place})
            if isinstance(error, Unreachable):  # each of the rest would wait as long
                return


def _commit(consumer: Consumer) -> None:
    try:
        consumer.commit(asynchronous=False)
    except KafkaException as error:
        log.warning("offsets were not committed, so these messages will come again and count once: %s", error)
