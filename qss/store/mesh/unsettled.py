"""Failures that may still have left bad data somewhere, and the results around them. Ended anomalies count too."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, bindparam, case, exists, func, select, update

from qss.checks.partitions import outcome_key
from qss.model.records import Result
from qss.store.bulk import chunks
from qss.store.mesh import shadows
from qss.store.mesh.result_rows import IS_SHADOWED, SELECT, as_result, load
from qss.store.mesh.results import unshadowed
from qss.store.monitors import ended_anomalies
from qss.store.prepared import Prepared, among
from qss.store.tables import results

_IS_UNSETTLED = results.c.unsettled == True  # noqa: E712
_EITHER = [True, False]  # `needed` comes before `shadow` in the index
_later = results.alias()
_IS_RETESTED = exists().where(
    _later.c.dataset == results.c.dataset,
    _later.c.suite == results.c.suite,
    _later.c.time > results.c.time,
    _later.c.needed.in_(_EITHER),
    _later.c.shadow.is_(None),  # whatever is shadowed has a later one that is not
)
_FAILED = (
    select(results.c.dataset, func.max(case((~results.c.needed | _IS_RETESTED, 1), else_=0)))
    .where(_IS_UNSETTLED)
    .group_by(results.c.dataset)
)
_FAILED_AMONG = _FAILED.where(results.c.dataset.in_(bindparam("names", expanding=True)))
_IS_NAMED = among(results.c.dataset, "names")
_NAMED = SELECT.where(_IS_NAMED)
_SINCE = Prepared(_NAMED.where(results.c.time >= bindparam("first")))
_FIRST_FAILURE = Prepared(select(func.min(results.c.time)).where(_IS_UNSETTLED, _IS_NAMED))
_ANY_SHADOWED = Prepared(select(results.c.serial).where(_IS_NAMED, IS_SHADOWED).limit(1))
_NAMES_THAT_FAILED = Prepared(select(results.c.dataset).where(_IS_UNSETTLED, _IS_NAMED).distinct())
_FAILURES_SINCE = Prepared(_NAMED.where(_IS_UNSETTLED, results.c.time >= bindparam("since")))
_ANY_UNSETTLED = Prepared(select(results.c.serial).where(_IS_UNSETTLED).limit(1))


def any_failure(db: Connection) -> bool:
    return bool(_ANY_UNSETTLED.rows(db)) or ended_anomalies.has_any(db)


def first_failure_time(db: Connection) -> datetime | None:
    times = db.scalar(select(func.min(results.c.time)).where(_IS_UNSETTLED)), ended_anomalies.first_time(db)
    return min(filter(None, times), default=None)


def names_that_failed(db: Connection, names: Sequence[str]) -> set[str]:
    """Those of these names that have an unsettled failure."""
    return set(_NAMES_THAT_FAILED.scalars(db, names=names))


def failures_since(db: Connection, names: Sequence[str], since: datetime) -> list[Result]:
    return list(map(as_result, _FAILURES_SINCE.rows(db, names=names, since=since)))


def names_with_failures(
    db: Connection, received_before: datetime | None = None, names: Sequence[str] | None = None
) -> dict[str, bool]:
    """The names that have an unsettled failure, each with whether a later result has replaced or retested it."""
    if names is not None:
        rows = [row for some in chunks(names) for row in db.execute(_FAILED_AMONG, {"names": some})]
    else:
        rows = [*db.execute(_FAILED.where(results.c.received_at < received_before) if received_before else _FAILED)]
    anomalous = ended_anomalies.names(db, received_before, names)
    return {name: bool(past) for name, past in rows} | dict.fromkeys(anomalous, True)


def settle(db: Connection, names: Sequence[str], received_before: datetime) -> set[str]:
    """Returns the names that had something to settle."""
    past = update(results).where(_IS_UNSETTLED, ~results.c.needed, results.c.received_at < received_before)
    settling = past.values(unsettled=False).returning(results.c.dataset)
    settled = {name for some in chunks(names) for name in db.scalars(settling.where(results.c.dataset.in_(some)))}
    return settled | ended_anomalies.settle(db, names, received_before)


def results_since_failure(db: Connection, names: Sequence[str], trusting_shadows: bool = False) -> list[Result]:
    """The results since the first unsettled failure, and each failed check's last pass before it, oldest first.

    With `trusting_shadows`, it leaves out the passed partitions that bear on no failure's window. That is sound unless
    the caller goes on to apply one name's retirements to another's results.
    """
    if (first := _FIRST_FAILURE.scalars(db, names=names)[0]) is None:
        return []
    if trusting_shadows and _ANY_SHADOWED.rows(db, names=names):
        own = SELECT.where(_bears_on_windows(db, names, first))
        found = list(map(as_result, db.execute(own.where(results.c.time >= first))))
    else:
        own, found = _NAMED, list(map(as_result, _SINCE.rows(db, names=names, first=first)))
    failures = [(one, check) for one in found for check in one.checks if check.may_fail]
    earlier, values = _earlier(own), {"names": names, "first": first, "suites": [*{one.suite for one, _ in failures}]}

    def last_passes(query: Select[Any], partitions: Collection[str | None]) -> list[Result]:
        wanted: set[tuple[object, ...]] = {
            (one.suite, *check[:2]) for one, check in failures if one.partition in partitions
        }
        return list(_last_passes(db, query, values, wanted))

    found += (of_any := last_passes(earlier, partitions := {one.partition for one, _ in failures}))
    for partition in partitions:
        if any(one.partition != partition for one in of_any):
            found += last_passes(earlier.where(results.c.partition.is_not_distinct_from(partition)), [partition])
    return sorted({one.id: one for one in found}.values(), key=lambda one: (one.time, one.id))


@lru_cache(maxsize=2)
def _earlier(own: Select[Any]) -> Select[Any]:
    """Those of some suites before a time, newest first. The usual statement is kept, so it is compiled once."""
    is_wanted = results.c.time < bindparam("first"), among(results.c.suite, "suites")
    return own.where(*is_wanted).order_by(results.c.time.desc()).execution_options(yield_per=20)


def _bears_on_windows(db: Connection, names: Sequence[str], first: datetime) -> ColumnElement[bool]:
    """The SQL condition that a result is unshadowed, or is a shadowed pass that may date a failure."""
    named = results.c.dataset.in_(names)
    in_the_open = named & results.c.needed.in_(_EITHER) & ~IS_SHADOWED
    failures = [one for one in load(db, in_the_open, results.c.time >= first) if one.fails]
    keys = {(one.dataset, key) for some in unshadowed(db, names).values() for one in some if (key := outcome_key(one))}
    times = {one.time for one in failures}
    serials = {serial for name, key in keys for time in times for serial in shadows.last_until(db, name, key, time)}
    for some in chunks([*{one.partition for one in failures}]):
        serials.update(db.scalars(select(results.c.serial).where(named, IS_SHADOWED, results.c.partition.in_(some))))
    return in_the_open | results.c.serial.in_(bindparam("serials", sorted(serials), literal_execute=True))


def _last_passes(
    db: Connection, newest_first: Select[Any], values: dict[str, Any], wanted: set[tuple[object, ...]]
) -> Iterator[Result]:
    """Results, with only their passes, back to the last pass of each of these checks."""
    with db.execute(newest_first, values) as rows:
        while wanted and (row := rows.fetchone()):
            one = as_result(row)
            yield replace(one, checks=[check for check in one.checks if check.status == "passed"])
            wanted -= {(one.suite, *check[:2]) for check in one.checks if one.proves(check)}
