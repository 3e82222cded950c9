"""The profiles that come free with OpenLineage events."""

from itertools import permutations

import pytest

from qss.model.limits import MAX_PROFILED_COLUMNS
from tests.batches import anomalies
from tests.events import changed, dataset, edges, event, measured, schema
from tests.free_profiles import numbers, stored
from tests.world import hours

SPARK = {"producer": "https://github.com/OpenLineage/OpenLineage/tree/1.53.0/integration/spark"}
DBT = {"producer": "https://github.com/OpenLineage/OpenLineage/tree/1.54.0/integration/dbt"}


def counted(output, rows):
    return dataset(output) | {"outputFacets": {"outputStatistics": {"rowCount": rows}}}


def test_a_runs_events_give_the_same_profiles_in_any_order_and_any_number_of_times(world):
    def events(name):
        said = {"run": name, "job": name}
        return [
            event(["a"], [dataset(name, schema=schema("before"))], "START", -3, **said),
            event(["a"], [counted(name, 40)], "RUNNING", -2.5, **said),
            event(["a"], [counted(name, 70)], "RUNNING", -2.2, **said),
            event(["a"], [dataset(name, schema=schema("id"))], "COMPLETE", -2, **said),
        ]

    for number, order in enumerate(list(permutations(range(4)))[::3]):
        name = f"t{number}"
        for index in order:
            world.ingest(events(name)[index])
        assert world.ingest(events(name)).profiles == 0
        found = stored(world, name)
        assert [(one.time, one.is_arrival, one.schema) for one in found["builds"]] == [(hours(-2), True, {"id": ""})]
        assert [one.table for one in found[f"rows written by etl/{name}"]] == [{"rows": 70, "duration": 3600}]


def test_a_completion_that_is_reported_again_is_the_same_batch(world):
    for at in (-2, -1.999):
        world.ingest(event(["a"], ["t"], at=at, run="r"))
    assert [one.time for one in stored(world)["builds"]] == [hours(-2)]


def test_a_run_that_failed_is_still_going_or_streams_is_no_batch(world):
    stream = event(["a"], [counted("t", 5)], job="stream")
    stream["job"]["facets"] = {"jobType": {"processingType": "STREAMING"}}
    failed = [event(["a"], [counted("t", 0)], kind, at, run="r") for kind, at in (("FAIL", -2), ("COMPLETE", -1.999))]
    world.ingest(
        [stream, *failed, event(["a"], [counted("t", 5)], "RUNNING"), event([], [changed("t", "DROP")], at=-1)]
    )
    assert stored(world) == {}


def test_a_retry_does_not_take_the_count_of_the_try_that_failed(world):
    world.ingest([event(["a"], [counted("t", 3)], "RUNNING", -5, run="r"), event(["a"], ["t"], "FAIL", -4, run="r")])
    world.ingest([event(["a"], ["t"], "START", -2, run="r"), event(["a"], ["t"], "COMPLETE", -1, run="r")])
    assert (numbers(world, "rows"), numbers(world, "duration")) == ({}, {"builds": [3600]})


def test_overwrites_appends_and_kinds_of_partitions_are_kept_apart(world):
    lake = "s3://lake/t"
    outputs = [
        counted(changed(lake, "OVERWRITE"), 900),
        counted(lake, 9),
        counted(f"{lake}/country=de/dt=2026-01-03", 80),
        counted(f"{lake}/country=de/dt=2026-01-04", 82),
        counted(f"{lake}/country=lu/dt=2026-01-04", 1),
    ]
    for output in outputs[2:]:
        output |= {"namespace": "s3://lake", "name": f"{output['namespace'][10:]}/{output['name']}"}
    world.ingest([event(["a"], [output], at=at - 9) | SPARK for at, output in enumerate(outputs)])
    assert numbers(world, "rows") == {
        "rows written": [900],
        "rows added by etl/load": [9],
        "rows added by etl/load for country=de": [80, 82],
        "rows added by etl/load for country=lu": [1],
    }


