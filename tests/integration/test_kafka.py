import json
import os
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from confluent_kafka import Consumer, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, ResourceType

from ge_actions import QualityWarning
from ge_actions.kafka import KafkaSender
from qss.documents import operations as op
from qss.settings import read_settings
from qss.wiring import build_service
from tests.events import edges, event
from tests.ge_actions.test_action import BAD, GOOD, checkpoint, run
from tests.integration.company import Company, kill, logged, stop, writers_waiting
from tests.servers import PASSWORD, eventually, free_port
from tests.test_docs import blocks
from tests.world import checks, qss_json

pytestmark = pytest.mark.services


def committed(kafka, topic):
    consumer = Consumer({"bootstrap.servers": kafka.address, "group.id": topic})
    partitions = [TopicPartition(topic, number) for number in range(2)]
    # A new broker has no coordinator for groups until some time after it is first asked for one.
    offsets = eventually(lambda: consumer.committed(partitions, timeout=10), tolerating=KafkaException)
    consumer.close()
    return sum(max(one.offset, 0) for one in offsets)


def test_a_checkpoint_that_knows_only_kafka_leads_to_a_hold_and_its_score(world, topic, kafka, tmp_path):
    world.now = None
    with pytest.warns(QualityWarning, match="it waits in"):
        run(checkpoint(timeout=1, kafka_servers=f"127.0.0.1:{free_port()}"), GOOD)
    run(checkpoint(), BAD)

    company = Company(tmp_path, world.url)  # on its own, with no Redis or worker
    consumer = company.start("consume")
    try:
        eventually(lambda: committed(kafka, topic) == 2)
        assert world.holds("crm.customers")
        eventually(lambda: world.call(op.HISTORY, id="crm.customers", kind="score").total)
        assert stop(consumer) == 0
    finally:
        company.close()


def test_what_cannot_be_read_is_dead_lettered_and_blocks_nothing(company, topic, kafka):
    lineage, sender = kafka.new_topic(), KafkaSender(kafka.address, 10)
    good = json.dumps({"dataset": "a", "checks": checks("F")}).encode()
    bad = [b"\xff", None, b'{"dataset": "a", "checks": [{"name": "c0"}]}', b"upstream,downstream\nx,y"]
    for value in (*bad, good, good):
        sender.send(topic, value, b"one partition")
    sender.send(lineage, json.dumps(event(["a"], ["b"])).encode(), None)
    consumer = company.start("consume", QSS_KAFKA_LINEAGE_TOPIC=lineage)

    eventually(lambda: committed(kafka, topic) == 6 and edges(company.world) == {"a > b"})
    assert company.world.holds("b")
    assert company.world.findings("unread_messages")[0].message.startswith("4 Kafka messages")
    reader = Consumer({"bootstrap.servers": kafka.address, "group.id": "reader", "auto.offset.reset": "earliest"})
    reader.subscribe([f"{topic}.dlq"])
    letters = reader.consume(4, timeout=30)
    reader.close()
    assert [letter.value() for letter in letters] == bad
    assert b"checks[0].status: is missing" in dict(letters[2].headers())["qss-problem"]
    assert stop(consumer) == 0
    assert sum("place" in line for line in logged(consumer)) == 4


def test_no_offset_is_committed_while_the_store_is_down(company, postgres, topic, kafka):
    company.world.edges("a > b")
    postgres.stop()
    try:
        KafkaSender(kafka.address, 10).send_result(topic, {"dataset": "a", "checks": checks("F")})
        consumer = company.start("consume")
        eventually(lambda: "trying again" in consumer.log.read_text())
        assert stop(consumer) == 0
        assert committed(kafka, topic) == 0
    finally:
        postgres.start()
    company.start("consume")
    eventually(lambda: committed(kafka, topic) == 1)
    assert company.world.holds("b")


def test_messages_that_expired_unread_are_reported_and_a_large_one_arrives(company, topic, kafka):
    sender, admin = KafkaSender(kafka.address, 10), AdminClient({"bootstrap.servers": kafka.address})
    sender.send_result(topic, {"dataset": "a", "checks": checks("P")})
    consumer = company.start("consume", QSS_KAFKA_OPTION_LOG_LEVEL="3")
    eventually(lambda: committed(kafka, topic) == 1)
    assert (stop(consumer), company.world.findings("unread_messages")) == (0, [])

    sender.send_result(topic, {"dataset": "a", "checks": checks("F")})
    for deletion in admin.delete_records([TopicPartition(topic, number, -1) for number in range(2)]).values():
        deletion.result()
    sender.send_result(topic, {"dataset": "a", "checks": checks("F" + "p" * 25_000)})
    company.start("consume")
    eventually(lambda: committed(kafka, topic) == 3)
    assert "@1 to 1: Kafka deleted these" in company.world.findings("unread_messages")[0].message
    assert company.world.holds("a")


@pytest.fixture
def secure(topic, kafka, certificates, monkeypatch):
    """Set the manual's variables for TLS and SASL. It returns a way to change some."""

    def change(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"QSS_KAFKA_{name}", value)

    manual = next(block for block in blocks("docs/reference/operations.md", "sh") if "SASL_SSL" in block)
    change(**dict(re.findall(r"QSS_KAFKA_(\w+)=(\S+)", manual)))
    change(SERVERS=kafka.secure_address, OPTION_SASL_PASSWORD=PASSWORD, OPTION_SSL_CA_LOCATION=certificates.ca)
    return change


