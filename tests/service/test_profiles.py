"""Storing profiles: whatever the order in which they come, each batch is judged by those before it."""

import random
from collections import Counter
from datetime import timedelta

import pytest
from pydantic import ValidationError
from sqlalchemy import select, update

from qss.documents import operations as op
from qss.model.errors import InvalidInput
from qss.store import tables
from tests.batches import LEARNED_IN, anomalies, batch, profile, teach, usual_rows
from tests.world import START, codes

DAYS = [START - timedelta(days=day) for day in range(60, 0, -1)]
FAULTS = {30: {"rows": 3_000}, 41: {"x": 0.5}, 59: {"rows": 21_000}}
BATCHES = [batch(time, **{"rows": usual_rows(day)} | FAULTS.get(day, {})) for day, time in enumerate(DAYS)]


def found(world, dataset):
    return [one.model_dump(exclude={"dataset"}) for one in world.call(op.ANOMALIES, dataset=dataset, past=True).items]


def test_a_backfill_and_any_order_give_what_daily_runs_would_have(world):
    def send(dataset, *requests):
        for batches in requests:
            world.call(op.PROFILE, dataset=dataset, by="day", batches=batches)

    shuffled = random.Random(0).sample(BATCHES, len(BATCHES))
    send("a.daily", *([one] for one in BATCHES))
    send("a.backfill", BATCHES)
    send("a.shuffled", *(shuffled[start : start + 10] for start in range(0, 60, 10)))
    assert [(one["time"], one["state"]) for one in found(world, "a.daily")] == [
        (DAYS[59], "open"),
        (DAYS[41], "past"),
        (DAYS[30], "past"),
    ]
    assert found(world, "a.daily") == found(world, "a.backfill") == found(world, "a.shuffled")


def test_a_day_that_is_mended_and_profiled_again_loses_its_anomaly(world):
    world.call(op.PROFILE, dataset="a.t", by="day", batches=BATCHES)
    report = world.call(op.PROFILE, dataset="a.t", by="Day", batches=[*BATCHES[:-1], batch(DAYS[-1])])
    assert (report.batches, report.unchanged, report.state, anomalies(world)) == (1, 59, "normal", [])


@pytest.mark.parametrize(("fault", "metric"), [({"x": 0.5}, "null_share"), ({"columns": 1}, "schema")])
def test_a_fault_in_every_day_does_not_replace_the_history_that_shows_it(world, fault, metric):
    sound = [batch(time, usual_rows(day)) for day, time in enumerate(DAYS)]
    faulty = [batch(one["time"], one["rows"], x=fault.get("x", 0)) for one in sound]
    faulty = [one | {"columns": one["columns"][: fault.get("columns")]} for one in faulty]
    world.call(op.PROFILE, dataset="a.t", by="day", batches=sound[:-1])
    for _ in range(2):
        report = world.call(op.PROFILE, dataset="a.t", by="day", batches=faulty)
        assert [(one.metric, one.state) for one in report.anomalies] == [(metric, "open")]
    report = world.call(op.PROFILE, dataset="a.t", by="day", batches=sound)
    assert (report.state, report.anomalies) == ("normal", [])


def test_with_too_little_history_a_monitor_says_that_it_is_learning(world):
    assert profile(world, "a.t").state == "learning"
    shown = world.show("a.t")
    assert (shown.status, [(one.series, one.state) for one in shown.monitors]) == (
        "unverified",
        [("whole table", "learning")],
    )


def test_a_normal_day_ends_the_anomaly_of_the_day_before_and_a_warning_stays(world):
    teach(world, "a.t", by="day")
    profile(world, "a.t", by="day", rows=3_000)
    assert "earlier_anomaly" not in world.show("a.t").warnings
    world.wait("1d")
    profile(world, "a.t", by="day")
    assert (anomalies(world), "earlier_anomaly" in world.show("a.t").warnings) == ([], True)
    assert "earlier_anomaly" in codes(world.gate("a.t").warnings)


def test_lineage_that_comes_later_adopts_the_profiles(world):
    teach(world, "orders")
    profile(world, "orders", rows=3_000)
    world.edges("sales.orders > risk.exposure")
    assert (anomalies(world), world.show("risk.exposure").suspect) == ([("sales.orders", "rows", None)], True)


def test_what_another_release_has_learned_is_learned_again_from_the_profiles(world):
    teach(world, "a.t")
    with world.service.store.write() as db:
        db.execute(update(tables.monitors).values(history=b"\xff of another format"))
    assert profile(world, "a.t", rows=3_000).state == "anomalous"


