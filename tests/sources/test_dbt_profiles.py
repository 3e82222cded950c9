"""The profiles that come free with dbt's artifacts."""

from datetime import timedelta

import pytest

from qss.documents import operations as op
from tests.artifacts import Project, model, run_results
from tests.batches import anomalies
from tests.free_profiles import numbers, stored
from tests.world import codes, hours


def wrote(rows, **more):
    return {"adapter_response": {"rows_affected": rows, **more}}


def selecting(columns, kind="table"):
    return model("t", kind, "raw") | {"compiled_code": f"select {columns} from db.main.raw"}


def test_a_table_that_lands_by_six_on_weekdays_is_late_at_eight_on_a_tuesday_and_not_on_a_sunday(world):
    dbt, monday = Project(world, model("t", "table", "raw")), world.now.replace(hour=0, minute=0)
    assert monday.weekday() == 0

    def at(day, hour):
        world.now = monday + timedelta(days=day, hours=hour)
        return [one.message for one in world.call(op.ANOMALIES).items]

    for day in (day for day in range(19) if day % 7 < 5):
        assert at(day, 5.5 + day % 3 / 5) == []
        dbt("run", "t:success", after="0s")
    assert at(20, 8) == at(21, 5.9) == []
    dbt("run", "t:success", after="0s")
    assert at(22, 7) == []
    assert "anomaly" not in codes(world.gate("t").warnings)

    (message,) = at(22, 8)
    assert "due Tue 27 Jan by 05:55 UTC, as on other weekdays" in message
    assert "anomaly" in codes(world.gate("t").warnings)
    assert not world.holds("t")
    dbt("run", "t:success")
    assert (anomalies(world), anomalies(world, past=True)) == ([], [("db.main.t", "lateness", None)])


def test_a_build_gives_its_arrival_duration_rows_and_the_columns_of_its_query(world):
    dbt = Project(world, selecting("id, amount"))
    dbt("run", "t:success", row=wrote(12))
    (one,) = stored(world)["builds"]
    assert (one.is_arrival, one.table, one.schema) == (True, {"rows": 12, "duration": 1}, {"id": "", "amount": ""})
    assert world.ingest(dbt.results).profiles == 0


def test_columns_that_are_not_all_known_are_no_schema(world):
    Project(world, selecting("id, *") | {"columns": {"id": {"name": "id"}}})("run", "t:success")
    assert stored(world)["builds"][0].schema is None


def test_results_that_are_read_again_after_a_newer_manifest_keep_their_schema(world):
    first = Project(world, selecting("id, amount"))
    first("run", "t:success")
    Project(world, selecting("id"))("run", "t:success")
    assert world.ingest(first.results).profiles == 0
    assert anomalies(world) == [("db.main.t", "schema", "amount")]


def test_increments_are_kept_apart_from_full_refreshes_but_both_are_arrivals(world):
    dbt = Project(world, model("t", "incremental", "raw"))
    dbt("run", "t:success", row=wrote(900), full_refresh=True)
    dbt("run", "t:success", row=wrote(9))
    assert numbers(world, "rows") == {"builds": [900, None], "increments": [9]}
    assert [one.is_arrival for one in stored(world)["builds"]] == [True, True]


def test_each_target_has_its_own_series(world):
    dbt = Project(world, model("t", "table", "raw"))
    dbt("run", "t:success", row=wrote(900))
    dbt("run", "t:success", row=wrote(9), target="ci")
    assert numbers(world, "rows") == {"builds": [900], "builds on the target ci": [9]}


def test_a_view_has_only_a_schema(world):
    Project(world, selecting("id", "view"))("run", "t:success", row=wrote(-1))
    (one,) = stored(world)["builds"]
    assert (one.is_arrival, one.table, one.schema) == (False, {}, {"id": ""})


def test_only_a_whole_and_good_build_is_a_batch(world):
    dbt = Project(world, model("t", "incremental", "raw"))
    dbt("run", "t:error")
    dbt("run", "t:skipped")
    dbt("run", "t:success", row={"status": "partial success"})
    dbt("run", "t:success", empty=True)
    dbt("run", "t:success", sample="3 days")
    dbt("compile", "t:success")
    assert stored(world) == {}


def test_a_count_that_is_none_is_ignored_and_the_build_is_kept(world):
    dbt = Project(world, model("t", "table", "raw"))
    rows = [*map(wrote, (-1, "many", True, 10**400, 1e300, [1])), wrote(1, code="SUCCESS"), {"adapter_response": "OK"}]
    for row in rows:
        assert not dbt("run", "t:success", row=row).errors
    assert [one.table for one in stored(world)["builds"]] == [{"duration": 1}] * len(rows)


@pytest.mark.parametrize(("loads", "batches"), [([-30, -30, -6], 2), ([-30, 5], 1)])
def test_a_sources_newest_row_is_an_arrival_unless_it_is_old_news_or_in_the_future(world, loads, batches):
    Project(world, model("t", "table", "raw"))("parse")
    for at, load in enumerate(loads):
        world.ingest(run_results({"source.p.raw": "pass"}, at - 3, "sources", max_loaded_at=hours(load).isoformat()))
    assert [(one.time, one.is_arrival) for one in stored(world)["loads"]] == [(hours(-30), True), (hours(-6), True)][
        :batches
    ]
