"""What a dataset's records say for and against its being the cause of a symptom."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

from qss.causes.parts import Part
from qss.causes.symptoms import ABOUT_ROWS, LATENESS, ROWS, Symptom, columns_in, kind_of
from qss.causes.versions import Versions
from qss.checks.judging import BUILD_SUITE, CurrentCheck
from qss.checks.windows import FailureWindow
from qss.model.columns import WHOLE, column_key
from qss.model.definitions import DefinitionChange, DefinitionHistory
from qss.model.records import Build
from qss.model.times import time_text
from qss.monitors.series import Batch


class Series(NamedTuple):
    batches: Sequence[Batch]
    """Oldest first, from the last one before the time that was asked about."""
    is_learning: bool


class Record(NamedTuple):
    """What the store has on one dataset, around the time of a symptom."""

    builds: Sequence[Build] = ()
    failures: Sequence[FailureWindow] = ()
    passes: Sequence[CurrentCheck] = ()
    series: Sequence[Series] = ()
    definition: DefinitionHistory = DefinitionHistory({}, [], {})

    @property
    def columns(self) -> set[str]:
        """The keys of those that its profiles have listed, if any has."""
        schemas = (batch.profile.schema or () for one in self.series for batch in (one.batches[0], one.batches[-1]))
        return {column_key(name) for schema in schemas for name in schema}

    @property
    def has_failed_build(self) -> bool:
        return any(window.last.suite == BUILD_SUITE for window in self.failures)


class Weight(IntEnum):
    HINT = 1
    """Something changed that may have spoilt the data."""
    SEEN = 2
    """Bad data was seen."""
    SAME = 3
    """The symptom itself was seen."""


class Against(NamedTuple):
    weight: Weight
    kind: str
    columns: frozenset[str]
    """Empty if it is about the rows."""
    words: str
    is_anomaly: bool = False


class Cleared(NamedTuple):
    """The kinds of fault that the version that was read did not have."""

    kinds: frozenset[str]
    words: str


def weight_of(kind: str, columns: frozenset[str], symptom: Symptom, part: Part) -> Weight:
    is_on_the_way = symptom.is_about_rows or not part.named.isdisjoint(columns)
    return Weight.SAME if kind == symptom.kind and is_on_the_way else Weight.SEEN


def is_news(passed_at: datetime | None, failed_at: datetime, versions: Versions) -> bool:
    """Whether a fault that began between these two times may be in the version that was read, and not in the good."""
    is_seen_in_time = failed_at < versions.read_until or passed_at is None or passed_at < versions.read_from
    return failed_at >= versions.since and is_seen_in_time


def failed_checks(record: Record, symptom: Symptom, part: Part, versions: Versions) -> Iterator[Against]:
    for window in record.failures:
        check = window.last.check
        kind, columns = kind_of(check), columns_in(check)
        columns = frozenset() if kind in ABOUT_ROWS else columns
        is_standing = symptom.passed_at is None and not window.mended_at
        passed_at = window.passed.time if window.passed else None
        if part.includes(columns) and (is_standing or is_news(passed_at, window.failed_at, versions)):
            verb = "could not run" if window.only_errored else "failed"
            mended = f", and passed again at {time_text(window.mended_at)}" if window.mended_at else ""
            label = "the last build" if window.last.suite == BUILD_SUITE else window.last.label
            words = f"{label} {verb} at {time_text(window.failed_at)}{mended}"
            yield Against(weight_of(kind, columns, symptom, part), kind, columns, words)


def definition_changes(record: Record, part: Part, versions: Versions) -> list[DefinitionChange]:
    between = (one for one in record.definition.changes if versions.inputs.good_at < one.time <= versions.inputs.bad_at)
    return [one for one in between if part.includes(frozenset(one.columns))]


def changes(record: Record, symptom: Symptom, part: Part, versions: Versions) -> Iterator[Against]:
    """Of its SQL and its schema, and a build that did not come."""
    for change in definition_changes(record, part, versions):
        words = f"{change.description} at {time_text(change.time)}"
        yield Against(Weight.HINT, change.kind, frozenset(change.columns), words)
    if versions.is_missing and versions.built_at:
        weight = Weight.SAME if symptom.kind == LATENESS else Weight.HINT
        words = f"a build is missing: the last before it was read was at {time_text(versions.built_at)}"
        yield Against(weight, LATENESS, frozenset(), words)


def passed_checks(record: Record, symptom: Symptom, part: Part, versions: Versions) -> Iterator[Cleared]:
    """For each kind of check that has passed on all of the part, in the version that was read."""
    by_kind: dict[str, list[CurrentCheck]] = {}
    for one in record.passes:
        if versions.read_from <= one.time < versions.read_until:
            by_kind.setdefault(kind_of(one.check), []).append(one)
    if symptom.is_anomaly or symptom.kind != ROWS:
        by_kind.pop(ROWS, None)  # the bounds of a row count are wide, so it answers only for another such check
    for kind, passed in by_kind.items():
        if kind not in ABOUT_ROWS:
            wanted = part.values if WHOLE in part.values else part.named
            passed = [one for one in passed if not columns_in(one.check).isdisjoint(wanted)]
            checked = {column for one in passed for column in columns_in(one.check)}
            passed = passed if WHOLE in checked or checked >= part.named else []
        if passed:
            yield Cleared(frozenset([kind]), f"{passed[-1].label} passed at {time_text(passed[-1].time)}")
