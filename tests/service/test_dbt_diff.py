"""What the store adds to a comparison of two manifests."""

import pytest

from qss.documents import operations as op
from qss.model.columns import column_map, packed
from qss.model.records import Dataset, Job
from tests.artifacts import data_test, run_results
from tests.pull_requests import changes, compared, exposure, model, project, readers

BEFORE, TEST = "select 1 as id, 2 as tax", data_test("t", "a")


def ask(world, sql, old=BEFORE, rest=(), **config):
    """Both manifests are of a target that the store has never seen."""
    sides = [model("a", old, schema="ci"), *rest], [model("a", sql, schema="ci", **config), *rest]
    return world.call(op.DBT_DIFF, **dict(compared(*sides)))


def contract(*columns, status="active"):
    table = {"name": "db.main.a", "properties": [{"name": name} for name in columns]}
    said = {"apiVersion": "v3.0.2", "kind": "DataContract", "id": "c", "version": "1", "status": status}
    return said | {"schema": [table], "team": [{"username": "owner@example.com"}]}


@pytest.fixture
def mesh(world):
    world.ingest(project(model("a", BEFORE, True), model("own", "select tax from <a>", True), TEST, exposure("e", "a")))
    reads = {"ids": ("db.main.a", "id", "id"), "taxes": ("db.main.a", "tax", "due"), "dues": ("x.taxes", "due", "sum")}
    jobs = [
        Job("other", name, [table], [f"x.{name}"], columns=packed({table: column_map([pair], complete=True)}))
        for name, (table, *pair) in reads.items()
    ]
    world.store(datasets=[Dataset("other", name) for name in ("db.main.a", *(f"x.{one}" for one in reads))], jobs=jobs)
    world.edges("db.main.a > y.unmapped")
    world.policy("domains: {x: {datasets: ['x.*'], owners: [x@example.com]}}")
    return world


def test_another_teams_table_reads_a_removed_column_unless_its_map_shows_otherwise(mesh):
    answer = ask(mesh, "select 1 as id")
    assert (answer.outcome, readers(answer)) == ("breaks", {"x.taxes": "tax", "y.unmapped": "tax?"})
    assert [one.owners for one in answer.readers if one.name == "x.taxes"] == [["x@example.com"]]
    assert readers(answer, "changed") == {"x.dues": "*"}


def test_a_reader_that_only_its_map_clears_is_warned_of(mesh):
    assert "no removed column is used by x.ids. " in ask(mesh, "select 1 as id").notices[-1]
    assert not ask(mesh, f"{BEFORE}, 3 as fee").notices


def test_a_table_that_passes_to_another_model_loses_only_what_that_one_lacks(mesh):
    new = [model("a", BEFORE, alias="a_v1"), model("next", "select 1 as id", alias="a")]
    answer = mesh.call(op.DBT_DIFF, **dict(compared([model("a", BEFORE)], new)))
    assert readers(answer) == {"x.taxes": "tax", "y.unmapped": "tax?"}


def test_a_table_that_moves_is_gone_for_all_its_outside_readers(mesh):
    assert readers(ask(mesh, BEFORE, alias="b")) == dict.fromkeys(("x.ids", "x.taxes", "y.unmapped"), "*")


def test_a_changed_column_is_followed_through_other_teams_maps(mesh):
    answer = ask(mesh, "select 1 as id, 3 as tax")
    assert readers(answer, "changed") == {"x.taxes": "tax", "x.dues": "due", "y.unmapped": "tax?"}
    assert answer.outcome == "no_break"


def test_the_store_gives_the_columns_that_the_old_manifest_does_not(mesh):
    answer = ask(mesh, "select 1 as id", old="select {{ unknown() }}", rest=[exposure("e", "a")])
    assert changes(answer, "removed") == {"a": ["tax"]}
    assert readers(answer) == {"x.taxes": "tax", "y.unmapped": "tax?", "e": "tax?"}


@pytest.mark.parametrize(
    ("sql", "expected"), [("select {{ key() }} from <a>", {}), ("select {{ other() }} from <a>", {"r": "tax?"})]
)
def test_the_stored_map_of_the_same_file_clears_a_model_that_is_not_compiled(world, sql, expected):
    world.ingest(project(model("a", BEFORE, True), model("r", "select {{ key() }} from <a>", "select id from <a>")))
    assert readers(ask(world, "select 1 as id", rest=[model("r", sql)])) == expected


@pytest.mark.parametrize(
    ("stored", "expected"),
    [(contract("id", "TAX"), {"c": "tax"}), (contract("id"), {}), (contract("tax", status="draft"), {"c": "tax?"})],
)
def test_a_contract_reads_the_columns_that_it_lists(world, stored, expected):
    world.ingest(project(model("a", BEFORE, True)))
    world.ingest(stored)
    answer = ask(world, "select 1 as id")
    assert readers(answer) == expected
    assert all(one.owners == ["owner@example.com"] for one in answer.readers)


def test_a_contract_reads_a_column_with_an_unusual_name(world):
    world.ingest(project(model("a", BEFORE, True)))
    world.ingest(contract("Tax (%)"))
    assert readers(ask(world, "select 1 as id", old='select 1 as id, 2 as "tax (%)"')) == {"c": "tax (%)"}


def test_another_tools_check_reads_its_column(world):
    world.ingest(project(model("a", BEFORE, True)), source="named")
    checks = [{"name": name, "status": "passed", "columns": [name]} for name in ("id", "tax")]
    world.ingest({"dataset": "db.main.a", "suite": "gx", "checks": checks})
    assert readers(ask(world, "select 1 as id")) == {"tax in gx": "tax"}


@pytest.mark.parametrize(("status", "failing"), [("fail", True), ("pass", False)])
def test_a_removed_test_is_said_to_fail_now_if_it_does(mesh, status, failing):
    mesh.ingest(run_results({TEST["unique_id"]: status}))
    old, new = [model("a", BEFORE), TEST, data_test("unknown", "a", column="tax")], [model("a", BEFORE)]
    assert [one.failing for one in mesh.call(op.DBT_DIFF, **dict(compared(old, new))).tests] == [failing, None]


def test_a_store_that_does_not_know_the_project_has_seen_no_other_team(world):
    world.edges("p.q > r.s")
    assert not ask(world, "select 1 as id").saw_other_teams
