"""An item that cannot be read is named, with its file and place, and loses no other failure."""

import json

import pytest
import requests

from qss.model.errors import InvalidInput
from tests.artifacts import data_test, manifest, model, node, run_results
from tests.events import asserted, dataset, edges, event
from tests.gx_documents import expectation, validation
from tests.world import checks, hours

FAILURE = {"dataset": "a", "time": hours(-1).isoformat(), "checks": checks("F")}
LINE = json.dumps(FAILURE)
GX_FAILURE = expectation(success=False, config={"meta": {"gating": True}})
ASSERTIONS = [{"success": True}, {"assertion": "c", "success": False, "severity": "error"}]
FAILED_ASSERTION = dataset("a", dataQualityAssertions={"assertions": ASSERTIONS[1:]})


@pytest.mark.parametrize(
    ("content", "place"),
    [
        ([{"what": 1}, FAILURE], "[0]: expected a GX result"),
        (f'{{"dataset": "b", "checks": [{{"name\n{LINE}', "line 1, column "),
        (f'{{"dataset": "b",\r\n\r\n{LINE}\r\n', "line 1: not valid JSON"),
        (f'{LINE}\n{{"dataset": "b", "che', "line 2, column "),
        (f'{{"dataset": "b", "checks": []}}\n[INFO] sending\nretrying\n{LINE}', "line 2, column "),
        (event([{"name": "nowhere"}, FAILED_ASSERTION]), "inputs[0].namespace: is missing"),
        (event([FAILED_ASSERTION | {"inputFacets": {"subset": 7}}]), "inputs[0].inputFacets.subset: must be"),
        (f'{{"dataset": "b", "dataset": "c", "checks": []}}\n{LINE}', "line 1: the key 'dataset' is given twice"),
        (FAILURE | {"checks": [{"name": "odd", "status": "maybe"}, *checks("F")]}, "checks[0].status: must be"),
        (validation([{"success": True}, GX_FAILURE]), "results[0]: the expectation's type is missing"),
        ({"validation_results": [7, validation([GX_FAILURE])]}, "validation_results[0]: expected a validation"),
        (
            event([dataset("a", dataQualityAssertions={"assertions": ASSERTIONS})]),
            "inputs[0].facets.dataQualityAssertions.assertions[0].assertion: is missing",
        ),
    ],
)
def test_the_failure_beside_it_holds(world, content, place):
    (error,) = world.ingest(content, map=["customers=a"]).errors
    assert (error.startswith(f"file: {place}"), world.holds("a")) == (True, True), error


def test_a_check_that_cannot_be_read_keeps_its_last_verdict(world):
    world.result("a", "Fp")
    world.result("a", [{"name": "c0", "status": "maybe"}, *checks(".p")])
    assert world.holds("a")


def test_a_dbt_row_that_cannot_be_read(world):
    world.ingest(manifest(node("source.p.raw"), model("a"), data_test("t", "a")))
    results = run_results({"model.p.a": "exploded", "test.p.t": "fail"}, at=-9)
    results["results"].insert(0, {"status": "pass"})
    assert [error.split(": ")[1] for error in world.ingest(results).errors] == [
        "results[0].unique_id",
        "results[1].status",
    ]
    assert world.holds("a")


def test_a_dbt_node_that_cannot_be_read_keeps_its_place_in_the_lineage(world):
    odd = model("b", "table", "a") | {"tags": {"not": "a list"}}
    (error,) = world.ingest(manifest(model("a"), odd, model("c", "table", "b"), data_test("t", "a"))).errors
    world.ingest(run_results({"test.p.t": "fail"}, at=-9))
    assert (error.startswith("file: nodes.model.p.b.tags"), world.holds("c")) == (True, True)


def test_a_faulty_exposure_or_test_costs_a_manifest_nothing_else(world):
    test = data_test("t", "a", severity="warn", meta={"gating": True}) | {"tags": {"not": "a list"}}
    board = node("exposure.p.board", "model.p.a", owner=7)
    assert len(world.ingest(manifest(model("a"), test, exposures={"exposure.p.board": board})).errors) == 2
    world.ingest(run_results({"test.p.t": "warn"}, at=-9))
    assert world.holds("exposure.p.board")


def test_a_faulty_event_clears_nothing(world):
    world.ingest(event([FAILED_ASSERTION], at=-9))
    passed = dataset("a", dataQualityAssertions={"assertions": [{"assertion": "c", "success": True}]})
    with pytest.raises(InvalidInput, match="namespace: is missing"):
        world.ingest(event([passed, {"name": "nowhere"}], at=-8))
    assert world.holds("a")


def test_a_sender_that_looks_only_at_the_status_hears_of_it(world, server):
    answer = requests.post(f"{server}/results", json=[{"dataset": "b"}, FAILURE])
    assert (answer.status_code, "what could be read was stored" in answer.json()["message"]) == (400, True)
    assert world.holds("a")


def with_key_twice(said, key, other):
    return json.dumps(said).replace(f'"{key}": ', f'"{key}": {json.dumps(other)}, "{key}": ', 1)


def test_a_key_that_is_repeated_in_a_part_of_an_event_that_is_not_read(world, server):
    twice = with_key_twice(event(["a"], ["b"], processing_engine={"version": "1"}), "processing_engine", {})
    assert world.ingest(twice).errors == []
    assert requests.post(f"{server}/api/v1/lineage", twice.replace('"b"', '"c"')).ok
    assert edges(world) == {"a > b", "a > c"}


def test_a_key_that_is_repeated_where_it_matters_is_never_guessed(world):
    with pytest.raises(InvalidInput, match="inputs: is given twice"):
        world.ingest(with_key_twice(event(["a"], ["b"]), "inputs", []))
    (error,) = world.ingest(with_key_twice(event([asserted("a", True)]), "success", False)).errors
    assert (error.endswith("success: is given twice"), world.statuses("a")) == (True, {})


def in_atlas(checks, created=-1, time=-1):
    attributes = {"qualifiedName": f"a:{created}", "dataset_id": "a", "checks": checks}
    times = {"validation_time": int(hours(time).timestamp() * 1000)}
    created = int(hours(created).timestamp() * 1000)
    return {"typeName": "ge_validation_result", "createTime": created, "attributes": attributes | times}


def test_a_result_in_atlas_that_cannot_be_read(world):
    entities = [in_atlas("not JSON", -2), in_atlas(json.dumps([{"name": "odd"}, *checks("F")]))]
    assert (len(world.ingest({"entities": entities}).errors), world.holds("a")) == (2, True)


def test_a_future_time_in_atlas_counts_as_its_arrival_there(world):
    world.ingest({"entities": [in_atlas(json.dumps(checks("P")), -2, time=8), in_atlas(json.dumps(checks("F")))]})
    assert world.holds("a")
