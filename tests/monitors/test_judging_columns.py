import math
from random import Random

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from qss.model.profiles import Measure
from qss.monitors.wording import describe
from tests.monitors.series import DAY, HOUR, MONDAY, alarms, at_medium, batch, column, judged

USUAL = {"null_share": 0.01, "distinct_share": 0.3, "zero_share": 0, "level": 40, "spread": 1, "length": 12}


@pytest.mark.parametrize(
    ("metric", "slight", "gross"),
    [("null_share", 0.04, 0.15), ("zero_share", 0.02, 0.3), ("level", 48, 4000), ("length", 13, 6), ("spread", 1.3, 3)],
)
def test_a_change_must_be_large_enough_to_matter(metric, slight, gross):
    judgements = judged(column(31, lambda at, _: USUAL | {metric: {20: slight, 30: gross}.get(at, USUAL[metric])}))
    assert [at_medium(judgements[at]) for at in (20, 30)] == [[], [Measure(metric, "amount")]]


def test_one_null_in_ten_rows_is_chance_and_the_same_share_of_many_is_not():
    def nulls(at, _):
        return {"null_share": {20: 0.1, 30: 1}.get(at, 0)}

    assert alarms(column(31, nulls, rows=10)) == [30]
    assert alarms(column(31, nulls, rows=10_000_000)) == [20, 30]


def test_the_noise_of_small_weekends_hides_nothing_on_a_weekday():
    random = np.random.default_rng(0)
    sizes = [10 if at % 7 > 4 else 10_000 for at in range(44)]
    shares = [random.binomial(size, 0.1) / size for size in sizes[:-1]] + [0.25]
    assert alarms(batch(MONDAY + at * DAY, sizes[at], a={"null_share": shares[at]}) for at in range(44)) == [43]


def keyed(at, rows, keys=None, repeats=1):
    shares = {"id": (keys or rows) / rows, "country": 20 / rows}
    profile = batch(
        MONDAY + at * DAY, rows * repeats, **{c: {"distinct_share": s / repeats} for c, s in shares.items()}
    )
    profile.table["duplicate_share"] = 1 - 1 / repeats
    return profile


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        (keyed(20, 100), [Measure("rows")]),
        (batch(MONDAY + 20 * DAY, 0, id={}, country={}), [Measure("rows")]),
        (keyed(20, 1000, repeats=2), [Measure("rows"), Measure("duplicate_share")]),
        (keyed(20, 500, keys=50), [Measure("rows"), Measure("distinct_share", "id")]),
    ],
)
def test_a_batchs_size_is_one_fault_and_hides_no_other(last, expected):
    assert at_medium(judged([*(keyed(at, 1000) for at in range(20)), last])[-1]) == expected


def test_placeholders_are_named_before_the_letter_case_that_they_change():
    profiles = column(21, lambda at, _: dict.fromkeys(("upper_share", "placeholder_share"), 0.2 * (at == 20)))
    assert [measure.metric for measure in at_medium(judged(profiles)[-1])] == ["placeholder_share", "upper_share"]


def test_a_column_that_always_had_several_values_is_not_stuck_on_one():
    assert alarms(column(21, lambda at, _: {"distinct_share": (1 if at == 20 else 3 + at % 3) / 50}, rows=50)) == [20]


def test_a_batch_that_was_loaded_twice_is_found_among_many_natural_duplicates():
    profiles = [batch(MONDAY + at * DAY, 40) for at in range(31)]
    for at, profile in enumerate(profiles):
        profile.table["duplicate_share"] = 0.55 if at == 30 else [0.1, 0.3, 0, 0.2, 0.35][at % 5]
    assert alarms(profiles) == [30]


def test_a_bursty_share_may_burst_higher_but_a_single_burst_in_the_warm_up_excuses_none():
    def zeros(bursts):
        return column(41, lambda at, _: {"zero_share": bursts.get(at, 0)})

    assert alarms(zeros({2: 0.08, 5: 0.15, 40: 0.3})) == []
    assert alarms(zeros({5: 0.3, 40: 0.3})) == [40]


def test_columns_that_have_moved_together_may_do_so_again_but_not_alone_or_wholly():
    def flights(departed, arrived):
        random = Random(0)
        cancelled = [0.02 * random.lognormvariate(0, 0.7) for _ in range(50)]
        days = [*((share, share * 1.1) for share in cancelled), (departed, arrived)]
        return [
            batch(MONDAY + at * DAY, 1000, dep={"null_share": a}, arr={"null_share": b})
            for at, (a, b) in enumerate(days)
        ]

    assert at_medium(judged(flights(0.15, 0.165))[-1]) == []
    assert at_medium(judged(flights(0.15, 0.02))[-1]) == [Measure("null_share", "dep")]
    assert len(at_medium(judged(flights(1, 1))[-1])) == 2


