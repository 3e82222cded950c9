"""Rows that are unusual only beside those of the table's input."""

from datetime import timedelta

import pytest

from qss.documents import operations as op
from tests.batches import anomalies, batch, profile
from tests.events import DB, job


def input_rows(day):
    return 8_000 + day * 7_919 % 4_000


def nights(world, rows_for, days=range(10)):
    for day in days:
        world.wait("1d")
        profile(world, "a.raw", rows=input_rows(day))
        profile(world, "b.stg", rows=rows_for(input_rows(day)))


@pytest.fixture
def pair(world):
    world.edges("a.raw > b.stg")
    return world


@pytest.mark.parametrize("rows_for", [lambda rows: rows // 2, lambda _: 400], ids=["a filter", "an aggregate"])
def test_a_lost_fifth_is_an_anomaly_though_the_days_vary_more(pair, rows_for):
    nights(pair, rows_for)
    assert anomalies(pair, past=True) == []
    nights(pair, lambda rows: rows_for(rows) * 4 // 5, [10])
    (found,) = pair.call(op.ANOMALIES).items
    assert (found.dataset, found.metric) == ("b.stg", "rows")
    assert "batches with such an input" in found.message


def test_without_lineage_the_same_loss_is_not_seen(world):
    nights(world, lambda rows: rows)
    nights(world, lambda rows: rows * 4 // 5, [10])
    assert anomalies(world) == []


def test_an_input_that_was_not_profiled_this_time_is_not_compared(pair):
    nights(pair, lambda rows: rows)
    pair.wait("1d")
    profile(pair, "b.stg", rows=input_rows(9) * 4 // 5)
    assert anomalies(pair) == []


def test_a_table_that_removes_its_inputs_duplicates_has_no_anomaly(pair):
    nights(pair, lambda rows: rows)
    pair.wait("1d")
    profile(pair, "a.raw", rows=30_000)
    profile(pair, "b.stg", rows=10_000)
    assert anomalies(pair) == [("a.raw", "rows", None)]


def test_an_accepted_or_lasting_ratio_is_normal(pair):
    nights(pair, lambda rows: rows)
    nights(pair, lambda rows: rows * 4 // 5, [10])
    pair.call(op.ACCEPT, id="b.stg", reason="test orders are left out now")
    nights(pair, lambda rows: rows * 4 // 5, [11])
    assert anomalies(pair) == []


def test_a_day_is_compared_with_the_same_day_of_the_input_and_sending_it_again_changes_nothing(pair):
    def send(dataset, by, rows):
        days = [batch(pair.now - timedelta(days=12 - day), rows(day)) for day in range(12)]
        return pair.call(op.PROFILE, dataset=dataset, by=by, batches=days)

    def kept(day):
        return input_rows(day) * (4 if day == 11 else 5) // 5

    send("a.raw", "created", input_rows)
    assert send("b.stg", "order_date", kept).state == "anomalous"
    assert send("b.stg", "order_date", kept).batches == 0


def backfill(world, count, step, share_at):
    """The input varies from batch to batch, and the table keeps a share of it that depends on the time."""
    times = [world.now - step * (count - number) for number in range(count)]
    inputs = [input_rows(number) for number in range(count)]
    kept = [int(rows * share_at(time)) for time, rows in zip(times, inputs, strict=True)]
    for dataset, rows in (("a.raw", inputs), ("b.stg", kept)):
        world.call(op.PROFILE, dataset=dataset, batches=list(map(batch, times, rows)))
    return [one.time for one in world.call(op.ANOMALIES, past=True).items]


def test_a_share_that_differs_every_month_start_is_unusual_only_the_first_time(pair):
    times = backfill(pair, 80, timedelta(days=1), lambda time: 0.8 if time.day == 1 else 1)
    assert [(time.month, time.day) for time in times] == [(11, 1)]


def test_hourly_batches_are_not_unusual_at_weekends(pair):
    assert backfill(pair, 14 * 24, timedelta(hours=1), lambda time: 0.8 if time.weekday() > 4 else 1) == []


def test_a_table_that_was_not_rebuilt_is_not_compared_with_its_inputs_new_rows(world):
    for day in range(11):
        world.wait("1d")
        for name, source in [("a.raw", "z.landing"), ("b.stg", "a.raw")][: 1 if day == 10 else 2]:
            world.wait("1m")
            world.ingest(job(name, f"{source}:x>x", run=f"{name} {day}") | {"eventTime": world.now.isoformat()})
        profile(world, f"{DB}/a.raw", rows=11_500 if day == 10 else input_rows(day))
        profile(world, f"{DB}/b.stg", rows=8_500 if day == 10 else input_rows(day))
    assert anomalies(world) == []


def test_a_table_that_is_profiled_before_its_input_is_not_compared_with_yesterdays(pair):
    for rows in [10_000] * 10 + [12_000]:
        pair.wait("1d")
        profile(pair, "b.stg", rows=rows)
        profile(pair, "a.raw", rows=rows)
    assert not any("such an input" in one.message for one in pair.call(op.ANOMALIES, past=True).items)
