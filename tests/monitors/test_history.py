from random import Random

import pytest

from qss.model.profiles import Band, Measure, Outlier
from qss.monitors.history import LOOKBACK, History
from qss.monitors.judging import judge
from tests.monitors.series import DAY, HOUR, MONDAY, batch, series

ODD_ROWS = [Outlier("rows", None, 0, {"medium": Band(1, 2)}, "")]


def history_of(profiles):
    history = History()
    for profile in profiles:
        history.add(profile, ODD_ROWS if profile.table.get("rows") == 0 else [])
    return history


@pytest.mark.parametrize("step", [HOUR, DAY, 30 * DAY])
def test_only_the_newest_batches_matter(step):
    random = Random(0)

    def made(at):
        columns = {"old": {"level": 1}} if at < 20 else {"new": {"level": random.uniform(5, 6)}}
        schema = {"typed_long_ago": "text" if at < 20 else "", "new": "int"} if at % 3 else None
        return batch(MONDAY + at * step, 0 if at % 8 == 0 else random.uniform(900, 1100), schema, **columns)

    profiles = [made(at) for at in range(LOOKBACK + 30)]
    last = batch(profiles[-1].time + step, 5, {"typed_long_ago": "int"}, old={"level": 99}, new={"level": 99})
    whole = judge(history_of(profiles), last)
    assert whole == judge(history_of(profiles[-LOOKBACK:]), last)
    assert {outlier.measure for outlier in whole.outliers} == {("schema", "new"), ("rows", None), ("level", "new")}


def test_a_history_is_the_same_after_packing_and_after_judging():
    history = history_of(batch(MONDAY + at * DAY, 1000, {"größe": "int"}, größe={"level": 5}) for at in range(9))
    history.add(batch(MONDAY + 9 * DAY, 3000), ODD_ROWS, accepted=[Measure("rows")])
    packed, last = history.packed(), batch(MONDAY + 10 * DAY, 3000, {"größe": "text"}, größe={"level": 500})
    judgement = judge(History.unpacked(packed), last)
    assert [outlier.metric for outlier in judgement.outliers] == ["schema", "level"]
    assert judge(history, last) == judgement
    assert history.packed() == packed


def test_a_history_forgets_the_oldest_columns_when_their_names_keep_changing():
    def made(at):
        return batch(MONDAY + at * DAY, 10, stays={"level": 1}, **{f"{at}_{i}": {"level": 1} for i in range(500)})

    history = history_of([*map(made, range(10)), batch(MONDAY + 10 * DAY, 0)])
    assert len(history.measures) == len(history.values) == 1502
    assert {Measure("rows"), Measure("level", "stays"), Measure("level", "9_0")} <= history.measures.keys()


def test_years_of_row_counts_take_under_a_kilobyte():
    random = Random(0)
    assert len(history_of(series(700, lambda *_: random.uniform(9000, 11000))).packed()) < 1000


@pytest.mark.parametrize("content", [b"", b"\xff" + History().packed()[1:], History().packed()[:-3]])
def test_another_format_or_damage_is_a_value_error(content):
    with pytest.raises(ValueError, match="this history is"):
        History.unpacked(content)
