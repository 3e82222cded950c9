import pytest

from qss.model.errors import NotFound
from tests.advice.suggestions.orders import asked, remarks, suggested
from tests.artifacts import Project, data_test, model
from tests.batches import profile


def project(world, sql, status="pass"):
    """`raw` feeds `stg`, which `mart` copies. Only `mart` has tests."""
    stg = model("stg", "table", "raw") | {"compiled_code": sql}
    mart = model("mart", "table", "stg") | {"compiled_code": "select k as id from db.main.stg"}
    tests = [data_test(kind, "mart", kind=kind) for kind in ("not_null", "unique", "accepted_values")]
    run = Project(world, stg, mart, *tests)
    steps = f"stg:success mart:success not_null:{status} unique:pass accepted_values:pass"
    run("build", steps, row={"failures": 0})
    return run


def test_a_test_moves_up_through_copies_that_keep_the_rows(world):
    project(world, "select x as k, y from db.main.raw")
    found = suggested(world, "raw", column="x")
    assert set(found) == {"not_null x", "unique x"}
    assert (found["unique x"].origins, found["unique x"].reason) == (
        ["consumer"],
        "db.main.mart passes it on a copy of x",
    )
    assert "arguments are not stored: accepted_values" in remarks(world, "raw")
    assert not suggested(world, "raw", column="y")
    assert "accepted_values" not in remarks(world, "raw", column="y")
    with pytest.raises(NotFound):
        asked(world, "raw", column="k")


@pytest.mark.parametrize(
    "sql", ["select x as k from db.main.raw where x > 0", "select distinct x as k from db.main.raw"]
)
def test_past_a_filter_it_moves_only_if_a_profile_agrees(world, sql):
    project(world, sql)
    assert not suggested(world, "raw")
    assert "db.main.mart" in remarks(world, "raw")


def test_one_small_profile_can_confirm_or_contradict_it(world):
    project(world, "select x as k from db.main.raw where x > 0")
    assert "rows may be filtered or joined on the way" in remarks(world, "raw")
    profile(world, "db.main.raw", rows=10)
    assert set(suggested(world, "raw")) == {"not_null x"}
    profile(world, "db.main.raw", rows=10, x=0.1)
    assert not suggested(world, "raw")
    assert "profiles contradict them: not_null" in remarks(world, "raw")


def test_a_test_that_has_ever_failed_does_not_move(world):
    run = project(world, "select x as k from db.main.raw", status="fail")
    run("build", "stg:success mart:success not_null:pass", row={"failures": 0})
    assert set(suggested(world, "raw")) == {"unique x"}
    assert "or found bad rows: not_null" in remarks(world, "raw")


def test_without_column_maps_a_name_is_no_proof(world):
    world.edges("a.t > b.t")
    world.result("b.t", [{"name": name, "columns": ["x"], "status": "passed"} for name in ("not_null", "unique")])
    assert not suggested(world, "a.t")
    assert "b.t" in remarks(world, "a.t")
    profile(world, "a.t", rows=10)
    assert set(suggested(world, "a.t")) == {"not_null x"}
    assert "not known to be copies" in remarks(world, "a.t")
    world.policy("domains: {b: {scoring: false}}")
    assert not suggested(world, "a.t")
    assert "b.t" not in remarks(world, "a.t")
