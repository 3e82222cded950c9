import json

import pytest

from qss.documents import operations as op
from qss.model.errors import InvalidInput
from qss.web.app import create_app
from tests.artifacts import manifest, node, run_results
from tests.events import changed, event
from tests.world import qss

A, B, TEST, OTHER = "model.shop.a", "model.shop.b", "test.shop.t", "test.shop.other"
MODELS = node(A), node(B, A)


@pytest.fixture
def failing(world):
    world.ingest(manifest(*MODELS, node(TEST, A), node(OTHER, A)))
    world.ingest(run_results({TEST: "fail", OTHER: "pass"}))
    return world


@pytest.mark.parametrize(
    ("status", "expected"),
    [("pass", "passed"), ("warn", "failed"), ("error", "errored"), ("skipped", "failed"), ("success", "failed")],
)
def test_only_a_test_that_ran_replaces_a_failure(failing, status, expected):
    failing.ingest(run_results({TEST: status}, at=-9))
    assert failing.statuses("a") == {"t": expected, "other": "passed"}


def test_an_unknown_status_is_never_guessed(failing):
    (error,) = failing.ingest(run_results({TEST: "fine", OTHER: "fail"}, at=-9)).errors
    assert error.startswith("file: results[0].status: must be one of pass")
    assert failing.statuses("a") == {"t": "failed", "other": "failed"}


@pytest.mark.parametrize(
    "left", [[node(OTHER, A)], [node(OTHER, B)], [node(TEST, A, config={"enabled": False}), node(OTHER, A)]]
)
def test_a_test_that_left_the_manifest_is_retired_and_old_files_do_not_bring_it_back(failing, left):
    failing.ingest(manifest(*MODELS, *left, at=-9))
    failing.ingest(manifest(*MODELS, node(TEST, A), node(OTHER, A)))
    failing.ingest(run_results({TEST: "fail", OTHER: "pass"}))
    assert "t" not in failing.statuses("a")


def test_retiring_one_test_leaves_anothers_failure(failing):
    failing.ingest(manifest(*MODELS, node(TEST, A), at=-9))
    assert failing.statuses("a") == {"t": "failed"}


def test_a_new_manifest_replaces_its_own_projects_edges_alone(world):
    world.edges("db.main.a > plain.c")
    world.ingest(manifest(*MODELS))
    world.ingest(manifest(node("source.mart.b"), node("model.mart.d", "source.mart.b")))
    world.ingest(manifest(node(A), node(B), at=-9))
    assert world.lineage() == {"db.main.a > plain.c", "db.main.b > db.main.d"}


def test_a_test_of_an_ephemeral_model_counts_for_what_is_built_from_it(world):
    world.ingest(manifest(node(A, config={"materialized": "ephemeral"}), node(B, A), node(TEST, A, attached_node=A)))
    world.ingest(run_results({TEST: "fail"}))
    assert world.trust() == {"db.main.b": 0}


def test_an_old_manifests_relationships_test_counts_for_the_model_that_it_tests(world):
    generic = {"name": "relationships", "kwargs": {"model": "{{ ref('b') }}", "to": "ref('a')"}}
    world.ingest(manifest(*MODELS, node(TEST, A, B, test_metadata=generic)))
    world.ingest(run_results({TEST: "fail"}))
    assert world.trust() == {"db.main.a": None, "db.main.b": 0}


def test_two_tests_of_one_name_stay_apart(world):
    world.ingest(manifest(*MODELS, node(f"{TEST}.1", A), node(f"{TEST}.2", A)))
    world.ingest(run_results({f"{TEST}.1": "fail"}))
    world.ingest(run_results({f"{TEST}.2": "pass"}, at=-9))
    assert world.show("a").cqs == 50


@pytest.mark.parametrize(("status", "expected"), [("error", "failed"), ("runtime error", "errored")])
def test_source_freshness(world, status, expected):
    world.ingest(manifest(node("source.shop.s")))
    world.ingest(run_results({"source.shop.s": status}, kind="sources"))
    assert world.statuses("s") == {"source freshness": expected}


