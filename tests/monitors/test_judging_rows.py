from datetime import timedelta
from itertools import accumulate
from random import Random

import pytest

from qss.model.profiles import Profile
from qss.monitors.history import LOOKBACK
from tests.monitors.series import DAY, HOUR, MONDAY, alarms, batch, judged, series


@pytest.fixture
def noise():
    random = Random(0)
    return lambda size=0.04: random.lognormvariate(0, size)


def is_last_day(time):
    return (time + DAY).day == 1


def is_last_business_day(time):
    return time.weekday() < 5 and (time + DAY * (3 if time.weekday() == 4 else 1)).month != time.month


def is_first_business_day(time):
    return time.weekday() < 5 and (time - DAY * (3 if time.weekday() == 0 else 1)).month != time.month


def test_the_first_five_batches_are_learned_from_and_the_eighth_is_judged(noise):
    profiles = series(8, lambda at, _: (400 if at == 7 else 1000) * noise())
    assert [judgement.learning for judgement in judged(profiles)] == [True] * 7 + [False]
    assert alarms(profiles) == [7]


def test_a_gross_value_is_an_outlier_at_every_sensitivity_and_a_slight_one_only_at_high():
    judgements = judged(series(31, lambda at, _: {20: 100, 30: 730}.get(at, 1000)))
    bands = judgements[20].outliers[0].bands
    assert 100 < bands["low"].low < bands["medium"].low < bands["high"].low < 1000
    assert list(judgements[30].outliers[0].bands) == ["high"]


@pytest.mark.parametrize("weekend", [0, 4, 300])
def test_a_weekday_is_compared_with_its_like(noise, weekend):
    def rows(at, time):
        return {43: 500, 51: weekend, 55: 1000}.get(at, 1000 * noise() if time.weekday() < 5 else weekend * noise(0.1))

    assert alarms(series(70, rows)) == [43, 51, 55]
    assert judged(series(44, rows))[43].outliers[0].note == "Tuesdays"


@pytest.mark.parametrize(
    "is_busy", [is_last_day, is_last_business_day, is_first_business_day, lambda time: time.day == 1]
)
def test_a_busy_day_of_the_month_surprises_only_once(noise, is_busy):
    profiles = series(250, lambda _, time: (4000 if is_busy(time) else 1000) * noise())
    assert alarms(profiles) == [next(at for at in range(7, 250) if is_busy(profiles[at].time))]


def test_a_busy_day_in_the_middle_of_the_month_surprises_twice(noise):
    assert alarms(series(140, lambda _, time: (4000 if time.day == 15 else 1000) * noise())) == [9, 40]


def test_a_month_end_that_is_not_busy_is_unusual_once_it_has_always_been(noise):
    profiles = series(115, lambda at, time: (4000 if is_last_day(time) and at < 114 else 1000) * noise())
    assert profiles[-1].time.date().isoformat() == "2025-04-30"
    assert [outlier.note for outlier in judged(profiles)[-1].outliers] == ["month ends"]


def test_a_month_ends_volume_is_unusual_on_another_day(noise):
    assert alarms(series(101, lambda at, time: (4000 if is_last_day(time) or at == 100 else 1000) * noise())) == [
        25,
        100,
    ]


@pytest.mark.parametrize("growth", [0.97, 1.01, 1.05])
def test_a_trend_is_followed_through_the_weeks(noise, growth):
    def rows(at, time):
        return 1e5 * growth**at * (0.5 if at == 60 else 1) * (0.4 if time.weekday() > 4 else 1) * noise()

    assert alarms(series(80, rows)) == [60]


def test_a_lost_half_is_mostly_found_after_four_weeks_of_noisy_growth_with_slow_weekends(noise):
    def rows(at, time):
        return 5000 * 1.02**at * (0.3 if time.weekday() > 4 else 1) * (0.5 if at == 29 else noise(0.15))

    assert sum(alarms(series(30, rows))[-1:] == [29] for _ in range(10)) >= 8


