"""What judging one batch costs: read the packed history, judge, learn, and pack it again."""

from datetime import UTC, datetime, timedelta
from functools import partial
from statistics import fmean

import numpy as np

from benchmarks.monitors.feeds import FEEDS
from benchmarks.monitors.replays import profiled
from benchmarks.timing import REPEATS, machine, seconds
from qss.model.profiles import Profile
from qss.monitors.history import History
from qss.monitors.judging import judge

_AGES = {"3 months": 92, "3 years": 92 + 3 * 364}
_TIMED_DAYS = 28
_START = datetime(2013, 1, 1, tzinfo=UTC)


def _step(packed: bytes, profile: Profile) -> bytes:
    history = History.unpacked(packed)
    history.add(profile, judge(history, profile).outliers)
    return history.packed()


def _series() -> dict[str, list[Profile]]:
    """The flights' 52 weeks over and over, so that the same days are timed at each age."""
    flights, random = profiled(FEEDS[0].read())[:364], np.random.default_rng(0)
    durations = random.lognormal(5, 0.3, 364).tolist()
    parts = {
        "a duration": lambda day: ({"duration": durations[day]},),
        "a schema of 20 columns": lambda day: ({}, {}, flights[day].schema),
        "a row count": lambda day: ({"rows": flights[day].table["rows"]},),
        "flights: 20 columns": lambda day: (flights[day].table, flights[day].columns, flights[day].schema),
    }
    times = [_START + timedelta(days=day) for day in range(max(_AGES.values()) + _TIMED_DAYS)]
    return {
        name: [Profile("feed", "by day", time, time, *part(day % 364)) for day, time in enumerate(times)]
        for name, part in parts.items()
    }


def main() -> None:
    print(f"{machine()}; the mean of {_TIMED_DAYS} days, each the best of {REPEATS}\n")
    print("| a profile of |", " | ".join(f"after {age}" for age in _AGES), "| stored |\n|---|---|---|---|")
    for name, profiles in _series().items():
        before = [History().packed()]
        for profile in profiles:
            before.append(_step(before[-1], profile))
        timings = {age: [] for age in _AGES}
        for offset in range(_TIMED_DAYS):
            for age, day in _AGES.items():
                step = partial(_step, before[day + offset], profiles[day + offset])
                timings[age].append(min(seconds(step) for _ in range(REPEATS)))
        costs = " | ".join(f"{1000 * fmean(each):.2f} ms" for each in timings.values())
        print(f"| {name} | {costs} | {len(before[-1]):,} bytes |")


if __name__ == "__main__":
    main()
