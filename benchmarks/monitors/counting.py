"""Runs both rules over a feed's replays, and counts the faults caught and the false alarms at each threshold."""

from collections import Counter
from dataclasses import dataclass, field

from benchmarks.monitors import three_sigma
from benchmarks.monitors.faults import MAIN, SUBTLE
from benchmarks.monitors.feeds import Feed
from benchmarks.monitors.replays import UNCOUNTED_DAYS, Day, faulted, profiled, replays
from qss.monitors.history import History
from qss.monitors.judging import WIDTHS, judge

ALL_WIDTHS = dict(sorted((WIDTHS | {str(width): width for width in (0.4, 0.8, 1.25, 2)}).items(), key=lambda w: w[1]))
"""The three sensitivities, and more points for the curve."""
SIGMAS = {f"{sigmas} sigma": sigmas for sigmas in (3, 4, 6, 10, 20, 50)}


@dataclass
class Counts:
    days: Counter[str | None] = field(default_factory=Counter)
    """By fault. Clean days are under None."""
    alarms: Counter[tuple[str, str | None]] = field(default_factory=Counter)
    """By threshold and fault."""

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.days + other.days, self.alarms + other.alarms)

    def rate(self, threshold: str, *faults: str | None) -> float:
        return sum(self.alarms[threshold, fault] for fault in faults) / sum(self.days[fault] for fault in faults)

    def false_alarms(self, threshold: str) -> float:
        return self.rate(threshold, None)


def count(feed: Feed, seed: int) -> Counts:
    """The subtle faults have two replays of their own, whose clean days are not counted again."""
    rows, counts = feed.read(), Counts()
    clean = profiled(rows)
    for faults, step in ((MAIN, 1), (SUBTLE, 4)):
        for days in list(replays(clean, faulted(rows, faults, seed)))[::step]:
            for day, alarms in list(zip(days, _alarms(days), strict=True))[UNCOUNTED_DAYS:]:
                if day.fault or faults is MAIN:
                    counts.days[day.fault] += 1
                    hits = {threshold for threshold, column in alarms if not day.fault or column == day.column}
                    counts.alarms.update((threshold, day.fault) for threshold in hits)
    return counts


def _alarms(days: list[Day]) -> list[set[tuple[str, str | None]]]:
    """For each day, the thresholds that were passed, each with the column."""
    history, alarms = History(), []
    for day, scores in zip(days, three_sigma.scores([day.profile for day in days]), strict=True):
        outliers = judge(history, day.profile, ALL_WIDTHS).outliers
        history.add(day.profile, outliers)
        alarms.append({(width, outlier.column) for outlier in outliers for width in _widths_of(outlier.bands)})
        alarms[-1] |= {(name, column) for column, z in scores.items() for name, most in SIGMAS.items() if z > most}
    return alarms


def _widths_of(bands: dict) -> list[str]:
    """A change of schema names only the three sensitivities."""
    widest = max(ALL_WIDTHS[name] for name in bands)
    return [name for name, width in ALL_WIDTHS.items() if width <= widest]