def test_a_month_end_on_an_empty_weekend_does_not_undo_the_season(noise):
    def rows(_, time):
        return 0 if time.weekday() > 4 else (3000 if is_last_day(time) else 1000) * noise()

    assert alarms(series(176, rows)) == [25]


def test_a_trend_with_little_noise_is_not_taken_for_a_table_that_only_grows(noise):
    assert alarms(series(120, lambda at, _: 1e4 * 1.02**at * noise(0.01))) == []


def test_ten_rows_vary_by_chance_and_ten_million_must_change_enough_to_matter():
    random = Random(0)
    assert alarms(series(100, lambda *_: sum(random.random() < 0.01 for _ in range(1000)))) == []
    assert alarms(series(40, lambda at, _: {30: 9e6, 35: 5e6}.get(at, 1e7))) == [35]


def test_a_small_table_whose_size_never_varies_has_no_noise_to_allow_for():
    assert alarms(series(21, lambda at, _: {15: 23, 20: 12}.get(at, 24))) == [20]


def test_an_hourly_series_learns_its_nights_and_weekends(noise):
    def rows(at, time):
        usual = (1000 if 8 <= time.hour < 18 else 100) * (0.3 if time.weekday() > 4 else 1)
        return (100 if at == 24 * 9 + 12 else usual) * noise()

    assert alarms(series(24 * 15, rows, HOUR)) == [24 * 9 + 12]


def test_weekly_and_irregular_series_are_judged(noise):
    assert alarms(series(20, lambda at, _: (450 if at == 15 else 1000) * noise(), 7 * DAY)) == [15]
    random = Random(0)
    times = accumulate((HOUR * random.uniform(1, 100) for _ in range(39)), initial=MONDAY)
    assert alarms(batch(time, (450 if at == 30 else 1000) * noise()) for at, time in enumerate(times)) == [30]


def test_runs_by_hand_end_the_warm_up_and_repeating_a_broken_one_does_not_make_it_normal(noise):
    profiles = series(40, lambda at, _: (1000 if at < 20 else 500) * noise(), timedelta(seconds=3))
    assert alarms(profiles) == list(range(20, 40))


@pytest.mark.parametrize("usual_step", [timedelta(seconds=3), DAY])
def test_a_broken_table_that_is_profiled_every_minute_stays_unusual(noise, usual_step):
    good = series(10, lambda *_: 1000 * noise(0.1), usual_step)
    broken = [batch(good[-1].time + (at + 1) * HOUR / 60, 300) for at in range(LOOKBACK + 10)]
    assert alarms(good + broken) == list(range(10, 10 + len(broken)))


def test_a_shift_in_an_hourly_series_is_normal_after_two_days():
    assert alarms(series(90, lambda at, _: 1000 if at < 30 else 300, HOUR)) == list(range(30, 79))


@pytest.mark.parametrize("weekend", [0, 1])
def test_a_shift_is_normal_after_five_batches_and_the_old_level_then_stops_being_so(noise, weekend):
    def rows(at, time):
        return (3000 if 28 <= at != 64 else 1000) * (weekend if time.weekday() > 4 else 1) * noise()

    first_five = [at for at in range(28, 40) if weekend or at % 7 < 5][:5]
    assert alarms(series(70, rows)) == [*first_five, 64]


def test_mending_a_fault_that_lasted_over_a_week_raises_no_alarm(noise):
    assert alarms(series(70, lambda at, _: (400 if 30 <= at < 39 else 1000) * noise())) == list(range(30, 35))


@pytest.mark.parametrize("weekend", [0, 1000])
def test_an_empty_table_never_becomes_normal_by_itself(weekend):
    profiles = series(150, lambda at, time: 0 if at >= 21 else weekend if time.weekday() > 4 else 1000)
    assert set(alarms(profiles)) >= {at for at in range(21, 150) if at % 7 < 5}


def test_a_table_that_is_often_empty_may_be_so_for_some_days_but_not_for_weeks(noise):
    found = alarms(series(90, lambda at, _: 0 if at % 3 == 0 or at % 10 == 1 or at >= 60 else 1000 * noise()))
    assert not [at for at in found if 14 <= at < 65]
    assert set(found) >= set(range(75, 90))


