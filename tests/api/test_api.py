import json
import time
from urllib.parse import quote

import pytest
import requests
from openapi_spec_validator import validate

from qss.cli.backend import Remote, call
from qss.documents import operations as op
from qss.service.dispatch import USE_CASES
from qss.service.scheduler.background import BackgroundScorer
from qss.web.app import create_app
from tests.gx_documents import expectation, suite_result
from tests.world import checks


@pytest.fixture
def api(example):
    return create_app(example.service).test_client()


def test_the_quality_document(api):
    document = api.get("/datasets/aml.screening/quality").json
    expected = {"dataset": "aml.screening", "domain": "aml", "cqs": 80.0, "upstream_score": 73.33, "trust_score": 58.67}
    assert document.items() >= (expected | {"status": "critical", "stale": False}).items()
    assert document["validated_at"] == "2026-01-05T06:00:03Z"
    assert document["checks"][0].items() >= {"name": "c4", "status": "failed", "gating": False}.items()


def test_a_posted_failure_holds_at_once_and_counts_once(api):
    assert api.get("/gate?dataset=sales.orders").json["decision"] == "allow"
    failure = {"dataset": "sales.orders", "suite": "late", "checks": checks("F")}
    replies = [api.post("/results", json=failure).json for _ in range(2)]
    assert [(reply["results"], reply["duplicates"]) for reply in replies] == [(1, 0), (0, 1)]
    reply = api.get("/gate?dataset=sales.orders&dataset=risk.exposure")
    assert (reply.status_code, reply.json["decision"], len(reply.json["reasons"])) == (200, "hold", 2)
    assert api.post("/scores/calculate").json["report"]["statuses"] == {"critical": 4}


def test_gx_json_can_be_posted_as_it_is(api):
    body = json.dumps(suite_result(expectation(False, result={"observed_value": float("inf")})))
    assert api.post("/results?map=customers=crm.customers", data=body).status_code == 200
    assert api.get("/datasets/crm.customers/quality").json["cqs"] == 0


@pytest.mark.parametrize(
    "dataset",
    ["s3://b//k/quality", "/data/x", "x/", "a b@c", "客户.订单", "50%25 ?#+&=", "a\nb", "{id}", "a/../b"],
)
def test_any_id_works_in_every_route(world, server, dataset):
    world.result(dataset, "f")
    remote = Remote(server)
    assert call(remote, op.QUALITY, id=dataset).dataset == dataset
    assert call(remote, op.HISTORY, id=dataset).total == 1
    assert call(remote, op.GATE, dataset=[dataset]).decision == "hold"
    assert call(remote, op.RETIRE, id=dataset).dataset == dataset


def test_slashes_in_an_id_need_no_escaping(world, server):
    world.result("hive://host:9083/db.t", "p")
    for spelled in ("hive://host:9083/db.t", quote("hive://host:9083/db.t", safe="")):
        assert requests.get(f"{server}/datasets/{spelled}/quality").json()["cqs"] == 100


def test_lists_are_paged_and_filtered(api):
    first = api.get("/datasets?limit=3").json
    last = api.get(f"/datasets?limit=3&offset={first['next_offset']}").json
    assert [row["trust_score"] for row in first["items"] + last["items"]] == [58.67, 66.67, 78.67, 100]
    assert (first["total"], last["next_offset"]) == (4, None)
    for query, total in {
        "status=degraded&status=Critical": 3,
        "domain=AML": 1,
        "search=EXPO": 1,
        "search=zz": 0,
    }.items():
        assert api.get(f"/datasets?{query}").json["total"] == total


def test_lineage_around_a_dataset(example):
    assert example.lineage(dataset="risk.exposure", depth=1) == {
        "sales.orders > risk.exposure",
        "risk.exposure > aml.screening",
    }
    assert example.lineage(dataset="aml.screening", direction="downstream") == {"aml.screening > reporting.report"}
    assert len(example.lineage(dataset="reporting.report", direction="upstream")) == 4


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "message"),
    [
        ("GET", "/nowhere", None, 404, "not found"),
        ("DELETE", "/gate", None, 405, "not allowed"),
        ("GET", "/datasets/nope/quality", None, 404, "no dataset matches 'nope'"),
        ("GET", "/gate?dataset=nope", None, 404, "no dataset matches"),
        ("GET", "/gate", None, 400, "name a dataset"),
        ("GET", "/gate?dataset=", None, 400, "must not be empty"),
        ("GET", "/gate?dataset=orders&min_trst=99", None, 400, "did you mean 'min_trust'"),
        ("GET", "/gate?dataset=orders&min_trust=nan", None, 400, "min_trust"),
        ("GET", "/gate?dataset=orders&min_trust=1&min_trust=99", None, 400, "more than once"),
        ("GET", "/gate?dataset=orders&validated_since=soon", None, 400, "is not a time"),
        ("GET", "/datasets?limit=0", None, 400, "limit"),
        ("POST", "/results", "{", 400, "request body: line 1, column 2"),
        ("POST", "/results", "upstream,downstream\na,b", 400, "goes to /ingest"),
        ("POST", "/results", "[" * 99_999, 413, "nested too deeply"),
        ("POST", "/policy/apply", "[]", 400, "one JSON object"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_errors_are_json_with_a_message(api, method, path, body, status, message):
    reply = api.open(path, method=method, data=body)
    assert reply.status_code == status
    assert message in reply.json["message"]


def test_a_body_past_the_limit_is_refused_unread(api):
    reply = api.post("/results", environ_overrides={"CONTENT_LENGTH": str(2**31)})
    assert (reply.status_code, "128 MiB" in reply.json["message"]) == (413, True)


def test_an_unexpected_error_shows_no_detail(api, monkeypatch):
    monkeypatch.setattr("qss.service.consumers.views.domains", lambda *_: {}["secret"])
    reply = api.get("/domains")
    assert (reply.status_code, reply.json["code"], "secret" in reply.text) == (500, "internal_error", False)


@pytest.mark.parametrize("headers", [{"Origin": "https://example.com"}, {"Host": "example.com"}])
def test_an_open_server_refuses_other_sites_pages(api, headers):
    assert api.post("/datasets/sales.orders/retire", headers=headers).status_code == 403


def test_the_swagger_document_is_valid_and_whole(api):
    spec = api.get("/swagger.json").json
    validate(spec)
    assert {(path, *spec["paths"][path].keys() - {"parameters"}) for path in spec["paths"]} == {
        (operation.path, operation.method.lower()) for operation in USE_CASES
    }
    assert "swagger" in api.get("/docs").text
    assert "Open incidents" in api.get("/", follow_redirects=True).text
    assert [api.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]


def test_a_server_scores_in_the_background_after_a_change(example):
    scorer = BackgroundScorer(example.service, settle=0)
    scorer.start()
    example.result("new.table", "p")
    for _ in range(600):
        if history := example.call(op.HISTORY, id="new.table", kind="score").items:
            break
        time.sleep(0.05)
    scorer.stop()
    assert history[0].trust_score == 100
