from datetime import timedelta

import pytest

from qss.documents import operations as op
from qss.model.errors import InvalidInput, NotFound
from tests.advice.suggestions.orders import asked, orders, profiled, remarks, suggested
from tests.artifacts import Project, data_test, model
from tests.batches import batch, profile, teach


def test_days_prove_a_tables_values_but_not_its_size_its_keys_or_its_dates(world):
    profiled(world, orders(), by="day")
    found = suggested(world)
    assert set(found) == {
        *("columns", "rows", "not_null id", "unique id day", "positive id", "not_null line", "unique line day"),
        *("not_negative line", "not_null amount", "positive amount", "median amount", "not_null change"),
        *("not_null currency", "upper_case currency", "no_placeholders currency"),
        *("mostly_not_null note", "no_placeholders note"),
    }
    assert (found["rows"].low, found["rows"].high, found["mostly_not_null note"].low) == (26, None, 0.83)
    assert found["not_null id"].reason == "no nulls in 16 profiles (by day)"
    assert "--batch day" in remarks(world)

    of_a_day = suggested(world, batch="day")
    assert {"unique id", "unique line", "not_null day"} <= set(of_a_day)
    assert of_a_day["rows"].high == 63
    with pytest.raises(InvalidInput, match="whole table"):
        asked(world, format="dbt", batch="day")


def test_the_whole_table_settles_what_is_unique_across_days(world):
    rows = orders(30)
    profiled(world, rows, by="day")
    profiled(world, rows)
    found = suggested(world)
    assert {key for key in found if key.startswith("unique")} == {"unique id", "unique line day"}
    assert "not_null day" in found
    assert "unique line" in suggested(world, batch="day")


def test_rows_that_are_in_no_day_can_contradict_the_days(world):
    rows = orders()
    rows.loc[0, ["day", "amount"]] = None, -1
    profiled(world, rows, by="day")
    assert "positive amount" in suggested(world)
    profiled(world, rows)
    assert not {"positive amount", "not_negative amount", "not_null day"} & set(suggested(world))


def test_one_duplicate_in_a_billion_rows_rules_out_uniqueness(world):
    columns = [
        {"name": name, "type": "number", "metrics": {"null_share": 0, "distinct_share": share}}
        for name, share in (("a", 1), ("b", 1 - 1e-9))
    ]
    world.call(op.PROFILE, dataset="t", batches=[{"rows": 10**9, "columns": columns}])
    assert [key for key in suggested(world, "t") if key.startswith("unique")] == ["unique a"]


def test_a_growing_table_gets_no_upper_bound(world):
    for name, step in (("steady", 0), ("growing", 10)):
        days = [batch(world.now - timedelta(days=20 - day), 10_000 + day * step) for day in range(20)]
        world.call(op.PROFILE, dataset=name, batches=days)
    assert (suggested(world, "steady")["rows"].high, suggested(world, "growing")["rows"].high) == (15_000, None)


def test_an_anomaly_is_left_aside_until_it_is_accepted_or_its_monitor_is_off(world):
    teach(world, "a.t", "b.t")
    for name in ("a.t", "b.t"):
        profile(world, name, x=0.3, y=0.0001)
    assert [key for key in suggested(world, "a.t") if "null" in key] == ["not_null x", "mostly_not_null y"]
    assert "Anomalies in 1 profile were left aside" in remarks(world, "a.t")
    world.call(op.ACCEPT, id="a.t", reason="x is optional now")
    world.policy("domains: {b: {monitors: [{column: x, enabled: false}]}}")
    assert "not_null x" not in suggested(world, "a.t") | suggested(world, "b.t")


def test_too_little_history_gets_a_remark(world):
    world.edges("sales.orders > sales.report")
    assert not suggested(world)
    assert "Run `qss profile`" in remarks(world)
    profiled(world, orders(6), by="day")
    assert not suggested(world)
    assert "Checks take 7" in remarks(world)
    profiled(world, orders(7), by="day")
    assert "not_null id" in suggested(world)
    assert "rows" not in suggested(world)
    assert "Bounds on rows, nulls and medians take 14" in remarks(world)


def test_a_check_that_the_dataset_has_or_has_failed_is_not_suggested(world):
    profiled(world, orders(), by="day")
    world.result("sales.orders", [{"name": "not_null", "columns": ["amount"], "status": "failed"}])
    present = [("not_null", "ID"), ("unique", "id"), ("accepted_values", "currency")]
    world.result("sales.orders", [{"name": name, "columns": [one], "status": "passed"} for name, one in present])
    found = suggested(world)
    assert not {"not_null id", "unique id day", "upper_case currency", "not_null amount"} & set(found)
    assert "not_null currency" in found
    assert "has failed on it: amount has no nulls" in remarks(world)


def test_one_column_can_be_asked_for_and_an_unknown_one_is_an_error(world):
    profiled(world, orders(), by="day")
    assert set(suggested(world, column="AMOUNT")) == {"not_null amount", "positive amount", "median amount"}
    with pytest.raises(NotFound, match="amount"):
        asked(world, column="amuont")
    with pytest.raises(NotFound, match="it has amount, change"):
        asked(world, column="zzz")


def test_an_opted_out_domain_shows_nothing(world):
    teach(world, "sales.orders")
    world.policy("domains: {sales: {scoring: false}}")
    answer = asked(world, column="zzz")
    assert (answer.suggestions, answer.remarks) == ([], ["The domain sales has opted out of scoring."])


def test_a_dbt_test_is_there_before_it_has_run_unless_it_skips_rows(world):
    tests = data_test("all", "t", column="x"), data_test("some", "t", column="y", where="x > 0")
    Project(world, model("t", "table", "raw"), *tests)("parse")
    profile(world, "db.main.t")
    assert set(suggested(world, "t", format="dbt")) == {"not_null y"}


def test_a_model_that_is_only_described_gets_no_second_entry(world):
    Project(world, model("t", "table", "raw") | {"patch_path": "p://models/t.yml"}, model("u", "table", "raw"))("parse")
    assert [asked(world, name, format="dbt").dbt_entry.exists for name in "tu"] == [True, False]


def test_a_files_model_is_named_without_its_ending(world):
    profile(world, "s3://lake/orders.parquet")
    assert asked(world, "s3://lake/orders.parquet", format="dbt").dbt_entry.name == "orders"
    assert "runs no test" in remarks(world, "s3://lake/orders.parquet", format="dbt")
