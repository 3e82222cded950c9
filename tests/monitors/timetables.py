"""Simulated timetables of jobs, and how the lateness monitor does on them."""

from datetime import UTC, datetime, timedelta
from random import Random
from typing import NamedTuple
from zoneinfo import ZoneInfo

from qss.model.profiles import Profile
from qss.monitors.arrivals import Arrivals

MONDAY = datetime(2026, 1, 5, tzinfo=UTC)
HOUR, DAY = timedelta(hours=1), timedelta(days=1)
WEEKDAYS, EVERY_DAY = range(5), range(7)


class Run(NamedTuple):
    time: datetime
    kind: str = "planned"
    """Or `extra`; or `late`, which is the first batch after a fault."""


def batch(time, received_at=None):
    return Profile("orders", "builds", time, received_at or time, is_arrival=True)


def planned(chance, days, hours, weekdays=EVERY_DAY, minutes=10, zone="UTC", first=0, step=1):
    """Runs that begin at these local hours, and take a skewed time whose standard deviation is about `minutes`."""
    dates = (MONDAY.replace(tzinfo=ZoneInfo(zone)) + day * DAY for day in range(first, days, step))
    starts = (date + hour * HOUR for date in dates if date.weekday() in weekdays for hour in hours)
    return [
        Run(start.astimezone(UTC) + chance.lognormvariate(0, 0.3) * timedelta(minutes=minutes / 0.32))
        for start in starts
    ]


def monthly(chance, is_its_day):
    dates = (MONDAY + day * DAY for day in range(900))
    return [Run(date + chance.gauss(6, 0.2) * HOUR) for date in dates if is_its_day(date)]


def is_first_working_day(date):
    return date.weekday() < 5 and (date.day == 1 or (date.day <= 3 and date.weekday() == 0))


def with_extras(chance, runs, share, hours):
    days = range((runs[-1].time - MONDAY).days)
    return runs + [
        Run(MONDAY + n * DAY + chance.uniform(*hours) * HOUR, "extra") for n in days if chance.random() < share
    ]


def with_faults(chance, runs, share):
    """Some runs come hours late, and as many never come."""
    faulty, missed = [], False
    for run in runs:
        luck = chance.random()
        if luck < share / 2:
            missed = True
            continue
        is_late = luck < share
        faulty.append(
            Run(run.time + is_late * chance.uniform(3, 10) * HOUR, "late" if is_late or missed else "planned")
        )
        missed = False
    return faulty


def at_random(chance, days, per_day):
    return [Run(MONDAY + chance.uniform(0, days) * DAY, "extra") for _ in range(round(days * per_day))]


def bursts(chance, days):
    """A developer's: on most working days, a few sittings of a few builds each."""
    runs = []
    for day in (day for day in range(days) if day % 7 < 5 and chance.random() < 0.8):
        for _ in range(chance.randint(1, 3)):
            time = MONDAY + day * DAY + chance.uniform(9, 17) * HOUR
            runs += [Run(time := time + chance.expovariate(8) * HOUR, "extra") for _ in range(chance.randint(1, 8))]
    return runs


TIMETABLES = {
    "weekdays": lambda c, n: planned(c, n, [5], WEEKDAYS),
    "daily": lambda c, n: planned(c, n, [5]),
    "daily, 45 minutes of jitter": lambda c, n: planned(c, n, [3], minutes=45),
    "around midnight UTC": lambda c, n: planned(c, n, [23.2], WEEKDAYS, minutes=15),
    "later at weekends": lambda c, n: planned(c, n, [5], WEEKDAYS) + planned(c, n, [10], (5, 6)),
    "Mondays and Thursdays": lambda c, n: planned(c, n, [5], (0, 3)),
    "twice a day": lambda c, n: planned(c, n, [5, 13]),
    "hourly": lambda c, n: planned(c, n, range(24), minutes=3),
    "every 10 minutes": lambda c, n: planned(c, n // 4, [step / 6 for step in range(144)], minutes=1),
    "business hours in Sydney": lambda c, n: planned(c, n, range(8, 18), WEEKDAYS, 3, "Australia/Sydney"),
    "every 5 hours": lambda c, n: [Run(MONDAY + c.gauss(5 * step, 0.1) * HOUR) for step in range(n * 24 // 5)],
    "hourly on weekdays in Chicago": lambda c, n: planned(c, n, range(24), WEEKDAYS, 3, "America/Chicago"),
    "weekly": lambda c, n: planned(c, n, [5], [6]),
    "every other day": lambda c, n: planned(c, n, [5], step=2),
    "monthly, on the 1st": lambda c, n: monthly(c, lambda date: date.day == 1),
    "monthly, on the last day": lambda c, n: monthly(c, lambda date: (date + DAY).day == 1),
    "monthly, on the first working day": lambda c, n: monthly(c, is_first_working_day),
    "daylight saving in New York": lambda c, n: planned(c, n, [1], WEEKDAYS, zone="America/New_York"),
    "extra runs in the afternoon": lambda c, n: with_extras(c, planned(c, n, [5], WEEKDAYS), 0.25, (12, 18)),
    "extra runs late in the evening": lambda c, n: with_extras(c, planned(c, n, [5], WEEKDAYS), 0.25, (20, 24)),
    "one run in ten late or missed": lambda c, n: with_faults(c, planned(c, n, [5], WEEKDAYS), 0.1),
    "moved 4 hours later": lambda c, n: planned(c, n // 2, [5]) + planned(c, n, [9], first=n // 2),
    "moved 4 hours earlier": lambda c, n: planned(c, n // 2, [9]) + planned(c, n, [5], first=n // 2),
    "weekend runs given up": lambda c, n: planned(c, n // 2, [5]) + planned(c, n, [5], WEEKDAYS, first=n // 2),
    "hourly, then daily": lambda c, n: planned(c, n // 2, range(24), minutes=3) + planned(c, n, [5], first=n // 2),
    "at random, twice a week": lambda c, n: at_random(c, n, 2 / 7),
    "at random, 3 times a day": lambda c, n: at_random(c, n, 3),
    "a developer's bursts": bursts,
}


class Tally(NamedTuple):
    on_time: int
    false_alarms: int
    planned: int
    waits: list[timedelta]
    """For each planned run that was expected, after the first weeks: how long it could have been missing unnoticed."""


def tally(name, seeds, days, sensitivity="medium"):
    on_time = false_alarms = planned_runs = 0
    waits = []
    for seed in seeds:
        arrivals, due = Arrivals(), None
        runs = sorted(TIMETABLES[name](Random(seed), days))
        learned_at = max(runs[0].time + 21 * DAY, runs[5].time)
        for run in runs:
            late_at = due and due.late_at(sensitivity)
            on_time += run.kind != "late"
            false_alarms += run.kind != "late" and bool(late_at and late_at <= run.time)
            if run.kind == "planned" and run.time > learned_at:
                planned_runs += 1
                waits += [late_at - run.time] if late_at else []
            arrivals.add(batch(run.time))
            due = arrivals.due()
    return Tally(on_time, false_alarms, planned_runs, waits)
