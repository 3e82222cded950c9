"""The suite in real GX."""

import json

import great_expectations as gx
import pandas as pd
import pytest

from tests.advice.suggestions.orders import ODD_NAMES, asked, orders, profiled, remarks, suggested
from tests.sources.test_odcs import contract, judged
from tests.world import qss


def validated(text, rows):
    context = gx.get_context(mode="ephemeral")
    suite = context.suites.add(gx.ExpectationSuite(**json.loads(text)))
    asset = context.data_sources.add_pandas("frames").add_dataframe_asset("orders")
    return asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": rows}).validate(suite)


def failed(result):
    configs = (one.expectation_config for one in result.results if not one.success)
    return {(one.type.removeprefix("expect_").removeprefix("column_"), one.kwargs.get("column")) for one in configs}


def test_the_suite_passes_on_the_table_and_on_a_day_and_each_kind_of_check_can_fail(world):
    rows = orders()
    profiled(world, rows, by="day")
    text = asked(world).file
    assert not failed(validated(text, rows))
    assert not failed(validated(text, rows.tail(41)))
    bad = rows.iloc[[0, 0, 1, 2]].reset_index(drop=True).drop(columns="change")
    bad = bad.assign(amount=[None, 3000, 4000, 0], currency=["EUR", "eur", "N/A", "USD"], line=[1, -1, 2, 3])
    assert failed(validated(text, bad)) == {
        ("table_columns_to_match_set", None),
        ("table_row_count_to_be_between", None),
        ("compound_columns_to_be_unique", None),
        *(("values_to_not_be_null", name) for name in ("amount", "note", "change")),
        *(("values_to_be_between", name) for name in ("amount", "line")),
        ("median_to_be_between", "amount"),
        ("values_to_not_match_regex", "currency"),
        ("values_to_not_be_in_set", "currency"),
    }


def test_odd_names_stay_text_and_a_suite_that_has_run_is_not_suggested_again(world):
    world.now = None
    rows = pd.DataFrame({name: range(1_000) for name in ODD_NAMES})
    profiled(world, rows)
    assert {one.columns[0] for one in asked(world).suggestions} == set(ODD_NAMES)
    result = validated(asked(world).file, rows)
    assert result.success
    assert not world.ingest(result.to_json_dict(), map=["orders=sales.orders"]).errors
    assert not suggested(world)
    assert asked(world, column="a: b #c").remarks
    assert "do not overwrite" in remarks(world)


def test_a_promise_is_judged_once_its_suggested_check_has_run(world):
    world.now = None
    columns = [
        {"name": "Order id", "physicalName": "ID", "required": True, "unique": True},
        {"name": "line", "primaryKey": True},
        {"name": "day", "primaryKey": True},
    ]
    promised = contract(name="sales.orders", table={"properties": columns})
    world.ingest(promised)
    profiled(world, orders(2), by="day")
    found = suggested(world)
    assert set(found) == {"not_null id", "unique id", "not_null line", "not_null day", "unique line day"}
    assert found["unique id"].reason.endswith("has no duplicates, which no profile has measured")
    assert set(judged(world, promised)) == {"not_judged"}
    world.ingest(validated(asked(world).file, orders(2)).to_json_dict(), map=["orders=sales.orders"])
    assert set(judged(world, promised)) == {"kept"}


def test_a_promise_that_cannot_be_suggested_is_named(world):
    columns = [
        {"name": "note", "required": True},
        {"name": "gone", "unique": True},
        {"name": "amount", "quality": [{"name": "in range", "metric": "invalidValues", "mustBe": 0}]},
    ]
    world.ingest(contract(name="sales.orders", table={"properties": columns}))
    profiled(world, orders(2), by="day")
    assert not suggested(world)
    for words in ("note has no nulls, but it had nulls on 2026-01-04", "no such column", "(name the check in range)"):
        assert words in remarks(world)


def test_the_command_prints_the_file_alone_here_and_through_a_server(world, server, monkeypatch):
    profiled(world, orders(), "s3://lake/sales orders", by="day")
    remote = qss("suggest", "s3://lake/sales orders", "--format", "GX", "--column", "amount")
    monkeypatch.delenv("QSS_URL")
    assert qss("suggest", "s3://lake/sales orders", "--column", "amount").stdout == remote.stdout
    assert len(gx.ExpectationSuite(**json.loads(remote.stdout)).expectations) == 3
    assert remote.stderr.startswith("Suggested 3 checks for s3://lake/sales orders.")
    assert "'gx' or 'dbt'" in qss("suggest", "x", "--format", "soda", status=2).stderr


def test_the_file_runs_from_a_projects_folder_of_suites(world, tmp_path):
    profiled(world, rows := orders(), by="day")
    context = gx.get_context(mode="file", project_root_dir=tmp_path)
    (tmp_path / "gx/expectations/sales_orders_suggested.json").write_text(asked(world, column="amount").file)
    data = context.data_sources.add_pandas("frames").add_dataframe_asset("t").add_batch_definition_whole_dataframe("b")
    definition = gx.ValidationDefinition(name="v", data=data, suite=context.suites.get("sales_orders_suggested"))
    result = context.validation_definitions.add(definition).run(batch_parameters={"dataframe": rows})
    assert result.statistics["successful_expectations"] == 3


