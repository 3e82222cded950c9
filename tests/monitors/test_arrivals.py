import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from qss.monitors.arrivals import Arrivals, Due
from tests.monitors.timetables import DAY, HOUR, MONDAY, TIMETABLES, WEEKDAYS, batch, planned, tally


def at(day, hour):
    """Day 0 is a Monday."""
    return MONDAY + day * DAY + hour * HOUR


def mornings(days, weekdays=WEEKDAYS, hour=5.75, first=0):
    return [at(day, hour + day % 3 / 8) for day in range(first, days) if day % 7 in weekdays]


def learned(times, delay=timedelta()):
    arrivals = Arrivals()
    for time in sorted(times):
        arrivals.add(batch(time, time + delay))
    return arrivals


def is_late(arrivals, time, sensitivity="medium"):
    due = arrivals.due()
    outlier = due and due.outlier(time)
    return bool(outlier and sensitivity in outlier.bands)


def test_a_table_that_lands_by_six_on_weekdays_is_late_at_eight_on_a_tuesday_and_not_on_a_sunday():
    on_friday, on_monday = learned(mornings(19)), learned(mornings(15))
    assert not is_late(on_friday, at(20, 8))
    assert is_late(on_friday, at(21, 8))
    assert not is_late(on_monday, at(15, 7))
    outlier = on_monday.due().outlier(at(15, 8))
    assert (outlier.metric, outlier.value, outlier.bands) == ("lateness", 2, {"medium": (0, 1.5), "high": (0, 0.75)})
    assert outlier.note == "due Tue 20 Jan by 06:00 UTC, as on other weekdays"


@pytest.mark.parametrize("sensitivity", ["low", "medium", "high"])
def test_it_is_late_from_the_very_time_that_it_names(sensitivity):
    arrivals = learned(mornings(15))
    late_at = arrivals.due().late_at(sensitivity)
    assert is_late(arrivals, late_at, sensitivity)
    assert not is_late(arrivals, late_at - timedelta(microseconds=1), sensitivity)


def test_nothing_is_due_until_a_weekday_has_been_seen_twice():
    assert [days for days in range(17) if learned(mornings(days, range(7))).due()] == [14, 15, 16]


@pytest.mark.parametrize("hour", [14, 23.5])
def test_an_extra_run_neither_hides_nor_hastens_the_next_morning(hour):
    assert learned([*mornings(22), at(21, hour)]).due().usual_at == at(22, 6).timestamp()


def test_late_and_missed_days_teach_nothing():
    times = [time + 7 * HOUR * (n in (9, 17, 21)) for n, time in enumerate(mornings(43)) if n not in (14, 26)]
    assert learned(times).due().usual_at == at(43, 6).timestamp()


@pytest.mark.parametrize("hour", [1, 10])
def test_a_schedule_that_moves_is_learned_in_three_days(hour):
    times = mornings(28) + mornings(70, hour=hour, first=28)
    late = [time for n, time in enumerate(times) if is_late(learned(times[:n]), time)]
    assert len(late) == 3
    assert max(late) < at(32, 0)
    assert is_late(learned(times), at(70, hour + 2))


def test_a_run_that_is_reported_hours_after_it_ends_is_given_that_time():
    arrivals = learned(mornings(15), delay=3 * HOUR)
    assert not is_late(arrivals, at(15, 10))
    assert is_late(arrivals, at(15, 11))


def test_a_backfill_teaches_no_delay():
    arrivals = Arrivals()
    for n, time in enumerate(mornings(15)):
        arrivals.add(batch(time, at(14, 20 + n / 60)))
    assert is_late(arrivals, at(15, 8))


def test_hourly_builds_that_are_ingested_once_a_day_are_not_late_in_between():
    arrivals = Arrivals()
    for hour in range(21 * 24):
        arrivals.add(batch(at(0, hour), at(hour // 24 + 1, 0)))
    assert not is_late(arrivals, at(22, 0.5))
    assert is_late(arrivals, at(22, 3))


@pytest.mark.parametrize(
    ("name", "days", "most_false", "noticed_in"),
    [
        ("daily, 45 minutes of jitter", 120, 0.02, 6 * HOUR),
        ("around midnight UTC", 120, 0, 3 * HOUR),
        ("later at weekends", 120, 0, 3 * HOUR),
        ("Mondays and Thursdays", 120, 0, 3 * HOUR),
        ("twice a day", 60, 0, 3 * HOUR),
        ("hourly", 30, 0, 2 * HOUR),
        ("business hours in Sydney", 100, 0, 3 * HOUR),
        ("weekly", 120, 0, 3 * HOUR),
        ("every other day", 120, 0, 3 * HOUR),
        ("monthly, on the 1st", 0, 0, DAY),
        ("monthly, on the last day", 0, 0, 3 * DAY),
        ("monthly, on the first working day", 0, 0, 6 * DAY),
        ("daylight saving in New York", 364, 0, 3 * HOUR),
        ("extra runs late in the evening", 120, 0, 3 * HOUR),
        ("one run in ten late or missed", 120, 0, 3 * HOUR),
    ],
)
def test_a_timetable_is_learned(name, days, most_false, noticed_in):
    on_time, false_alarms, planned_runs, waits = tally(name, [0], days)
    assert false_alarms <= most_false * on_time
    assert sum(wait <= noticed_in for wait in waits) >= 0.9 * planned_runs > 0


@pytest.mark.parametrize("name", [name for name in TIMETABLES if "random" in name or "bursts" in name])
def test_builds_that_keep_no_schedule_seem_to_only_by_rare_chance(name):
    found = tally(name, [0, 1, 2], 60)
    assert found.false_alarms <= found.on_time / 500


def test_a_job_that_runs_every_few_minutes_is_given_the_weekend_until_it_has_shown_one():
    def until(day, hour):
        return learned(at(0, step / 12) for step in range((day * 24 + hour) * 12))

    assert is_late(until(3, 12), at(3, 14))
    assert not is_late(until(4, 23), at(6, 23))
    assert is_late(until(4, 23), at(7, 14))


def test_what_is_packed_is_small_and_says_the_same():
    times = [run.time for run in planned(Random(0), 90, range(24))]
    arrivals = learned(times, HOUR)
    assert len(arrivals.packed()) < 8_200
    assert arrivals == learned(times[-1000:], HOUR) == Arrivals.unpacked(arrivals.packed())
    assert Due(*json.loads(json.dumps(arrivals.due()))) == arrivals.due()


@pytest.mark.parametrize("content", [b"", b"\x02" + Arrivals().packed()[1:], Arrivals().packed() + b"\0"])
def test_another_format_is_refused(content):
    with pytest.raises(ValueError, match="not in format 1"):
        Arrivals.unpacked(content)


def test_a_repeat_an_impossible_time_and_a_batch_that_is_no_arrival_change_nothing():
    arrivals = learned(mornings(15))
    for time in (mornings(15)[-1], datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)):
        arrivals.add(batch(time))
    arrivals.add(replace(batch(at(15, 1)), is_arrival=False))
    assert arrivals == learned(mornings(15))
