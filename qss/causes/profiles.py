"""What a dataset's profiles say for and against its being the cause of a symptom."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise

from qss.causes.evidence import Against, Cleared, Series, Weight, is_news, weight_of
from qss.causes.lists import quoted
from qss.causes.parts import Part
from qss.causes.symptoms import DUPLICATES, LATENESS, NULLS, ROWS, SCHEMA, Symptom
from qss.causes.versions import Versions
from qss.model.columns import WHOLE, column_key
from qss.model.profiles import BY, ColumnMetric, Measure, Outlier, Profile, Sensitivity, is_measured
from qss.model.times import time_text
from qss.model.words import listed
from qss.monitors.series import Batch
from qss.monitors.wording import describe, number_text

ANY_ANOMALY = "any anomaly"
"""Among the kinds that a dataset is cleared of, it stands for all that `qss profile` measures."""

_A_DAY_LANDS_WITHIN = timedelta(days=2)
_JUMP = 2
_FEWEST_ROWS = 20
"""A profile of fewer says little of their values."""
_LEAST_SEEN = 0.05
"""The share of bad rows below which a profile cannot be expected to show them."""


def against(series: Series, symptom: Symptom, part: Part, versions: Versions, level: Sensitivity) -> Iterator[Against]:
    """All that a series shows of the fault. `level` is the sensitivity at which an outlier is an anomaly."""
    if symptom.kind == NULLS:
        yield from _new_nulls(series, part, versions)
        yield from _undated_nulls(series, symptom, part, versions)
    if symptom.kind == DUPLICATES:
        yield from _new_duplicates(series, versions)
    yield from _jumps(series, part, versions)
    yield from _unusual(series, symptom, part, versions, level)


def normal(series: Series, symptom: Symptom, part: Part, versions: Versions, is_blind: bool) -> Iterator[Cleared]:
    """What the batches of the version that was read were free of. `is_blind`: a profile has missed the symptom."""
    read = _read(series, versions)
    if not read:
        return
    profile = read[-1].profile
    if part.named and all(_metric(NULLS, one.profile).get(column) == 0 for one in read for column in part.named):
        yield Cleared(frozenset([NULLS]), f"{quoted(part.named)} had no nulls {_when(profile)}")
    if series.is_learning or is_blind or _is_too_small(symptom, profile):
        return
    has_moved = any(_on(batch, part) for batch in read) or any(_jumps(series, part, versions))
    has_old_nulls = symptom.kind == NULLS and any(_undated_nulls(series, symptom, part, versions))
    if not (has_moved or has_old_nulls) and (kinds := _measured(profile, symptom, part)):
        what = "" if ANY_ANOMALY in kinds else f" in {listed(sorted(kinds))}"
        yield Cleared(frozenset(kinds), f"its profile {_when(profile)} was normal{what}")


def misses(series: Sequence[Series], symptom: Symptom, versions: Versions) -> bool:
    """Whether the symptom's own dataset has a normal profile. Then one further up would be normal too."""
    measured = (one for one in series if not one.is_learning and is_measured(one.batches[0].profile.series))
    read = [batch for one in measured for batch in _read(one, versions)]
    return bool(read) and not any(_on(batch, Part(symptom.columns)) for batch in read)


def _new_nulls(series: Series, part: Part, versions: Versions) -> Iterator[Against]:
    """Nulls in a column that had none. A single one fails a check, though it is no anomaly."""
    for before, after in _steps(series, versions):
        had = _metric(NULLS, before)
        for column, words in _nulls(after, part):
            if had.get(column) == 0:
                yield Against(Weight.SAME, NULLS, frozenset([column]), f"{words}, and none before", is_anomaly=True)


def _undated_nulls(series: Series, symptom: Symptom, part: Part, versions: Versions) -> Iterator[Against]:
    """Nulls that need not be new: they are in the first profile, or the check has never passed."""
    for batch in _read(series, versions)[-1:]:
        is_first = series.is_learning and batch is series.batches[0] and batch.profile.time > versions.since
        if is_first or symptom.has_never_passed:
            for column, words in _nulls(batch.profile, part):
                words += ", in its first profile" if is_first else ""
                yield Against(Weight.HINT, NULLS, frozenset([column]), words, is_anomaly=True)


def _new_duplicates(series: Series, versions: Versions) -> Iterator[Against]:
    """Repeated rows in a table that had none."""
    for before, after in _steps(series, versions):
        if (share := after.table.get(DUPLICATES)) and before.table.get(DUPLICATES) == 0:
            words = f"{number_text(DUPLICATES, share)} of the rows were duplicates {_when(after)}, and none before"
            yield Against(Weight.SAME, DUPLICATES, frozenset(), words, is_anomaly=True)


def _jumps(series: Series, part: Part, versions: Versions) -> Iterator[Against]:
    """A level that is far from the batch before. In a column that is still being learned, that is no anomaly."""
    for before, after in _steps(series, versions) if part.named else ():
        had = _metric("level", before)
        for column, level in _metric("level", after).items():
            if column in part.named and had.get(column) and not 1 / _JUMP < level / had[column] < _JUMP:
                change = " to ".join(number_text("level", one) for one in (had[column], level))
                words = f"the level of `{column}` went from {change} {_when(after)}"
                yield Against(Weight.HINT, "level", frozenset([column]), words, is_anomaly=True)