def test_a_small_jobs_rows_are_not_compared_with_a_large_ones_and_do_not_end_its_anomaly(world):
    def night(day, rows):
        large = event(["a"], [counted("t", rows)], at=-24 * day - 1, job=f"web_2025-12-{31 - day:02}")
        return [large, event(["a"], [counted("t", 100)], at=-24 * day - 0.9, job="shops")]

    world.ingest([one for day in range(28, 0, -1) for one in night(day, 10_000 + day)])
    assert anomalies(world) == []
    world.ingest(night(0, 100))
    assert anomalies(world) == [("postgres://db/t", "rows", None)]


def test_a_schedulers_report_of_the_same_write_does_not_end_its_anomaly(world):
    world.ingest([event(["a"], [counted("t", 10_000 + day)], at=-24 * day - 1) for day in range(28, 0, -1)])
    world.ingest([event(["a"], [counted("t", 4_000)], at=-1), event(["a"], ["t"], at=-0.99, job="task")])
    assert anomalies(world) == [("postgres://db/t", "rows", None)]


def test_sparks_zero_for_a_create_table_as_is_no_count(world):
    world.ingest(event(["a"], [counted("t", 0)], job="app.execute_create_hive_table_as_select_command.t") | SPARK)
    world.ingest(event(["a"], [counted("u", 0)]) | SPARK)
    assert (numbers(world, "rows", "/t"), numbers(world, "rows", "/u")) == ({}, {"rows added by etl/load": [0]})


def test_only_an_outputs_schema_counts_and_none_from_dbt(world):
    world.ingest(event([dataset("a", schema=schema("id"))], [dataset("t", schema=schema("id"))]) | DBT)
    assert [(one.dataset, one.schema) for one in stored(world)["builds"]] == [("postgres://db/t", None)]


def test_dbts_full_refresh_of_an_incremental_model_is_kept_apart(world):
    log = dataset("t", dbt_model={"config": {"materialized": "incremental"}})
    world.ingest(event(["a"], [counted(log, 900)], at=-2, dbt_run={"full_refresh": True}) | DBT)
    world.ingest(event(["a"], [counted(log, 9)], at=-1, dbt_run={"full_refresh": False}) | DBT)
    assert numbers(world, "rows") == {"full refreshes": [900], "rows written by etl/load": [9]}


@pytest.mark.parametrize(
    "facets",
    [
        {"outputStatistics": {"rowCount": -1}, "schema": {"fields": [{"name": "id"}, {"name": 7}]}},
        {"outputStatistics": {"rowCount": 2**64}, "schema": {"fields": "id"}, "dbt_model": 7},
        {"outputStatistics": "many", "schema": schema(*map(str, range(MAX_PROFILED_COLUMNS + 1)))},
        {"dataQualityMetrics": {"rowCount": "9"}, "schema": schema("id") | {"_deleted": True}},
    ],
)
def test_a_malformed_facet_is_ignored_and_loses_nothing_else(world, facets):
    assert not world.ingest(event(["a"], [dataset("t", **facets)], dbt_run=[])).errors
    assert [(one.table, one.schema) for some in stored(world).values() for one in some] == [({}, None)]
    assert edges(world) == {"a > t"}


def test_data_quality_metrics_give_rows_and_shares_and_no_value(world):
    columns = {
        "id": {"nullCount": 0, "distinctCount": 103, "min": 17, "max": 4711, "quantiles": {"0.5": 42}},
        "note": {"nullCount": 20, "distinctCount": 8},
        "odd": {"nullCount": 101},
        "odder": [],
    }
    world.ingest([event([measured("t", 100, **columns)], kind=kind, job="gx") for kind in ("START", "COMPLETE")])
    (one,) = stored(world)["metrics of gx"]
    assert one.table == {"rows": 100}
    assert one.columns == {
        "id": {"null_share": 0, "distinct_share": 1},
        "note": {"null_share": 0.2, "distinct_share": 0.1},
    }


def test_the_metrics_of_filtered_rows_are_no_batch(world):
    some = measured("t", 100)
    some["inputFacets"]["subset"] = {"inputCondition": {"type": "compare"}}
    world.ingest(event([some]))
    assert stored(world) == {}