def test_results_need_their_manifest(failing):
    with pytest.raises(InvalidInput, match=r"ingest manifest\.json too"):
        failing.ingest(run_results({"test.mart.t": "fail"}, at=-9))
    (error,) = failing.ingest(run_results({OTHER: "fail", "test.shop.new": "fail"}, at=-9)).errors
    assert error.startswith("file: results[1]: test.shop.new is not in the stored manifest")
    assert failing.statuses("a")["other"] == "failed"


def test_another_target_is_kept_apart_or_replaces_the_project_only_by_name(failing):
    moved = manifest(node(A, schema="dev"), node(B, A, schema="dev"), at=-9)
    with pytest.raises(InvalidInput, match="another target"):
        failing.ingest(moved)
    failing.ingest(moved, source="shop-dev")
    assert len(failing.lineage()) == 2
    failing.ingest(moved, source="shop")
    assert failing.lineage() == {"db.dev.a > db.dev.b"}


def test_a_folder_gives_its_manifest_first_and_no_by_products(world, tmp_path):
    files = {
        "first_run_results.json": run_results({TEST: "fail"}),
        "manifest.json": manifest(*MODELS, node(TEST, A)),
        "graph_summary.json": {"linked": {}},
        "graph.gpickle": "",
        "run/shop/seeds/rates.csv": "code",
    }
    for name, content in files.items():
        (tmp_path / "target" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "target" / name).write_text(json.dumps(content))
    assert "Read 2 files" in qss("ingest", tmp_path / "target").stdout
    assert world.show("b").trust_score == 20


def test_a_producers_tests_of_another_domains_source_are_left_out(world):
    world.edges("sales.raw > db.main.s")
    world.policy("domains: {sales: {datasets: [db.main.s]}, shop: {datasets: [db.main.a]}}")
    token = world.call(op.CREATE_TOKEN, name="dbt", role="producer", domains=["shop"]).token
    client, source = create_app(world.service).test_client(), "source.shop.s"

    def post(document):
        return client.post("/ingest", json=document, headers={"Authorization": f"Bearer {token}"})

    post(manifest(node(source), node(A, source), node(TEST, source), node(OTHER, A)))
    assert "other domains' datasets" in post(run_results({TEST: "fail", OTHER: "pass"})).json["notices"][0]
    assert (world.show("s").cqs, world.show("a").cqs) == (None, 100)
    assert post(manifest(node("model.shop.s", A), node(A), at=-9)).status_code == 403


def test_a_manifest_that_moves_most_models_or_shares_none_is_refused(world):
    fixed = node("model.shop.fixed")
    world.ingest(manifest(*MODELS, fixed))
    with pytest.raises(InvalidInput, match="another target"):
        world.ingest(manifest(node(A, schema="dev"), node(B, schema="dev"), fixed, at=-9))
    with pytest.raises(InvalidInput, match="another project"):
        world.ingest(manifest(node("model.shop.z"), at=-9))
    world.ingest(manifest(node(A, schema="moved"), node(B, A), fixed, at=-9))
    assert world.lineage() == {"db.moved.a > db.main.b"}


def test_two_targets_do_not_share_an_exposure(world):
    for schema, source in (("main", None), ("dev", "shop-dev")):
        world.ingest(manifest(node(A, schema=schema), node("exposure.shop.report", A)), source=source)
    assert world.lineage() == {"db.main.a > exposure.shop.report", "db.dev.a > exposure.shop-dev.report"}


def test_a_test_that_compares_a_model_with_its_parent_does_not_hold_the_models_job(world):
    world.ingest(manifest(*MODELS, node(TEST, A, B, meta={"gating": True})))
    world.ingest(run_results({TEST: "fail"}))
    assert (world.holds("b"), world.holds(inputs_of="b")) == (True, False)


def test_a_table_that_another_source_saw_dropped_is_live_once_dbt_has_it_again(world):
    world.ingest([event([], [changed("db.main.a", "DROP")], at=-11), manifest(*MODELS)])
    assert len(world.listed()) == 2


def test_a_pass_on_a_sample_clears_nothing(world):
    world.ingest(manifest(node("model.p.m"), node("test.p.t", "model.p.m")))
    world.ingest(run_results({"test.p.t": "fail"}, -2))
    world.ingest(run_results({"test.p.t": "pass"}, -1) | {"args": {"which": "build", "sample": {"start": "x"}}})
    assert world.show("m").trust_score == 0