@pytest.mark.parametrize(
    ("batches", "message"),
    [
        ([batch(START + timedelta(hours=1))], "lies in the future"),
        ([batch(), batch()], "the same time"),
        ([batch(x=15)], "null_share is a share"),
        ([{"rows": 1, "columns": [{"name": "x"}, {"name": "x"}]}], "two columns called 'x'"),
    ],
)
def test_a_profile_that_cannot_be_right_is_refused_and_nothing_is_stored(world, batches, message):
    with pytest.raises(InvalidInput, match=message):
        world.call(op.PROFILE, dataset="a.t", batches=batches)
    assert world.listed() == {}


def test_too_much_to_judge_in_one_request_is_refused(world):
    wide = [{"name": f"c{number}", "metrics": {"level": 1}} for number in range(2_000)]
    with pytest.raises(ValidationError, match="send fewer at a time"):
        world.call(op.PROFILE, dataset="a.t", batches=[{"rows": 1, "columns": wide}] * 10_000)
    with pytest.raises(ValidationError, match="2,000 different columns"):
        world.call(op.PROFILE, dataset="a.t", batches=[{"rows": 1, "columns": wide}, batch()])


@pytest.mark.parametrize(("setting", "left"), [("thin_after", 2), ("retention", 1)])
def test_old_profiles_go_and_the_monitor_keeps_what_it_has_learned(world, setting, left):
    setattr(world.service, setting, timedelta(days=31))
    teach(world, "a.t")
    teach(world, "a.days", by="day")
    profile(world, "a.t", rows=3_000)
    world.wait("401d")
    profile(world, "a.t")
    world.score()
    with world.service.store.read() as db:
        kept = Counter(db.scalars(select(tables.profiles.c.dataset)))
    assert kept == {"a.t": left, "a.days": LEARNED_IN}
    assert profile(world, "a.t", x=0.5).state == "anomalous"


def test_a_table_that_gets_no_new_day_is_late_though_it_is_still_profiled(world):
    days = []
    for _ in range(21):
        world.wait("1d")
        days.append(batch(world.now - timedelta(hours=30)))
        assert world.call(op.PROFILE, dataset="a.t", by="day", batches=days).batches == 1
    world.wait("27h")
    report = world.call(op.PROFILE, dataset="a.t", by="day", batches=days)
    assert (report.state, [one.metric for one in report.anomalies]) == ("anomalous", ["lateness"])


def send_schema(world, after, **types):
    world.wait(after)
    columns = [{"name": name, "type": kind} for name, kind in types.items()]
    world.call(op.PROFILE, dataset="a.t", batches=[{"rows": 10, "columns": columns}])
    return [column for _, _, column in anomalies(world)]


def test_a_change_of_schema_stands_until_it_is_undone_or_the_next_nights_batch(world):
    assert send_schema(world, "1d", x="number", y="text", z="text") == []
    assert send_schema(world, "1d", x="text") == ["x", "y", "z"]
    assert send_schema(world, "1m", x="text") == ["x", "y", "z"]
    assert send_schema(world, "19h", x="number", y="text") == ["z"]
    assert send_schema(world, "2h", x="number", y="text") == []


def test_the_days_of_a_partition_folder_are_one_series_and_each_country_its_own(world):
    for partition in ("country=de/dt=2026-01-03", "country=de/dt=2026-01-04", "country=us/dt=2026-01-04"):
        profile(world, f"s3://lake/sales/{partition}")
    series = [one.series for one in world.show("s3://lake/sales").monitors]
    assert series == ["whole table for country=de", "whole table for country=us"]


def test_a_table_that_has_lost_its_newest_days_is_told_whose_state_it_gets(world):
    assert world.call(op.PROFILE, dataset="a.t", by="day", batches=BATCHES[:50]).notices == []
    (notice,) = world.call(op.PROFILE, dataset="a.t", by="day", batches=BATCHES[:45]).notices
    assert f"a newer batch, of {DAYS[49]:%Y-%m-%d}" in notice


def test_batches_sent_again_to_a_retired_series_say_that_nothing_counts(world):
    teach(world, "sales.orders")
    again = {"dataset": "sales.orders", "batches": [batch(world.now, rows=4_000)]}
    assert world.call(op.PROFILE, **again).state == "anomalous"
    world.retire("sales.orders", suite="(monitors)", reason="moved")
    assert "was retired" in " ".join(world.call(op.PROFILE, **again).notices)
    assert profile(world, "sales.orders", rows=4_000).notices == []
