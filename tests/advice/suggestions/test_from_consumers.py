import pytest

from qss.model.errors import NotFound
from tests.advice.suggestions.orders import asked, remarks, suggested
from tests.artifacts import Project, data_test, model
from tests.batches import profile
from tests.events import dataset, event, mapped


def project(world, sql, status="pass", kind="accepted_values", arguments=None, **config):
    """`raw` feeds `stg`, which `mart` copies. Only `mart` has tests."""
    stg = model("stg", "table", "raw") | {"compiled_code": sql}
    mart = model("mart", "table", "stg") | {"compiled_code": "select k as id from db.main.stg"}
    tests = [data_test(one, "mart", kind=one) for one in ("not_null", "unique")]
    tests.append(data_test("accepted_values", "mart", kind=kind, arguments=arguments, **config))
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
    assert "not know what they allow: accepted_values" in remarks(world, "raw")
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


@pytest.mark.parametrize(
    ("test", "text"),
    [
        ({"arguments": {"values": ["a", "b"]}}, "x is one of a and b"),
        ({"arguments": {"values": [1, 2], "quote": False}}, "x is one of 1 and 2"),
        ({"kind": "accepted_range", "arguments": {"min_value": 0, "inclusive": False}}, "x is > 0"),
        ({"kind": "expect_column_values_to_be_between", "arguments": {"max_value": 1.5}}, "x is <= 1.5"),
        ({"kind": "accepted_range", "arguments": {"min_value": 0, "max_value": "total"}}, None),
        ({"arguments": {"values": ["other_column"], "quote": False}}, None),
        ({"arguments": {"values": ["{{ var('a') }}"]}}, None),
        ({"arguments": {"values": ["a"]}, "where": "id > 0"}, None),
    ],
)
def test_a_list_or_range_moves_up_if_it_is_plain_and_holds_for_every_row(world, test, text):
    project(world, "select x as k from db.main.raw", **test)
    assert [one.text for one in asked(world, "raw").suggestions if one.allowed] == [text] * bool(text)
    assert ("accepted_values" in remarks(world, "raw")) == (text is None)


def test_a_test_below_a_computed_column_is_named_and_moves_if_a_profile_agrees(world):
    project(world, "select coalesce(x, 0) as k from db.main.raw")
    assert not suggested(world, "raw")
    assert "not known to be copies, and no profile shows that they hold here: not_null" in remarks(world, "raw")
    profile(world, "db.main.raw", rows=10)
    assert set(suggested(world, "raw")) == {"not_null x"}


@pytest.mark.parametrize(
    ("filters", "check", "moves"),
    [
        (False, {}, True),
        (False, {"arguments": "digest", "rows_checked": 5, "rows_failed": 0}, True),
        (False, {"arguments": "digest"}, False),
        (True, {}, False),
    ],
)
def test_a_check_moves_up_through_openlineages_renamed_columns(world, filters, check, moves):
    def read(column, kind, subtype):
        return dataset("a.t") | {"field": column, "transformations": [{"type": kind, "subtype": subtype}]}

    facet = {"fields": {"id": {"inputFields": [read("x", "DIRECT", "IDENTITY")]}}}
    facet["dataset"] = [read("y", "INDIRECT", "FILTER")] * filters
    world.ingest(event(["a.t"], [dataset("b.t", columnLineage=facet)]))
    world.result("b.t", [{"name": "unique", "columns": ["id"], "status": "passed", **check}])
    assert set(suggested(world, "a.t")) == ({"unique x"} if moves else set())
    assert ("b.t" in remarks(world, "a.t")) != moves


def test_a_map_that_does_not_say_how_a_column_was_made_needs_a_profile(world):
    world.ingest(event(["a.t"], [mapped("b.t", "a.t:x>id", indirect=False)]))
    world.result("b.t", [{"name": "not_null", "columns": ["id"], "status": "passed"}])
    assert "not known to be copies" in remarks(world, "a.t")
    profile(world, "a.t", rows=10)
    assert set(suggested(world, "a.t")) == {"not_null x"}
