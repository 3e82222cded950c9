"""The endpoint, with OpenLineage's own client."""

import gzip
import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
import requests
from openlineage.client import OpenLineageClient, event_v2
from openlineage.client.facet_v2 import data_quality_assertions_dataset as quality

from qss.documents import operations as op
from qss.model.limits import MAX_BATCH, MAX_BYTES
from tests.events import DB, asserted, changed, dataset, edges, event, linked


def run_event():
    failure = quality.DataQualityAssertionsDatasetFacet([quality.Assertion("not_null", False, "id")])
    return event_v2.RunEvent(
        eventType=event_v2.RunState.COMPLETE,
        eventTime=datetime.now(UTC).isoformat(),
        run=event_v2.Run(str(uuid.uuid4())),
        job=event_v2.Job("etl", "load"),
        inputs=[event_v2.InputDataset(DB, "risk.a", inputFacets={"dataQualityAssertions": failure})],
        outputs=[event_v2.OutputDataset(DB, "risk.b")],
    )


def test_the_servers_address_is_all_that_a_producer_sets(world, server, monkeypatch):
    monkeypatch.setenv("OPENLINEAGE_URL", server)
    client, now = OpenLineageClient(), datetime.now(UTC).isoformat()
    client.emit(run_event())
    inputs, outputs = [event_v2.InputDataset(DB, "risk.b")], [event_v2.OutputDataset(DB, "risk.c")]
    client.emit(event_v2.JobEvent(eventTime=now, job=event_v2.Job("etl", "view"), inputs=inputs, outputs=outputs))
    client.emit(event_v2.DatasetEvent(eventTime=now, dataset=event_v2.StaticDataset(DB, "risk.d")))
    assert list(world.trust().values()) == [0, 20, 36, None]


def test_gzip_and_a_token(world, server):
    def client(key):
        transport = {"type": "http", "url": server, "compression": "gzip", "auth": {"type": "api_key", "apiKey": key}}
        return OpenLineageClient(config={"transport": transport})

    token = world.call(op.CREATE_TOKEN, name="spark", role="producer", domains=["risk"]).token
    with pytest.raises(requests.HTTPError, match="401"):
        client("wrong").emit(run_event())
    client(token).emit(run_event())
    assert edges(world) == {"risk.a > risk.b"}


def test_a_bad_event_in_a_batch_is_reported_by_position(world, server):
    batch = [event(["a"], ["b"]), event() | {"job": {}}, 7, event(["b"], ["c"], job="next")]
    answer = requests.post(f"{server}/api/v1/lineage/batch", json=batch).json()
    assert answer["status"] == "partial_success"
    assert answer["summary"] == {"received": 4, "successful": 2, "failed": 2}
    assert [one["index"] for one in answer["failed_events"]] == [1, 2]
    assert "job.namespace" in answer["failed_events"][0]["reason"]
    assert edges(world) == {"a > b", "b > c"}


@pytest.mark.parametrize(
    ("route", "body", "status", "message"),
    [
        ("", lambda: gzip.compress(b" " * (MAX_BYTES + 1), 1), 413, "unpacked"),
        ("/batch", lambda: json.dumps([{}] * (MAX_BATCH + 1)), 413, "10,000 events"),
        ("", lambda: gzip.compress(b"{}")[:-5], 400, "not valid gzip"),
        ("", lambda: "[]", 400, "/batch"),
        ("/batch", lambda: "{}", 400, "array"),
        ("", lambda: "", 400, "JSON"),
    ],
)
def test_a_bad_request(server, route, body, status, message):
    answer = requests.post(f"{server}/api/v1/lineage{route}", data=body())
    assert answer.status_code == status
    assert message in answer.json()["message"]


@pytest.fixture(params=["no mesh", "a current mesh"])
def post(world, server, request):
    world.ingest(event(["sales.raw"], [asserted("sales.orders", False)], job="theirs"))

    def post(*events, domain="risk"):
        token = world.call(op.CREATE_TOKEN, name=uuid.uuid4().hex, role="producer", domains=[domain]).token
        headers = {"Authorization": f"Bearer {token}"}
        world.service.shared.snapshot = None if request.param == "no mesh" else world.service.snapshot()
        answer = requests.post(f"{server}/api/v1/lineage/batch", json=events, headers=headers).json()
        return [one["index"] for one in answer["failed_events"]]

    return post


def test_a_producer_speaks_only_for_its_own_domains(world, post):
    refused = post(
        event(["sales.orders"], ["risk.exposure"]),
        event(["risk.exposure"], ["sales.orders"], job="write"),
        event([asserted("sales.orders", True)], at=-1, job="vouch"),  # taken, without its assertion
        event([], [changed("sales.orders", "DROP")], at=-1, job="drop"),
        event([], [changed("risk.mine", "RENAME", "sales.orders")], at=-1, job="take"),
        event([], ["risk.other"], at=-1, job="theirs"),  # taken, and their job's other output keeps its edges
    )
    assert refused == [1, 3, 4]
    assert edges(world) == {"sales.raw > sales.orders", "sales.orders > risk.exposure"}
    assert world.statuses("sales.orders") == {"not_null": "failed"}
    assert world.holds("risk.exposure")


def test_a_producer_cannot_merge_or_describe_another_domains_dataset(world, post):
    post(event([dataset("sales.orders", ownership={"owners": [{"name": "us"}]})], ["risk.exposure"]))
    post(event([], [linked("risk.exposure", "sales.orders")], job="merge"))
    assert world.show("sales.orders").owners == []
    assert world.show("sales.orders").dataset != world.show("risk.exposure").dataset


def test_a_shared_scheduler_acts_for_every_domain(post):
    assert post(event(["risk.a"], ["sales.b"]), event(["sales.b"], ["risk.c"], job="next"), domain="*") == []


def test_events_that_arrive_together_each_get_their_own_answer(world, server):
    token = world.call(op.CREATE_TOKEN, name="spark", role="producer", domains=["risk"]).token

    def post(number):
        body = event(["risk.a"], [f"{'sales' if number % 5 == 0 else 'risk'}.t{number}"], job=str(number))
        return requests.post(f"{server}/api/v1/lineage", json=body, headers={"Authorization": f"Bearer {token}"})

    with ThreadPoolExecutor(10) as pool:
        assert [answer.status_code for answer in pool.map(post, range(40))] == [403, 200, 200, 200, 200] * 8
    assert len(world.lineage()) == 32
