import pytest
import yaml

from qss.documents import operations as op
from qss.model.errors import InvalidInput
from tests.artifacts import manifest, node, run_results
from tests.world import hours, qss, qss_json


def contract(*levels, name="exposure", table=None, **fields):
    return {
        "apiVersion": "v3.1.0",
        "kind": "DataContract",
        "id": "the contract",
        "version": "1.0.0",
        "status": "active",
        "schema": [{"name": name, **(table or {})}],
        "slaProperties": [dict(zip(("property", "value", "unit"), level, strict=False)) for level in levels],
        **fields,
    }


def judged(world, document):
    report = world.call(op.CHECK_CONTRACT, content=yaml.safe_dump(document))
    return [promise.status for promise in report.promises]


@pytest.mark.parametrize(
    "team",
    [
        [{"username": "owner@example.com", "role": "Owner"}, {"username": "other@example.com"}],
        {"members": [{"username": "owner@example.com"}, {"username": "left@example.com", "dateOut": "2024-01-01"}]},
    ],
)
def test_a_contract_gives_owner_domain_and_criticality_to_lineage_that_comes_later(world, team):
    world.ingest(contract(team=team, domain="Treasury", tags=["critical"]))
    assert world.findings("unmatched_contract")
    world.edges("sales.orders > risk.exposure")
    shown = world.show("risk.exposure")
    assert (shown.domain, shown.owners, shown.warnings) == ("treasury", ["owner@example.com"], ["violation"])
    assert [promise.status for promise in shown.promises] == ["broken"]
    assert not world.findings("unmatched_contract")


@pytest.mark.parametrize(
    ("name", "minimum", "status"),
    [
        ("exposure", 66.67, "kept"),
        ("exposure", "67%", "broken"),
        ("screening", 60, "broken"),
        ("report", 50, "not_judged"),
    ],
)
def test_a_minimum_trust_score(example, name, minimum, status):
    assert judged(example, contract(("minTrustScore", minimum), name=name)) == [status]


def test_a_blocked_dataset_keeps_no_minimum_and_stale_evidence_proves_none(example):
    promise = contract(("min_trust_score", 10))
    example.wait("8d")
    assert judged(example, promise) == ["not_judged"]
    example.result("sales.orders", "F")
    assert judged(example, promise) == ["broken"]


@pytest.mark.parametrize(
    "level", [("latency", 1, "d"), ("ly", 24, "Hours"), ("Freshness", "P1D"), ("freshness", "24h")]
)
def test_freshness(example, level):
    example.wait("23h")
    assert judged(example, contract(level)) == ["kept"]
    example.wait("2h")
    assert judged(example, contract(level)) == ["broken"]


def test_freshness_goes_by_the_newest_row_where_that_is_known(world):
    world.ingest(manifest(node("source.shop.exposure")))
    world.ingest(
        run_results({"source.shop.exposure": "pass"}, at=0, kind="sources", max_loaded_at=hours(-5).isoformat())
    )
    assert judged(world, contract(("latency", 4, "h"), ("latency", 6, "h"))) == ["broken", "kept"]


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ({"status": "passed", "rows_failed": 0}, "kept"),
        ({"status": "passed", "rows_failed": 3}, "broken"),
        ({"status": "passed"}, "not_judged"),
        ({"status": "failed"}, "broken"),
        ({"status": "errored"}, "not_judged"),
        ({"status": "passed", "rows_failed": 0, "columns": ["other"]}, "not_judged"),
    ],
)
def test_a_required_column_is_kept_only_by_a_check_that_counted_its_nulls(world, check, status):
    world.result("risk.exposure", [{"name": "not_null", "columns": ["ID"], **check}])
    assert judged(world, contract(table={"properties": [{"name": "id", "required": True}]})) == [status]


def test_a_rule_is_judged_by_the_check_of_its_name_and_other_terms_are_listed(example):
    rules = [{"type": "sql", "name": name} for name in ("c0", "c2", "c9", None)]
    statuses = judged(example, contract(("retention", 3, "y"), table={"quality": rules}))
    assert statuses == ["not_judged", "kept", "broken", "not_judged", "not_judged"]


def test_a_promise_is_about_the_production_server(world):
    world.result("dev.risk.exposure", "p")
    world.result("live.risk.exposure", "f")
    servers = [
        {"environment": kind, "database": db, "schema": "risk"} for kind, db in (("dev", "dev"), ("prod", "live"))
    ]
    assert judged(world, contract(("minTrustScore", 90), servers=servers)) == ["broken"]


def test_the_highest_version_stands_until_it_is_retired(example):
    for version, minimum in (("1.10.0", 90), ("1.9.0", 10)):
        example.ingest(contract(("minTrustScore", minimum), version=version))
    example.ingest(contract(("minTrustScore", 10), version="2.0.0", status="draft"))
    assert [promise.status for promise in example.show("exposure").promises] == ["broken"]
    example.ingest(contract(version="1.10.0", status="retired"))
    assert example.show("exposure").promises == []


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (contract(("minTrustScore", 0.9)), "out of 100"),
        (contract(("latency", 1, "m")), "minutes or months"),
        (contract(("latency", "soon")), "latency"),
        (contract(apiVersion="v2.2.0"), "only ODCS v3"),
    ],
)
def test_a_term_that_could_be_misread_is_refused(world, document, message):
    with pytest.raises(InvalidInput, match=message):
        world.ingest(document)


@pytest.mark.parametrize("remote", [False, True])
def test_the_command(world, tmp_path, request, remote):
    world.now = None
    if remote:
        request.getfixturevalue("server")
    file = tmp_path / "contract.yaml"
    file.write_text(yaml.safe_dump(contract(("minTrustScore", 90), ("retention", 3, "y"))))
    assert "no dataset matches exposure" in qss("contract", "check", file, status=1).stderr
    world.result("risk.exposure", "p")
    world.result("risk.other", "f")
    assert "1 kept, 0 broken, 1 not judged" in qss("contract", "check", file).stdout
    qss("contract", "check", file, "--strict", status=3)
    assert qss_json("contract", "check", file, "--dataset", "other", status=3)["broken"] == 1
    assert world.show("exposure").promises == []
    qss("ingest", file)
    assert "trust score at least 90" in qss("show", "exposure").stdout


def test_each_production_server_must_keep_the_promise(world):
    world.result("eu.risk.exposure", "p")
    servers = [{"server": f"prod-{region}", "database": region, "schema": "risk"} for region in ("eu", "us")]
    assert judged(world, contract(("minTrustScore", 90), servers=servers)) == ["kept", "not_judged"]


def test_an_empty_batch_keeps_no_promise(world):
    world.result("risk.exposure", "p", empty_batch=True)
    assert judged(world, contract(("minTrustScore", 90), ("latency", "1h"))) == ["not_judged"] * 2


def test_keys_bounds_and_array_items_are_terms_too(world):
    world.result("risk.exposure", [{"name": "unique", "columns": ["id"], "status": "failed"}])
    columns = [
        {"name": "id", "primaryKey": True, "logicalTypeOptions": {"minimum": 1}},
        {"name": "lines", "items": {"properties": [{"name": "sku", "required": True}]}},
    ]
    assert judged(world, contract(table={"properties": columns})) == ["broken", *["not_judged"] * 3]