def _unusual(series: Series, symptom: Symptom, part: Part, versions: Versions, level: Sensitivity) -> Iterator[Against]:
    """Its outliers that are news. One that is too small for an anomaly at this `level` is a hint."""
    batches, told = series.batches, set[Measure]()
    for at, batch in enumerate(batches):
        for outlier in _on(batch, part):
            earlier = (one for one in reversed(batches[:at]) if not _has_alike(one, outlier, level))
            last_normal = next(earlier, None)
            is_first = at == 0 or last_normal is batches[at - 1] or outlier.metric == LATENESS
            is_standing = symptom.passed_at is None and batch is batches[-1]
            began = last_normal.profile.time if last_normal else None, _seen_until(batch, batches)
            if outlier.measure not in told and (is_standing or (is_first and is_news(*began, versions))):
                told.add(outlier.measure)
                yield _as_evidence(outlier, batch.profile, symptom, part, level)


def _as_evidence(outlier: Outlier, profile: Profile, symptom: Symptom, part: Part, level: Sensitivity) -> Against:
    columns, is_anomaly = _columns(outlier), level in outlier.bands
    is_only_late = outlier.metric == LATENESS != symptom.kind  # a batch that came late has whatever rows it should
    weight = weight_of(outlier.metric, columns, symptom, part) if is_anomaly and not is_only_late else Weight.HINT
    words = (
        f"there was {'an anomaly' if is_anomaly else 'a small change'} {_when(profile)} ({describe(outlier, level)})"
    )
    return Against(weight, outlier.metric, columns, words, is_anomaly=True)


def _steps(series: Series, versions: Versions) -> Iterator[tuple[Profile, Profile]]:
    """Each profile that may show what the good version did not have, after the one before it."""
    for before, batch in pairwise(series.batches):
        if is_news(before.profile.time, _seen_until(batch, series.batches), versions):
            yield before.profile, batch.profile


def _nulls(profile: Profile, part: Part) -> Iterator[tuple[str, str]]:
    """The part's columns that have nulls, each with the words for that."""
    for column, share in _metric(NULLS, profile).items():
        if share and column in part.named:
            yield column, f"{number_text(NULLS, share)} of `{column}` was null {_when(profile)}"


def _on(batch: Batch, part: Part) -> list[Outlier]:
    """A slow build says nothing of the data, and nor does a column that was added."""
    telling = (
        one
        for one in batch.outliers
        if one.metric != "duration" and (one.metric != SCHEMA or one.bands.keys() - {"high"})
    )
    return [one for one in telling if part.includes(_columns(one))]


def _has_alike(batch: Batch, outlier: Outlier, level: Sensitivity) -> bool:
    """Whether a batch was as unusual in the outlier's measure: an anomaly, or at least a small change."""
    alike = (one for one in batch.outliers if one.measure == outlier.measure)
    return any(level in one.bands or level not in outlier.bands for one in alike)


def _measured(profile: Profile, symptom: Symptom, part: Part) -> set[str]:
    """The kinds of fault that a profile would have shown in this part."""
    kinds: set[str] = {metric for metric in profile.table if metric != "duration"}
    by_key = {column_key(name): metrics.keys() for name, metrics in profile.columns.items()}
    if is_measured(profile.series) and (WHOLE in part.values or part.named <= by_key.keys()):
        is_seen = symptom.kind != LATENESS and (symptom.is_about_rows or profile.table.get(ROWS, 0) >= _FEWEST_ROWS)
        return kinds | {ANY_ANOMALY, SCHEMA} | ({symptom.kind} if is_seen else set())
    if part.named:
        kinds.update(set.intersection(*(set(by_key.get(column, ())) for column in part.named)))
    return kinds | ({SCHEMA} if profile.schema and symptom.kind == SCHEMA else set())


def _is_too_small(symptom: Symptom, profile: Profile) -> bool:
    check = symptom.check and symptom.check.check
    if not check or not check.rows_failed:
        return False
    return check.rows_failed < _LEAST_SEEN * (check.rows_checked or profile.table.get(ROWS, 0))


def _read(series: Series, versions: Versions) -> list[Batch]:
    """The batches of the version that was read."""
    return [
        batch
        for batch in series.batches
        if versions.profiled_from <= _seen_until(batch, series.batches) and batch.profile.time < versions.read_until
    ]


def _seen_until(batch: Batch, batches: Sequence[Batch]) -> datetime:
    """The latest time at which a batch's rows may have come. A day's are dated by its start, and come later."""
    profile = batch.profile
    if not profile.series.startswith(BY):
        return profile.time
    return profile.received_at if batch is batches[-1] else min(profile.received_at, profile.time + _A_DAY_LANDS_WITHIN)


def _columns(outlier: Outlier) -> frozenset[str]:
    return frozenset([column_key(outlier.column)] if outlier.column else ())


def _metric(metric: ColumnMetric, profile: Profile) -> dict[str, float]:
    return {column_key(name): its[metric] for name, its in profile.columns.items() if metric in its}


def _when(profile: Profile) -> str:
    return f"on {profile.time:%Y-%m-%d}" if profile.series.startswith(BY) else f"at {time_text(profile.time)}"
