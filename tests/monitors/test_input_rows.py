"""Rows that are unusual only beside those of the table's input."""

from datetime import timedelta

import pytest

from qss.documents import operations as op
from tests.batches import anomalies, batch, profile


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
