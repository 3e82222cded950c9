"""The lateness monitor on simulated timetables: python -m benchmarks.lateness"""

import argparse
import statistics
from random import Random

from benchmarks.timing import machine, seconds
from qss.monitors.arrivals import Arrivals
from tests.monitors.timetables import DAY, HOUR, TIMETABLES, batch, tally

DAYS = 364


def row(name: str, seeds: range, sensitivity: str) -> str:
    on_time, false_alarms, planned, waits = tally(name, seeds, DAYS, sensitivity)
    cells = [name, f"{on_time:,}", f"{false_alarms / on_time:.2%}", "", ""]
    if waits:
        in_time = 4 * DAY if name.startswith("monthly") else 6 * HOUR
        missed = 1 - sum(wait <= in_time for wait in waits) / planned
        cells[3:] = f"{missed:.1%}", f"{statistics.median(waits) / HOUR:.1f} h"
    return f"| {' | '.join(cells)} |"


def microseconds_a_batch(name: str) -> float:
    """To unpack, add, find the next and pack, as for each ingested build."""
    batches = [batch(run.time) for run in sorted(TIMETABLES[name](Random(0), DAYS))]
    packed, times = Arrivals().packed(), []

    def follow() -> None:
        nonlocal packed
        arrivals = Arrivals.unpacked(packed)
        arrivals.add(batches[len(times)])
        arrivals.due()
        packed = arrivals.packed()

    for _ in batches:
        times.append(seconds(follow))
    return statistics.median(times[len(times) // 2 :]) * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sensitivity", choices=("low", "medium", "high"), default="medium")
    parser.add_argument("--seeds", nargs=2, type=int, default=[100, 110], metavar=("FIRST", "END"))
    arguments = parser.parse_args()
    print("| timetable | batches | false alarms | missed | noticed after |\n|---|---|---|---|---|")
    for name in TIMETABLES:
        print(row(name, range(*arguments.seeds), arguments.sensitivity), flush=True)
    costs = (f"{name}: {microseconds_a_batch(name):.0f} µs" for name in ("weekdays", "hourly", "a developer's bursts"))
    print(f"\nEach batch, on {machine()}. {'; '.join(costs)}")


if __name__ == "__main__":
    main()
