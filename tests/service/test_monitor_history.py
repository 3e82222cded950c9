"""A measure through its batches, with the bands that they were judged by."""

from datetime import timedelta

import pytest
from sqlalchemy import update

from qss.documents import operations as op
from qss.model.errors import NotFound
from qss.store import thinning
from qss.store.tables import monitors
from tests.batches import batch, profile, teach, usual_rows


def history(world, **query):
    return world.call(op.MONITOR, id="a.t", **query)


def test_a_batch_has_no_band_until_its_monitor_has_learned(world):
    teach(world, "a.t")
    batches = history(world).batches
    assert [(one.state, one.low, one.high) for one in batches[:7]] == [("learning", None, None)] * 7
    assert all(one.state == "normal" and one.low < one.value < one.high for one in batches[7:])


def test_a_normal_value_has_the_band_that_a_bad_one_in_its_place_would_have_missed(world):
    for name, rows in (("a.t", 10_100), ("a.twin", 100)):
        teach(world, name)
        world.call(op.PROFILE, dataset=name, batches=[batch(rows=rows)])
    (anomaly,) = world.call(op.ANOMALIES).items
    newest = history(world).batches[-1]
    assert (newest.state, newest.low, newest.high) == ("normal", anomaly.low, anomaly.high)


def test_a_band_does_not_depend_on_later_batches_or_on_how_many_are_shown(world):
    days = [batch(world.now - timedelta(days=day), usual_rows(day) + 30 * day) for day in range(120, 0, -1)]
    world.call(op.PROFILE, dataset="a.t", batches=days[:-1])
    then = history(world, limit=200).batches[-3:]
    world.call(op.PROFILE, dataset="a.t", batches=days[-1:])
    assert history(world, limit=4).batches[:3] == then


@pytest.mark.parametrize(
    "hours_ago",
    [range(560, 0, -1), range(24 * 140, 0, -24), [*range(4_000, 3_800, -1), *range(10, 0, -1)]],
    ids=["hourly", "daily", "after a gap"],
)
def test_the_bands_are_the_same_from_a_monitors_stored_history_and_from_its_batches(world, hours_ago):
    def sent(number, ago):
        gains_a_column, is_faulty = number > len(hours_ago) - 20, number % 37 == 36
        shares = {"y": 0.1 + number * 7_919 % 13 / 100} | ({"z": 0.2} if gains_a_column else {})
        return batch(world.now - timedelta(hours=ago), 100 if is_faulty else usual_rows(number) + 30 * number, **shares)

    def charts():
        return [history(world, limit=limit, column=column).batches for limit in (5, 110) for column in (None, "y", "z")]

    world.call(op.PROFILE, dataset="a.t", batches=[sent(*one) for one in enumerate(hours_ago)])
    from_stored = charts()
    with world.service.store.write() as db:
        db.execute(update(monitors).values(history=b"another format"))
    assert charts() == from_stored
    assert all(chart[-1].low is not None for chart in from_stored)


def test_the_oldest_batches_keep_their_bands_when_those_before_them_are_thinned(world):
    months = [batch(world.now - timedelta(days=30 * ago), usual_rows(ago)) for ago in range(40, 0, -1)]
    world.call(op.PROFILE, dataset="a.t", batches=months)
    before = history(world, limit=60).batches
    world.wait("40d")
    with world.service.store.write() as db:
        thinning.remove_profiles(db, ["a.t"], world.now - timedelta(days=31), world.now)
    after = history(world, limit=60).batches
    assert (len(after) < 20, after) == (True, before[-len(after) :])


def test_a_column_that_the_monitor_has_forgotten_keeps_its_bands(world):
    def sent(ago):
        columns = {f"{'new' if ago <= 2 else 'old'}_{number}": 0.1 for number in range(600)}
        one = batch(world.now - timedelta(days=ago), **columns)
        return one | {"columns": [c | {"metrics": c["metrics"] | {"zero_share": 0}} for c in one["columns"]]}

    world.call(op.PROFILE, dataset="a.t", batches=[*map(sent, range(12, 0, -1))])
    assert [one.state for one in history(world, column="old_599", limit=4).batches] == ["normal"] * 2


def test_it_opens_on_the_anomaly_and_follows_what_becomes_of_it(world):
    def newest(count):
        return [one.state for one in history(world, column="Y").batches[-count:]]

    teach(world, "a.t")
    profile(world, "a.t", y=0.5)
    shown = history(world)
    assert (shown.metric, shown.column, shown.columns, newest(1)) == ("null_share", "y", ["x", "y"], ["open"])
    profile(world, "a.t", y=0.9)
    world.call(op.ACCEPT, id="a.t", reason="a new form", seen=history(world).evidence)
    assert newest(2) == ["past", "accepted"]


def test_what_the_policy_ignores_is_not_called_normal(world):
    teach(world, "a.t")
    profile(world, "a.t", rows=100)
    world.policy("defaults: {monitors: [{metric: rows, enabled: false}]}")
    assert (history(world).enabled, history(world).batches[-1].state) == (False, "ignored")
    world.policy("domains: {a: {scoring: false}}")
    with pytest.raises(NotFound, match="opted out"):
        history(world)


def test_what_is_not_measured_is_refused(world):
    world.result("a.t", "p")
    with pytest.raises(NotFound, match="has no monitor"):
        history(world)
    profile(world, "a.t")
    with pytest.raises(NotFound, match="it has: whole table"):
        history(world, series="by day")
    with pytest.raises(NotFound, match="no level of x"):
        history(world, metric="level", column="x")
