"""The profiles that come free with the counts in GX's results."""

import pytest

from ge_actions.atlas_results import _result_entity
from ge_actions.batches import batch_pattern, partition_pattern
from ge_actions.gx_results import read_validations
from qss.model.limits import MAX_PROFILED_COLUMNS
from tests.batches import anomalies
from tests.free_profiles import numbers, stored
from tests.gx_documents import expectation, validation

IN_SET, ROW_COUNT = "expect_column_values_to_be_in_set", "expect_table_row_count_to_be_between"


def not_null(rows, nulls=0, success=True, **more):
    return expectation(success, result={"element_count": rows, "unexpected_count": nulls}, **more)


def in_set(rows, nulls):
    counts = {"element_count": rows, "unexpected_count": 1, "missing_count": nulls}
    return expectation(kind=IN_SET, result=counts, column="country")


def test_counts_give_rows_and_null_shares_from_a_file_or_from_atlas_alike(world):
    document = validation([not_null(200, 2), in_set(200, 50), not_null(7, 7, column="vat", row_condition="b2b")])
    (read,) = read_validations(document, print)
    world.ingest({"entities": [_result_entity(read.result | {"dataset": "customers"}, {}) | {"guid": "1"}]})
    (one,) = stored(world)["suite daily"]
    assert (one.table, one.columns) == ({"rows": 200}, {"email": {"null_share": 0.01}, "country": {"null_share": 0.25}})
    again = world.ingest(document)
    assert (again.duplicates, again.profiles) == (1, 0)


def test_missing_rows_are_noticed_though_every_check_passes(world):
    world.ingest([validation([not_null(10_000 + day)], -24 * day) for day in range(28, 0, -1)])
    world.ingest(validation([not_null(4_000)], 0))
    assert anomalies(world) == [("customers", "rows", None)]


def test_what_a_failed_check_has_reported_is_left_out(world):
    too_few = expectation(False, ROW_COUNT, {"observed_value": 10})
    world.ingest(validation([too_few, not_null(10, 5, success=False), in_set(10, 1)]))
    (one,) = stored(world)["suite daily"]
    assert (one.table, one.columns) == ({}, {"country": {"null_share": 0.1}})


def test_a_row_count_alone_is_enough(world):
    world.ingest(validation([expectation(kind=ROW_COUNT, result={"observed_value": 10})]))
    assert numbers(world, "rows") == {"suite daily": [10]}


def test_samples_undated_results_and_counts_that_disagree_are_no_batch(world):
    undated = validation([not_null(10)])
    del undated["meta"]["run_id"]
    sampled = validation([not_null(10)], batch_spec={"sampling_method": "_sample_using_limit"})
    assert world.ingest([undated, sampled, validation([not_null(10), in_set(11, 0)], -2)]).results == 3
    assert stored(world) == {}


def test_days_are_one_series_and_countries_are_not(world):
    batches = [("de", 3, 80), ("de", 4, 82), ("lu", 4, 1)]
    for at, (country, day, rows) in enumerate(batches):
        world.ingest(validation([not_null(rows)], at - 9, batch_spec={"path": f"/in/{country}/2026-01-0{day}.csv"}))
        world.result("plain", "P", partition=f"country={country}/day={day}", counts={"rows": rows})
    assert sorted(numbers(world, "rows", "customers").values()) == [[1], [80, 82]]
    by_country = {"suite default for country=de": [80, 82], "suite default for country=lu": [1]}
    assert numbers(world, "rows", "plain") == by_country


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("s3://in/2026/01/05/de.csv", "s3://in/*/de.csv"),
        ("orders_20260105T060000Z.csv", "orders_*.csv"),
        ("taxi_2026-01.parquet", "taxi_*.parquet"),
        ("/tmp/tmpk3_x9abc/a.csv", "/tmp/tmp*/a.csv"),
        ("run=scheduled__2026-01-05T06:00:00+00:00", "run=scheduled__*"),
        ("load 0c1d9f2e-7b3a-4c55-9e01-aa12bc34de56 at 1767592800", "load * at *"),
        ("where store = 2012 and order_month = 7", "where store = 2012 and order_month = *"),
    ],
)
def test_a_pattern_has_no_dates_or_run_ids(text, pattern):
    assert batch_pattern(text) == pattern


def test_a_partition_of_only_dates_has_an_empty_pattern():
    assert {*map(partition_pattern, ["2026-01-05", "year=2026/month=1/day=5", "dt=2026-01-05,hour=06"])} == {""}


def test_malformed_counts_cost_a_result_nothing(world):
    for counts in ("many", {"rows": -1}, {"rows": 2**63}, {"rows": 4, "nulls": {"a": 5, "b": "1", "": 1}, "slice": 7}):
        report = world.result("t", "F", counts=counts)
        assert (report.results, report.errors) == (1, [])
    assert [(one.table, one.columns) for one in stored(world)["suite default"]] == [({"rows": 4}, {})]


def test_a_profile_has_a_limited_number_of_columns_and_a_short_name(world):
    world.result("t", "P", suite="s" * 900, counts={"rows": 4, "nulls": dict.fromkeys(range(3_000), 1)})
    ((series, (one,)),) = stored(world).items()
    assert (len(series), len(one.columns)) == (200, MAX_PROFILED_COLUMNS)