def test_one_accepted_saturday_with_rows_excuses_no_empty_weekday():
    profiles = series(44, lambda at, _: 1000 if at == 33 or (at % 7 < 5 and at != 43) else 0)
    assert alarms(profiles, accepted={33}) == [33, 43]


def test_a_shift_on_one_weekday_is_normal_after_three_weeks(noise):
    assert alarms(series(100, lambda at, _: 0 if at > 30 and at % 7 == 6 else 1000 * noise())) == [34, 41, 48]


@pytest.mark.parametrize("factor", [0, 0.5, 2])
def test_a_fault_on_every_eighth_day_never_becomes_normal(noise, factor):
    profiles = series(300, lambda at, _: 1000 * (factor if at % 8 == 1 and at > 20 else 1) * noise())
    assert alarms(profiles) == list(range(25, 300, 8))


def test_an_accepted_level_is_normal_at_once_and_so_is_the_old_one(noise):
    levels = {30: 5000, 31: 5000, 33: 2300, 34: 400}
    assert alarms(series(40, lambda at, _: levels.get(at, 1000) * noise()), accepted={30}) == [30, 33, 34]
    assert alarms(series(70, lambda at, _: (5000 if at >= 30 else 1000) * noise()), accepted={30}) == [30]


def test_an_accepted_empty_day_excuses_the_days_that_follow_it_and_no_later_outage():
    assert alarms(series(50, lambda at, _: 0 if at in (30, 31, 45) else 1000), accepted={30}) == [30, 45]


def growing(added, count=60):
    totals = list(accumulate((added(at) for at in range(count)), initial=1_000_000))[1:]
    return series(count, lambda at, _: totals[at])


@pytest.mark.parametrize("change", [0, 20, -5000])
def test_a_growing_table_that_stops_or_shrinks_is_unusual(noise, change):
    assert alarms(growing(lambda at: change if at == 40 else 1000 * noise(0.1))) == [40]


def test_a_table_that_grows_on_weekdays_may_stand_still_at_weekends(noise):
    assert alarms(growing(lambda at: 0 if at % 7 > 4 or at == 42 else 1000 * noise(0.3))) == [42]


def test_a_table_that_has_stopped_growing_stays_unusual_until_that_is_accepted(noise):
    profiles = growing(lambda at: 0 if at >= 30 else 1000 * noise())
    assert alarms(profiles) == list(range(30, 60))
    assert alarms(profiles, accepted={32}) == [30, 31, 32]


def test_a_growing_table_need_not_have_grown_a_minute_later(noise):
    profiles = growing(lambda _: 1000 * noise(), 20)
    assert alarms([*profiles, batch(profiles[-1].time + HOUR / 60, profiles[-1].table["rows"])]) == []


def test_a_table_that_grows_from_nothing_is_normal(noise):
    totals = list(accumulate(1000 * noise(0.2) for _ in range(60)))
    assert alarms(series(60, lambda at, _: totals[at])) == []


def builds(durations):
    times = [MONDAY + at * DAY for at in range(len(durations))]
    return [Profile("a", "builds", time, time, {"duration": took}) for time, took in zip(times, durations, strict=True)]


@pytest.mark.parametrize(
    ("usual", "new", "levels"),
    [(2, 150, []), (600, 1200, []), (600, 60_000, ["high"]), (600, 100, ["high", "medium"])],
)
def test_a_slow_build_counts_only_at_high_and_a_quick_one_as_any_other_number(usual, new, levels):
    assert [level for one in judged(builds([usual] * 10 + [new]))[-1].outliers for level in one.bands] == levels


def test_slow_builds_do_not_make_the_next_ordinary_one_too_quick():
    assert alarms(builds([600] * 7 + [6000] * 4 + [600])) == []


def test_an_empty_table_is_told_with_the_rows_that_it_had():
    outlier = judged(series(103, lambda at, _: 1000 + at if at < 10 else 0))[-1].outliers[0]
    assert outlier.bands["medium"] == (1005, 1009)