def kafka_findings(world):
    world.service.kafka = build_service(read_settings()).kafka
    return {one.code: one.message for one in world.call(op.DOCTOR).findings if one.code.startswith("kafka")}


def members(kafka, group):
    """How many partitions each consumer has."""
    admin = AdminClient({"bootstrap.servers": kafka.address})
    described = admin.describe_consumer_groups([group])[group].result()
    return sorted(len(member.assignment.topic_partitions) for member in described.members)


def test_over_tls_and_sasl_a_result_outlasts_a_wrong_password_which_is_never_printed(company, topic, kafka, secure):
    secure(OPTION_SASL_PASSWORD=f"not-{PASSWORD}")
    refused = company.start("consume", QSS_LOG_LEVEL="debug")
    with pytest.warns(QualityWarning, match="Authentication failed.*it waits in") as warned:
        run(checkpoint(timeout=3), BAD)
    eventually(lambda: "Authentication failed" in refused.log.read_text())
    assert stop(refused) == 0

    secure(OPTION_SASL_PASSWORD=PASSWORD)
    run(checkpoint(dataset="crm.other"), GOOD)
    KafkaSender(kafka.secure_address, 10).send(topic, b"unreadable", None)
    consumer = company.start("consume", QSS_LOG_LEVEL="debug", QSS_KAFKA_OPTION_SASL_MECHANISM="PLAIN")
    eventually(lambda: committed(kafka, topic) == 3)
    assert company.world.held("crm.customers", "crm.other") == {"crm.customers"}
    assert stop(consumer) == 0
    assert "ERROR" not in {line["level"] for line in logged(consumer)}, "the dead letter went over TLS too"
    printed = [refused.log.read_text(), consumer.log.read_text(), *(str(one.message) for one in warned)]
    assert PASSWORD not in "".join(printed)


def test_doctor_names_what_keeps_kafkas_results_away(world, topic, kafka, secure, wrong_ca):
    assert kafka_findings(world) == {}
    cases = [
        ("OPTION_SASL_PASSWORD", f"not-{PASSWORD}", "kafka_login_refused", "Authentication failed"),
        ("OPTION_SSL_CA_LOCATION", wrong_ca, "kafka_unreachable", "certificate verify failed"),
        ("OPTION_SECURITY_PROTOCOL", "PLAINTEXT", "kafka_unreachable", "SECURITY_PROTOCOL"),
        ("OPTION_SASL_PASWORD", PASSWORD, "kafka_wrong_options", "sasl.pasword"),
        ("TOPIC", "mistyped", "kafka_missing_topic", "topic mistyped"),
        ("LINEAGE_TOPIC", "mistyped", "kafka_missing_topic", "topic mistyped"),
        ("TOPIC", kafka.forbid(ResourceType.TOPIC, kafka.new_topic()), "kafka_missing_privilege", "topic test-"),
        ("GROUP", kafka.forbid(ResourceType.GROUP, "others"), "kafka_missing_privilege", "group others"),
    ]
    for name, value, code, words in cases:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv(f"QSS_KAFKA_{name}", value)
            found = kafka_findings(world)
        assert list(found) == [code]
        assert words in found[code]
        assert PASSWORD not in found[code]
    assert "mistyped" not in AdminClient({"bootstrap.servers": kafka.address}).list_topics(timeout=10).topics


def test_a_servers_doctor_says_when_kafka_or_its_consumer_is_down(company, topic, kafka):
    api = company.serve()

    def doctor(status):
        report = qss_json("doctor", status=status, env=os.environ | {"QSS_URL": api.url, "QSS_KAFKA_SERVERS": ""})
        return {finding["code"]: finding["message"] for finding in report["findings"]}

    KafkaSender(kafka.address, 10).send_result(topic, {"dataset": "a", "checks": checks("F")})
    assert doctor(status=1)["kafka_no_consumer"].startswith("Kafka has 1 message waiting")
    company.start("consume")
    eventually(lambda: committed(kafka, topic) == 1)
    assert kafka_findings(company.world) == {}

    kafka.process.send_signal(signal.SIGSTOP)  # it takes connections and never answers, which is the slow way down
    try:
        assert kafka.address in doctor(status=1)["kafka_unreachable"]
    finally:
        kafka.process.send_signal(signal.SIGCONT)


def test_no_result_is_lost_as_a_second_consumer_joins_and_the_first_is_killed(company, topic, kafka, secure):
    world, sender, sent, enough = company.world, KafkaSender(kafka.secure_address, 30), [], threading.Event()

    def keep_sending():
        while not enough.wait(0.05):
            sent.append(f"a.t{len(sent)}")
            sender.send_result(topic, {"dataset": sent[-1], "checks": checks("F")})

    with ThreadPoolExecutor() as pool:
        sending = pool.submit(keep_sending)
        try:
            first = company.start("consume")
            eventually(lambda: committed(kafka, topic) and members(kafka, topic) == [2])
            second = company.start("consume")
            eventually(lambda: members(kafka, topic) == [1, 1])
            with world.service.store.write():  # both now have messages in hand that they cannot store
                eventually(lambda: writers_waiting(world) == 2)
                kill(first)
            eventually(lambda: members(kafka, topic) == [2])
        finally:
            enough.set()
    sending.result()

    eventually(lambda: committed(kafka, topic) == len(sent))
    assert world.trust() == dict.fromkeys(sent, 0)
    assert {world.call(op.HISTORY, id=name, kind="result").total for name in sent} == {1}
    assert stop(second) == 0
