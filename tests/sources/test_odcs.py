import json
import subprocess

import great_expectations.expectations as gxe
import pandas as pd
import pytest
import yaml

from ge_actions import gates
from qss.documents import operations as op
from qss.model.errors import InvalidInput
from qss.model.sources.contracts import Term
from tests.artifacts import manifest, node, run_results
from tests.integration.test_dbt import DBT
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


KEY = contract(
    name="lines",
    table={
        "properties": [
            {"name": "order_id", "primaryKey": True},
            {"name": "Line", "physicalName": "line_no", "primaryKey": True},
        ]
    },
)
COMBINATION = "unique_combination_of_columns"


def on(*columns, type="unique", name=None):
    return {"name": name or type, "type": type, "columns": columns}


def by_dbt_name(ending):
    return on(type=COMBINATION, name=f"dbt_utils_{COMBINATION}_{ending}")


def test_a_key_is_broken_by_duplicates_in_all_its_columns_and_kept_by_none_in_some(world):
    exact, more, fewer, other = (
        ("broken", "kept"),
        ("broken", "not_judged"),
        ("not_judged", "kept"),
        ("not_judged",) * 2,
    )
    cases = [
        (on("LINE", '"Order_ID"'), exact),
        (on("line_no, order_id", type=f"dbt_utils.{COMBINATION}"), exact),
        (on("md5(coalesce(cast(order_id as text), '-') || ', ' || line_no::text)"), exact),
        (by_dbt_name("lines_line_no__order_id__True"), exact),
        (on("sku", "order_id", "line_no"), more),
        (by_dbt_name("lines_order_id__line_no__sku"), more),
        (on("order_id"), fewer),
        (on("order_id") | {"concerns": "inputs"}, other),
        (on("order_id", "sku"), other),
        (on("order_id + line_no"), other),
        (on("coalesce(order_id, line_no)"), other),
        (on("left(order_id, 2) || line_no"), other),
        (on("order_id", "line_no", type="expect_select_column_values_to_be_unique_within_record"), other),
        (by_dbt_name("lines_parent_order_id__line_no"), other),
    ]
    for check, expected in cases:
        found = []
        for outcome in ({"status": "failed"}, {"status": "passed", "rows_failed": 0}):
            world.result("sales.lines", [check | outcome])
            found.append(judged(world, KEY)[0])
        assert tuple(found) == expected, check


def test_a_concatenation_that_looks_doubled_yields_only_to_a_newer_pass_on_the_columns(world):
    def report(suite, check, rows):
        world.result(
            "sales.lines", [check | {"status": "failed" if rows else "passed", "rows_failed": rows}], suite=suite
        )
        return judged(world, KEY)[0]

    assert report("columns", on("order_id", "line_no"), 0) == "kept"
    assert report("joined", on("order_id || line_no"), 2) == "broken"
    assert report("columns", on("order_id", "line_no"), 0) == "kept"


@pytest.mark.parametrize(("required", "status"), [(True, "broken"), (False, "not_judged")])
def test_rows_alike_in_more_columns_break_a_unique_column_unless_it_may_be_null(world, required, status):
    world.result("risk.exposure", [on("id", "sku") | {"status": "failed"}])
    column = {"name": "id", "unique": True, "required": required}
    assert judged(world, contract(table={"properties": [column]}))[-1] == status


@pytest.mark.parametrize(("line_numbers", "status"), [([1, 1], "broken"), ([1, 2], "kept")])
def test_real_gx_judges_a_key_and_a_tables_rule_on_duplicates(world, line_numbers, status):
    world.now = None
    unique = gxe.ExpectCompoundColumnsToBeUnique(column_list=["LINE_NO", "order_id"])
    result = gates.check(pd.DataFrame({"order_id": [7, 7], "LINE_NO": line_numbers}), [unique])
    world.ingest(result.to_json_dict(), dataset="lines")
    rule = {"metric": "duplicateValues", "mustBe": 0, "arguments": {"properties": ["order_id", "line_no"]}}
    assert judged(world, KEY)[0] == status
    assert judged(world, contract(name="lines", table={"quality": [rule]})) == [status]


def test_a_key_that_the_first_release_stored_as_text_is_judged():
    stored = {"kind": "other", "text": "a, b are unique together", "limit": 0, "columns": [], "checks": []}
    term = Term.model_validate_json(json.dumps(stored | {"obstacle": "no check is known to test it"}))
    assert (term.kind, term.key) == ("unique", (("a",), ("b",)))
    assert Term.model_validate(stored | {"obstacle": "QSS does not measure this"}).kind == "other"


@pytest.mark.services
def test_real_dbt_judges_a_key(world, tmp_path):
    world.now = None
    tests = {
        "combined": {COMBINATION: {"arguments": {"combination_of_columns": ["LINE_NO", "order_id"]}}},
        "joined": {"unique": {"arguments": {"column_name": "order_id || '-' || line_no"}}},
    }
    models = {f"{name}__{status}": (test, status) for name, test in tests.items() for status in ("broken", "kept")}
    files = {
        "dbt_project.yml": "{name: sales, profile: sales}",
        "profiles.yml": "sales: {target: dev, outputs: {dev: {type: duckdb, path: sales.duckdb}}}",
        "macros/combination.sql": f"{{% test {COMBINATION}(model, combination_of_columns) %}} select 1 from "
        "{{ model }} group by {{ combination_of_columns | join(', ') }} having count(*) > 1 {% endtest %}",
        "models/tests.yml": json.dumps({"models": [{"name": n, "data_tests": [t]} for n, (t, _) in models.items()]}),
    }
    for name, (_, status) in models.items():
        files[f"models/{name}.sql"] = f"from (values (7, 1), (7, {1 + (status == 'kept')})) t(order_id, line_no)"
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert subprocess.run([DBT, "build", "--no-send-anonymous-usage-stats"], cwd=tmp_path).returncode == 1
    qss("ingest", tmp_path / "target")
    for name, (_, status) in models.items():
        assert judged(world, contract(name=name, table={"properties": KEY["schema"][0]["properties"]}))[0] == status
