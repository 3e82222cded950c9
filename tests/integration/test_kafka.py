import json

import pytest
from confluent_kafka import Consumer, TopicPartition
from confluent_kafka.admin import AdminClient

from ge_actions import QualityWarning
from ge_actions.kafka import KafkaSender
from qss.documents import operations as op
from tests.events import edges, event
from tests.ge_actions.test_action import BAD, GOOD, checkpoint, run
from tests.integration.company import Company, logged, stop
from tests.servers import eventually, free_port
from tests.world import checks

pytestmark = pytest.mark.services


def committed(kafka, topic):
    consumer = Consumer({"bootstrap.servers": kafka.address, "group.id": topic})
    offsets = consumer.committed([TopicPartition(topic, number) for number in range(2)], timeout=10)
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
