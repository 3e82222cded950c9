"""Symptoms: the failed checks and anomalies from which a search for the cause starts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import groupby, islice
from typing import Final, NamedTuple

from qss.checks.judging import BUILD_SUITE, CurrentCheck
from qss.checks.windows import FailureWindow
from qss.model.columns import WHOLE, column_key
from qss.model.records import Check
from qss.monitors.series import Monitor
from qss.scoring.mesh import Mesh
from qss.scoring.reach import Cause, Causes

# The kinds of fault that monitors, and the checks of every tool, have in common.
NULLS: Final = "null_share"
DUPLICATES: Final = "duplicate_share"
ROWS: Final = "rows"
LATENESS: Final = "lateness"
SCHEMA: Final = "schema"
ABOUT_ROWS = (DUPLICATES, ROWS, LATENESS)

_KINDS = (
    (NULLS, re.compile(r"(not|no|non)( be)? ?nulls?\b|\bnulls? (check|count|rate|share)|\b(no )?missing\b|^nulls?$")),
    (DUPLICATES, re.compile(r"\b(unique(ness)?|duplicates?)\b(?! value)")),
    (ROWS, re.compile(r"\brow ?count\b|\bat least one\b")),
    (SCHEMA, re.compile(r"\bto exist\b|\btable columns?\b|\bof type\b|\btype list\b")),
)
_BY_DIMENSION = {"uniqueness": DUPLICATES}


class Symptom(NamedTuple):
    dataset: int
    description: str
    kind: str
    """What is wrong, as `kind_of` gives it."""
    columns: frozenset[str]
    """The keys of those whose values are in doubt. WHOLE if any may be."""
    passed_at: datetime | None
    """When it was last known to be absent, if it ever was."""
    failed_at: datetime
    """When it was first seen after that."""
    check: CurrentCheck | None = None
    """None if somebody has only asked about a column."""

    @property
    def is_about_rows(self) -> bool:
        return self.kind in ABOUT_ROWS

    @property
    def is_anomaly(self) -> bool:
        return bool(self.check and self.check.anomaly)

    @property
    def is_failed_build(self) -> bool:
        return bool(self.check and self.check.suite == BUILD_SUITE)

    @property
    def has_never_passed(self) -> bool:
        """Whether it is a check that may always have failed, so that its fault need not be new."""
        return bool(self.check) and not self.is_anomaly and self.passed_at is None


def own_troubles(mesh: Mesh, node: int) -> list[CurrentCheck]:
    """A dataset's failures and anomalies; failing those, the mended or overridden failures that it has had."""
    if mesh.structure.opted_out[node]:
        return []
    quality = mesh.qualities[node]
    anomalies = (one for one in quality.anomalies if not one.blocks)
    return [*quality.failing, *anomalies] or mesh.unresolved(node) or list(quality.overridden)


def troubles_reaching(mesh: Mesh, node: int) -> Iterator[tuple[int, list[CurrentCheck]]]:
    """What is wrong on a dataset and above it, by dataset. Whatever blocks it goes first, and then what is its own."""
    if mesh.structure.opted_out[node]:
        return
    failures, own, seen = Causes(mesh.propagation, node), own_troubles(mesh, node), {node}

    def by_dataset(causes: Iterable[Cause]) -> Iterator[tuple[int, list[CurrentCheck]]]:
        for dataset, some in groupby(causes, lambda cause: cause.failure.reported_on):
            if dataset not in seen:
                seen.add(dataset)
                yield dataset, [one.failure.check for one in some]

    blockers = by_dataset(failures.blocking())
    yield from () if own and own[0].blocking else islice(blockers, 1)
    yield from [(node, own)] if own else ()
    yield from blockers
    yield from by_dataset(failures.worst())
    if mesh.suspicion.anomalies:
        yield from by_dataset(mesh.suspicion.reaching(node).blocking())
    for _, reason in mesh.suspected(node):
        for dataset in mesh.catalog.fits(reason.seen_on) - seen if not reason.until else ():
            seen.add(dataset)
            yield dataset, own_troubles(mesh, dataset)


def kind_of(check: Check) -> str:
    """What a check looks for. Two checks are alike if this is the same."""
    if check.dimension == "timeliness":
        return LATENESS
    return _named_kind(check.type or check.name) or check.type or _BY_DIMENSION.get(check.dimension, check.dimension)


@lru_cache(maxsize=4096)
def _named_kind(name: str) -> str | None:
    words = re.sub(r"[\W_]+", " ", name).casefold()
    return next((kind for kind, pattern in _KINDS if pattern.search(words)), None)


def columns_in(check: Check) -> frozenset[str]:
    """The columns that a check judges. One that names none may read any, unless it counts rows."""
    if kind_of(check) in ABOUT_ROWS:
        return frozenset(map(column_key, check.columns)) - {WHOLE}
    return frozenset(map(column_key, check.columns) if check.columns and check.concerns == "values" else [WHOLE])


def of_check(node: int, current: CurrentCheck, windows: Sequence[FailureWindow]) -> Symptom:
    """The symptom of a failed check, dated by its newest run of failures."""
    its_own = (one for one in windows if one.last.identity == current.identity)
    window = max(its_own, key=lambda one: (not one.mended_at, one.failed_at), default=None)
    passed_at = window.passed.time if window and window.passed else None
    failed_at = window.failed_at if window else current.time
    # One that could not run has most often lost its column.
    kind = SCHEMA if current.check.status == "errored" else kind_of(current.check)
    verb = "could not run" if current.check.status == "errored" else "failed"
    return Symptom(node, f"{current.label} {verb}", kind, columns_in(current.check), passed_at, failed_at, current)


def of_failed_build(node: int, current: CurrentCheck, last_good_at: datetime | None) -> Symptom:
    """A job that cannot run has most often lost a column, which may be any that it reads."""
    return Symptom(node, "the last build failed", SCHEMA, frozenset([WHOLE]), last_good_at, current.time, current)


def of_deadline(node: int, current: CurrentCheck, now: datetime) -> Symptom:
    """The symptom of a policy's `freshness` or `built_within`, whose time is that of the last thing that came."""
    return Symptom(node, f"{current.label} failed", LATENESS, frozenset(), min(current.time, now), now, current)


def of_anomaly(
    node: int, current: CurrentCheck, monitor: Monitor, passed_at: datetime | None, now: datetime
) -> Symptom:
    assert current.anomaly
    metric, column = current.anomaly.metric, current.anomaly.column
    times = (monitor.time, now) if metric == LATENESS else (passed_at, monitor.failed_at or monitor.seen_at)
    columns = frozenset([column_key(column)] if column else ())
    return Symptom(node, f"there is an anomaly ({current.description})", metric, columns, *times, current)


def of_column(node: int, column: str, now: datetime) -> Symptom:
    """The symptom that somebody has in mind who asks about a column that no check faults."""
    return Symptom(node, f"`{column}` is in doubt", "values", frozenset([column_key(column)]), None, now)
