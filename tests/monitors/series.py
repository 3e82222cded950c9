"""Made-up series of profiles, judged one after another as the service does."""

from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime, timedelta

from qss.model.profiles import Measure, Profile
from qss.monitors.history import History
from qss.monitors.judging import Judgement, judge

MONDAY = datetime(2025, 1, 6, tzinfo=UTC)
DAY, HOUR = timedelta(days=1), timedelta(hours=1)


def batch(time: datetime, rows: float | None = None, schema: dict | None = None, **columns: dict) -> Profile:
    return Profile("orders", "by day", time, time, {} if rows is None else {"rows": round(rows)}, columns, schema)


def series(count: int, rows: Callable[[int, datetime], float], step: timedelta = DAY) -> list[Profile]:
    return [batch(MONDAY + at * step, rows(at, MONDAY + at * step)) for at in range(count)]


def column(count: int, metrics: Callable[[int, datetime], dict], rows: int = 10_000) -> list[Profile]:
    return [batch(MONDAY + at * DAY, rows, amount=metrics(at, MONDAY + at * DAY)) for at in range(count)]


def judged(profiles: Iterable[Profile], accepted: Collection[int] = ()) -> list[Judgement]:
    history, judgements = History(), []
    for at, profile in enumerate(profiles):
        judgement = judge(history, profile)
        measures = [outlier.measure for outlier in judgement.outliers] if at in accepted else []
        history.add(profile, judgement.outliers, measures)
        judgements.append(judgement)
    return judgements


def at_medium(judgement: Judgement) -> list[Measure]:
    return [outlier.measure for outlier in judgement.outliers if "medium" in outlier.bands]


def alarms(profiles: Iterable[Profile], accepted: Collection[int] = ()) -> list[int]:
    """The positions of the batches that have an outlier at the default sensitivity."""
    return [at for at, judgement in enumerate(judged(profiles, accepted)) if at_medium(judgement)]