def test_a_lasting_share_becomes_normal_without_widening_the_band_but_all_null_never_does():
    assert alarms(column(61, lambda at, _: {"null_share": 0 if at < 20 else 0.3 if at < 60 else 0.5})) == [
        *range(20, 25),
        60,
    ]
    assert alarms(column(140, lambda at, _: {"null_share": float(at >= 20)})) == list(range(20, 140))


def test_a_column_that_begins_to_be_filled_is_normal_after_two_batches():
    assert alarms(column(40, lambda at, _: {"null_share": 1 if at < 20 else 0.2})) == [20, 21]


def test_an_accepted_share_is_normal_and_excuses_no_other():
    shares = {20: 0.6, 21: 0.6, 25: 0.6, 30: 0.2}
    assert alarms(column(31, lambda at, _: {"null_share": shares.get(at, 0)}), accepted={20}) == [20, 30]


@pytest.mark.parametrize(
    "part", [lambda t: t.day, lambda t: t.month, lambda t: t.isocalendar().week, lambda t: t.isoweekday()]
)
def test_a_part_of_the_date_may_start_again_but_not_change_its_unit(part):
    profiles = column(375, lambda at, time: {"level": part(time) * (100 if at == 26 else 1), "spread": 0})
    assert alarms(profiles[:60]) == [26]
    assert alarms(profiles[345:]) == []


def test_a_constant_is_not_expected_to_follow_the_month_that_it_happens_to_equal():
    assert alarms(column(40, lambda at, _: {"level": 1 + at % 2 / 100, "spread": 0})) == []


def test_a_code_that_labels_the_whole_batch_may_change_but_not_its_unit():
    assert alarms(column(60, lambda at, _: {"level": 100 if at == 10 else 1 + at // 20 * 2, "spread": 0})) == [10]


def test_ids_may_jump_but_not_change_their_unit():
    def ids(at, _):
        return {
            "level": (1000 * at + 500) * (5 if at >= 30 else 1) * (100 if at == 50 else 1),
            "spread": 0.3 / (at + 1),
        }

    assert alarms(column(60, ids)) == [50]


def test_a_new_column_has_a_warm_up_of_its_own():
    profiles = [
        batch(
            MONDAY + at * DAY, 1000, old=USUAL, **({"new": {"level": 500 if at in (22, 30) else 5}} if at >= 20 else {})
        )
        for at in range(31)
    ]
    assert alarms(profiles) == [30]


def test_two_thousand_noisy_columns_raise_no_more_alarms_than_one():
    random = np.random.default_rng(0)

    def wide(at):
        shares = random.binomial(100, 0.03, 2000) / 100
        shares[7] = 0.6 if at == 10 else shares[7]
        return batch(
            MONDAY + at * DAY, 100, **{f"c{i}": {"null_share": share} for i, share in enumerate(shares.tolist())}
        )

    found = [measure for judgement in judged(map(wide, range(11))) for measure in at_medium(judgement)]
    assert found == [Measure("null_share", "c7")]


_amounts = st.sampled_from([0, 1e-300, 0.001, 0.5, 1, 2, 1e9, 1e300])
_metrics = st.fixed_dictionaries({}, optional=dict.fromkeys(USUAL, _amounts))
_batches = st.tuples(st.sampled_from([None, 0, 1, 1000, 2**62]), _metrics, st.integers(1, 8))


@pytest.mark.filterwarnings("error")
@settings(max_examples=25, phases=[Phase.generate], deadline=None, derandomize=True)
@given(st.lists(_batches, min_size=4, max_size=8), st.sampled_from([HOUR / 3600, HOUR, DAY, 400 * DAY]))
def test_whatever_is_sent_an_outlier_lies_outside_a_finite_band(runs, step):
    batches = [(rows, metrics) for rows, metrics, repeats in runs for _ in range(repeats)]
    profiles = [batch(MONDAY + at * step, rows, a=metrics, b=metrics) for at, (rows, metrics) in enumerate(batches)]
    for judgement in judged(profiles, accepted={12}):
        for outlier in judgement.outliers:
            for sensitivity, (low, high) in outlier.bands.items():
                assert 0 <= low <= high < math.inf
                assert not low <= outlier.value <= high
                assert describe(outlier, sensitivity).startswith(outlier.metric)