def test_with_nothing_to_suggest_the_file_is_still_a_suite(world):
    world.edges("sales.orders > sales.report")
    assert gx.ExpectationSuite(**json.loads(asked(world).file)).expectations == []


def test_the_suite_passes_on_a_csv_file_whose_text_pandas_takes_for_nulls(world, tmp_path):
    rows = orders()
    rows.assign(currency=rows.currency.where(rows.line > 0, "NA")).to_csv(file := tmp_path / "t.csv", index=False)
    profiled(world, str(file), by="day")
    assert not failed(validated(asked(world, column="currency").file, pd.read_csv(file)))
    assert "mostly_not_null currency" in suggested(world)
    assert "not_null currency" not in suggested(world, format="dbt")


def listing(*values, **rule):
    return {"quality": [{"metric": "invalidValues", "arguments": {"validValues": list(values)}, "mustBe": 0, **rule}]}


def test_a_contracts_lists_and_ranges_become_checks(world):
    world.now = None
    columns = [
        {"name": "currency", **listing("EUR", "USD", None, name="known currency")},
        {"name": "change", **listing("-2", "0", "3")},
        {"name": "amount", "logicalTypeOptions": {"minimum": 0, "exclusiveMinimum": True, "maximum": 60}},
        {"name": "line", "logicalTypeOptions": {"exclusiveMaximum": 50}},
    ]
    world.ingest(promised := contract(name="sales.orders", table={"properties": columns}))
    profiled(world, rows := orders(2), by="day")
    assert suggested(world)["in_range amount"].text == "amount is > 0 and <= 60"
    assert set(suggested(world, column="line")) == {"in_range line"}
    text = asked(world).file
    assert len(failed(validated(text, rows.assign(currency="GBP", change=1, amount=0, line=50)))) == 4
    result = validated(text, rows.assign(amount=60))
    assert result.success
    world.ingest(result.to_json_dict(), map=["orders=sales.orders"])
    assert judged(world, promised)[0] == "kept"
    assert not suggested(world)


@pytest.mark.parametrize(
    ("column", "words"),
    [
        ({"name": "change", "logicalTypeOptions": {"minimum": 0}}, "it had negative values"),
        ({"name": "line", "logicalTypeOptions": {"minimum": 1}}, "it had zeros"),
        ({"name": "amount", "logicalTypeOptions": {"maximum": 10}}, "it had values outside that"),
        ({"name": "currency", "logicalTypeOptions": {"maximum": 10}}, "not a column of numbers"),
        ({"name": "currency", **listing("EUR")}, "it had more values than that"),
        ({"name": "currency", **listing("EUR", "USD", mustBe=3)}, "by hand"),
        ({"name": "day", "logicalTypeOptions": {"minimum": "2020-01-01"}}, "by hand"),
    ],
)
def test_a_list_or_range_that_may_not_hold_is_only_named(world, column, words):
    world.ingest(contract(name="sales.orders", table={"properties": [column]}))
    profiled(world, orders(2), by="day")
    assert not suggested(world)
    assert words in remarks(world)


def test_into_adds_to_a_suite_that_is_in_use_and_keeps_its_checks(world, tmp_path):
    profiled(world, rows := orders(), by="day")
    context = gx.get_context(mode="file", project_root_dir=tmp_path)
    own = gx.expectations.ExpectColumnValuesToBeBetween(column="amount", max_value=99)
    context.suites.add(gx.ExpectationSuite("daily", expectations=[own]))
    command = "suggest", "orders", "--column", "amount", "--into"
    assert "Added 2 checks" in qss(*command, tmp_path / "gx/expectations/daily.json").stderr
    assert "Added 0 checks" in qss(*command, tmp_path / "gx/expectations/daily.json").stderr
    data = context.data_sources.add_pandas("frames").add_dataframe_asset("t").add_batch_definition_whole_dataframe("b")
    definition = gx.ValidationDefinition(name="v", data=data, suite=context.suites.get("daily"))
    result = context.validation_definitions.add(definition).run(batch_parameters={"dataframe": rows})
    assert (result.statistics["successful_expectations"], definition.suite.expectations[0].max_value) == (3, 99)

    new = tmp_path / "new.json"
    assert "Added 3 checks" in qss(*command, new).stderr
    assert new.read_text() == asked(world, column="amount").file
    for text in ("[]", ""):
        new.write_text(text)
        assert "not a GX suite" in qss(*command, new, status=1).stderr


def test_into_spells_a_check_as_the_suites_own_release_does(world, tmp_path):
    profiled(world, orders(), by="day")
    (file := tmp_path / "old.json").write_text(asked(world, column="change", tool_version="0.18").file)
    qss("suggest", "orders", "--into", file)
    expectations = json.loads(file.read_text())["expectations"]
    assert len([one for one in expectations if "expectation_type" in one]) == len(expectations) == len(suggested(world))
