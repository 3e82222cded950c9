"""Results go to Kafka in the plain format, keyed by dataset."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ge_actions.errors import Refused, Unreachable

if TYPE_CHECKING:
    from confluent_kafka import KafkaError

TOPIC = "ge-validation-results"

_OPTION = "QSS_KAFKA_OPTION_"


def client_options(servers: str) -> dict[str, Any]:
    """`QSS_KAFKA_OPTION_SASL_PASSWORD` sets librdkafka's `sasl.password`, and so on."""
    given = {name[len(_OPTION) :]: value for name, value in os.environ.items() if name.startswith(_OPTION)}
    options = {name.lower().replace("_", ".").replace("log.level", "log_level"): value for name, value in given.items()}
    return {"bootstrap.servers": servers, "enable.metrics.push": False, **options}


class ConnectionErrors:
    """A client's `error_cb`. It keeps why a connection last failed, since the request itself only times out."""

    def __init__(self) -> None:
        self.code: int | None = None
        self.reason = f"no broker answered in time; is {_OPTION}SECURITY_PROTOCOL right?"  # a wrong one gives no error

    def __call__(self, error: KafkaError) -> None:
        if error.name() != "_ALL_BROKERS_DOWN":  # it follows the error that says why
            self.code, self.reason = error.code(), error.str()


class KafkaSender:
    def __init__(self, servers: str, timeout: float) -> None:
        try:
            from confluent_kafka import KafkaException, Producer
        except ImportError:
            raise Unreachable("confluent-kafka is not installed; install the extra `kafka`") from None
        own = {"acks": "all", "compression.type": "gzip", "message.timeout.ms": round(timeout * 1000), "log_level": 0}
        own["message.max.bytes"] = 50_000_000  # counted before compression; the broker's own limit is counted after
        self._errors = ConnectionErrors()
        try:
            self._producer = Producer({**own, **client_options(servers), "error_cb": self._errors})
        except KafkaException as error:
            raise Unreachable(f"the Kafka options are wrong: {error.args[0].str()}") from None
        self._timeout = timeout

    def send_result(self, topic: str, result: Mapping[str, Any]) -> None:
        self.send(topic, json.dumps(result).encode(), result["dataset"].encode())

    def send(self, topic: str, value: bytes | None, key: bytes | None, headers: Any = ()) -> None:
        """Returns once the broker has it."""
        from confluent_kafka import KafkaError, KafkaException

        outcomes: list[KafkaError | None] = []
        try:
            self._producer.produce(
                topic, value, key, headers=list(headers), on_delivery=lambda error, _: outcomes.append(error)
            )
            self._producer.flush(self._timeout + 2)
        except KafkaException as refusal:
            outcomes.append(refusal.args[0])
        if not outcomes:
            raise Unreachable(f"Kafka did not answer for {topic}")
        if (error := outcomes[0]) is not None:
            reason = self._errors.reason if error.code() == KafkaError._MSG_TIMED_OUT else error.str()
            said = f"Kafka did not take it on {topic}: {reason}"
            raise Refused(said, 413) if error.code() == KafkaError.MSG_SIZE_TOO_LARGE else Unreachable(said)
