"""Find out whether results can come through Kafka. It reads no message, and creates none of our topics."""

from collections.abc import Iterator
from typing import Any

from confluent_kafka import ConsumerGroupTopicPartitions, KafkaError, KafkaException, TopicCollection, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from ge_actions.kafka import ConnectionErrors, client_options
from qss.documents.reports import Finding
from qss.model.words import count
from qss.service.core import Kafka

TIMEOUT_SECONDS = 3

_PROBLEMS: dict[int | None, str] = {
    KafkaError._INVALID_ARG: "kafka_wrong_options",
    KafkaError._AUTHENTICATION: "kafka_login_refused",
    KafkaError.UNKNOWN_TOPIC_OR_PART: "kafka_missing_topic",
    KafkaError.TOPIC_EXCEPTION: "kafka_missing_topic",
    KafkaError.TOPIC_AUTHORIZATION_FAILED: "kafka_missing_privilege",
    KafkaError.GROUP_AUTHORIZATION_FAILED: "kafka_missing_privilege",
}


def kafka_findings(kafka: Kafka) -> Iterator[Finding]:
    errors, group = ConnectionErrors(), kafka.group
    options: dict[str, Any] = {"log_level": 0, **client_options(kafka.servers), "error_cb": errors}
    try:
        admin = AdminClient(options)
    except KafkaException as error:
        yield _failed("the Kafka options are wrong", error)
        return

    partitions: list[TopicPartition] = []
    topics = admin.describe_topics(TopicCollection(kafka.topics), request_timeout=TIMEOUT_SECONDS)
    for name, description in topics.items():
        try:
            partitions += [TopicPartition(name, one.id) for one in description.result().partitions]
        except KafkaException as error:
            if error.args[0].code() == KafkaError._TIMED_OUT:
                admin.poll(0)  # calls `errors`
                yield _finding(f"cannot use Kafka at {kafka.servers}", errors.code, errors.reason)
                return
            yield _failed(f"cannot read the Kafka topic {name}", error)

    try:
        if partitions and (waiting := _lag(admin, group, partitions)) and not _has_members(admin, group):
            message = f"Kafka has {count(waiting, 'message')} waiting, and no `qss consume` is in the group {group}"
            yield Finding(code="kafka_no_consumer", level="error", message=message)
    except KafkaException as error:
        yield _failed(f"cannot read the Kafka group {group}", error)


def _failed(problem: str, error: KafkaException) -> Finding:
    return _finding(problem, error.args[0].code(), error.args[0].str())


def _finding(problem: str, code: int | None, reason: str) -> Finding:
    message = f"{problem}, so failures may be missing: {reason}"
    return Finding(code=_PROBLEMS.get(code, "kafka_unreachable"), level="error", message=message)


def _lag(admin: AdminClient, group: str, partitions: list[TopicPartition]) -> int:
    """How many messages these partitions hold past what the group has committed."""

    def offsets(end: Any) -> dict[TopicPartition, int]:
        answers = admin.list_offsets(dict.fromkeys(partitions, end), request_timeout=TIMEOUT_SECONDS)
        return {partition: answer.result().offset for partition, answer in answers.items()}

    asked = [ConsumerGroupTopicPartitions(group, partitions)]
    committed = admin.list_consumer_group_offsets(asked, request_timeout=TIMEOUT_SECONDS)[group].result()
    first, last = offsets(OffsetSpec.earliest()), offsets(OffsetSpec.latest())  # type: ignore[no-untyped-call]
    return sum(max(last[one] - max(first[one], one.offset), 0) for one in committed.topic_partitions)


def _has_members(admin: AdminClient, group: str) -> bool:
    return bool(admin.describe_consumer_groups([group], request_timeout=TIMEOUT_SECONDS)[group].result().members)
