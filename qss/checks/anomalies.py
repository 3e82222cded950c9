"""A dataset's anomalies: the outliers that its policy lets count."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple, TypeVar

from qss.catalog.entries import Entry
from qss.catalog.names import folded, glob
from qss.checks.judging import MONITOR_SUITE
from qss.model.profiles import NEW_DAYS, Anomaly, Measure, Outlier
from qss.model.records import Retirement
from qss.monitors.series import EndedOutlier, Monitor
from qss.monitors.wording import describe
from qss.policy.rules import Rules

_Seen = TypeVar("_Seen", Monitor, EndedOutlier)
_LATENESS = Measure("lateness")


class Watched(NamedTuple):
    """What a dataset's monitors say at one moment."""

    anomalies: list[tuple[Anomaly, datetime]]
    """Each with the time at which it became known."""
    late_at: datetime | None
    """When the next batch will be late."""


def watched(entry: Entry, rules: Rules, monitors: Sequence[Monitor], now: datetime) -> Watched:
    found = [
        (anomaly, monitor.received_at)
        for monitor in monitors
        for outlier in monitor.outliers
        if (anomaly := as_anomaly(entry, rules, outlier, monitor.series, monitor.time))
    ]
    deadlines = []
    for monitor in monitors if is_enabled(entry, rules, _LATENESS) and not entry.dropped_at else ():
        if monitor.due and not _has_arrived_otherwise(monitor, monitors):
            late_at, usual_at = (
                monitor.due.late_at(rules.sensitivity),
                datetime.fromtimestamp(monitor.due.usual_at, UTC),
            )
            late = monitor.due.outlier(now)
            if anomaly := late and as_anomaly(entry, rules, late, monitor.series, usual_at):
                found.append((anomaly, late_at))
            else:
                deadlines.append(late_at)
    return Watched(found, min(deadlines, default=None))


def as_anomaly(entry: Entry, rules: Rules, outlier: Outlier, series: str, time: datetime) -> Anomaly | None:
    if rules.sensitivity not in outlier.bands or not is_enabled(entry, rules, outlier.measure):
        return None
    band, message = outlier.bands[rules.sensitivity], describe(outlier, rules.sensitivity)
    return Anomaly(series, time, *outlier.measure, outlier.value, *band, message)


def is_enabled(entry: Entry, rules: Rules, measure: Measure) -> bool:
    """Whether the policy leaves a monitor on. The last rule that matches decides."""
    for rule in reversed(rules.monitors):
        of_column = rule.column is None or (measure.column and glob(rule.column).match(folded(measure.column)))
        if of_column and (not rule.metric or measure.metric in rule.metric) and entry.matches(rule.dataset):
            return rule.enabled
    return True


def unretired(monitors: Sequence[_Seen], retirements: Sequence[Retirement]) -> list[_Seen]:
    """Those that have had a batch since any retirement that covers them. A series is retired as a partition is."""

    def is_retired(seen: _Seen) -> bool:
        names = None, seen.series, seen.series.removeprefix(NEW_DAYS)
        covering = (one for one in retirements if one.suite in (None, MONITOR_SUITE) and one.partition in names)
        return any(seen.received_at <= one.time for one in covering)

    return [one for one in monitors if not is_retired(one)]


def _has_arrived_otherwise(monitor: Monitor, monitors: Sequence[Monitor]) -> bool:
    """Whether the dataset has since been built under another name, as after a rename or by another tool."""
    return any(one.is_arrival and one.dataset != monitor.dataset and one.time > monitor.time for one in monitors)
