"""First by its name, because it needs an Atlas that has never seen our types."""

import copy
import json

import pytest

from tests.integration.conftest import GIVEN_URL, TYPES
from tests.world import qss, qss_json

pytestmark = pytest.mark.services


def test_from_a_bare_atlas_through_an_older_release_of_the_types(connect, tmp_path):
    hook = connect()
    if GIVEN_URL and "qss" in {one["name"] for one in hook.call("GET", "/types/typedefs/headers")}:
        pytest.skip("the server at TEST_ATLAS_URL has our types already")
    hook.chain("a.one", "a.two")
    assert qss_json("doctor", status=1)["findings"][0]["code"] == "atlas_missing_types"
    connect("reader")
    assert "not authorized" in qss("atlas", "setup", status=1).stderr
    connect()
    done = qss("score")
    assert "lacks our types" in done.stdout
    assert "Only read Atlas" in done.stderr
    assert len(qss_json("atlas", "setup", "--dry-run")["changes"]) == 5
    assert "Only read Atlas" in qss("score").stderr

    older = copy.deepcopy({key: TYPES[key] for key in ("entityDefs", "businessMetadataDefs")})
    older["entityDefs"][1]["attributeDefs"][-1]["name"] = "site_note"
    del older["businessMetadataDefs"][0]["attributeDefs"][-2]
    hook.call("POST", "/types/typedefs", json=older)
    assert qss_json("atlas", "pull", "--full")["problems"] == []

    assert qss_json("atlas", "setup")["changes"] == [
        "add details to ge_validation_result",
        "create ge_dataset_suites",
        "create ge_suite_results",
        "add top_risk to qss",
    ]
    assert "up to date" in qss("atlas", "setup").stdout
    assert "site_note" in json.dumps(hook.call("GET", "/types/typedef/name/ge_validation_result"))
    assert qss_json("score")["delivery"]["delivered"] == 2
    assert qss_json("doctor")["findings"] == []
