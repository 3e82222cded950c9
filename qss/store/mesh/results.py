"""Results and retirements."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, fields, replace
from datetime import datetime
from functools import cache
from itertools import starmap
from operator import attrgetter
from typing import Any

from pydantic_core import to_json
from sqlalchemy import ColumnElement, Connection, Select, bindparam, case, exists, func, insert, select, update

from qss.checks.evidence import Header
from qss.checks.partitions import outcome_key, shadows_hold
from qss.model.limits import MAX_PAGE
from qss.model.records import Check, Result, Retirement
from qss.store.bulk import append, as_stored, chunks
from qss.store.mesh import shadows
from qss.store.prepared import Prepared, among
from qss.store.tables import result_names, results, retirements, thinned_results

Identity = tuple[str, str]
"""A result's id, and the name of its dataset."""

_FIELDS = [field.name for field in fields(Result) if field.compare]  # the others tell only how it came
_CHECKS = _FIELDS.index("checks")
_ALSO_READS = Check._fields.index("also_reads")
_SELECT = select(*(results.c[name] for name in _FIELDS))
_PLAIN = [name for name in _FIELDS if name not in ("time", "received_at", "checks")]
_as_they_are = attrgetter(*_PLAIN)
_IS_NEEDED = results.c.needed == True  # noqa: E712 (uses the index)
_IS_PUT_ASIDE = results.c.needed == False  # noqa: E712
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
_ANY_UNSETTLED = Prepared(select(results.c.serial).where(_IS_UNSETTLED).limit(1))
_NEEDED = select(results.c.dataset, results.c.time, results.c.spotless).where(_IS_NEEDED, results.c.shadow.is_(None))
_IS_SHADOWED = results.c.shadow.is_not(None)
_NAMED = _SELECT.where(among(results.c.dataset, "names"))
_NEEDED_FOR = Prepared(_NAMED.where(_IS_NEEDED).order_by(results.c.serial))
_UNSHADOWED = Prepared(_NAMED.where(_IS_NEEDED, ~_IS_SHADOWED).order_by(results.c.serial))
_HEADERS = Prepared(
    select(*(results.c[name] for name in Header._fields)).where(
        among(results.c.dataset, "names"), _IS_NEEDED, ~_IS_SHADOWED
    )
)
_RUNS_AMONG = Prepared(
    select(results.c.dataset, results.c.run).where(among(results.c.dataset, "names"), among(results.c.run, "values"))
)
_SHADOWED_IN = Prepared(_NAMED.where(_IS_SHADOWED, among(results.c.partition, "values")))
_PUT_ASIDE_IN = Prepared(_NAMED.where(_IS_PUT_ASIDE, among(results.c.run, "values")))
_FLAGS = Prepared(
    select(results.c.id, results.c.dataset, results.c.for_atlas, results.c.needed).where(among(results.c.id, "ids"))
)
_THINNED = Prepared(select(thinned_results.c.id, thinned_results.c.dataset).where(among(thinned_results.c.id, "ids")))
_RETIREMENTS = select(*(retirements.c[field.name] for field in fields(Retirement)))
_RETIREMENTS_OF = Prepared(_RETIREMENTS.where(among(retirements.c.dataset, "names")))
_NAMES_SINCE = Prepared(select(result_names.c.name).where(result_names.c.revision > bindparam("since")))
_MARK = Prepared(update(result_names).where(among(result_names.c.name, "names")).values(revision=bindparam("now")))
_NAMES_AMONG = Prepared(select(result_names.c.name).where(among(result_names.c.name, "names")))


def unseen(db: Connection, candidates: Sequence[Result]) -> list[Result]:
    distinct = {(result.id, result.dataset): result for result in candidates}
    stored = stored_among(db, list(distinct))
    return [result for identity, result in distinct.items() if identity not in stored]


def stored_among(db: Connection, identities: Sequence[Identity]) -> dict[Identity, bool]:
    """The given results that are stored or thinned, each with whether it is still to be sent to Atlas."""
    thinned = set(map(tuple, _THINNED.rows(db, ids=list(dict(identities))))).intersection(identities)
    stored = {identity: for_atlas for identity, (for_atlas, _) in _flags(db, identities).items()}
    return dict.fromkeys(thinned, False) | stored


def needed_among(db: Connection, identities: Sequence[Identity]) -> set[Identity]:
    return {identity for identity, (_, needed) in _flags(db, identities).items() if needed}


def add(db: Connection, new: Sequence[Result], needed: Mapping[Identity, str | None]) -> None:
    """Store results. `needed` holds those that are needed, each with its shadow or None."""

    def row(result: Result) -> tuple[Any, ...]:
        identity = result.id, result.dataset
        times = as_stored(db, result.time), as_stored(db, result.received_at)
        checks = to_json(list(map(tuple, result.checks))).decode()  # a plain tuple takes half the time
        flags = identity in needed, needed.get(identity), result.spotless, result.reconciles, result.fails
        return *_as_they_are(result), *times, checks, *flags

    append(
        db,
        results,
        [*_PLAIN, "time", "received_at", "checks", "needed", "shadow", "spotless", "reconciles", "unsettled"],
        map(row, new),
    )


def spotless_at(db: Connection) -> dict[str, datetime | None]:
    """For each name with evidence: the time of its newest result if all of that is spotless, else None."""
    found: dict[str, datetime | None] = {}
    for name, time, spotless in db.execute(_NEEDED).all():
        so_far = found.get(name, time)
        found[name] = max(so_far, time) if spotless and so_far else None
    return found


def set_needed(db: Connection, changes: dict[Identity, bool]) -> None:
    for needed in (True, False):
        _set(db, "needed", needed, [identity for identity, value in changes.items() if value == needed])


def mark_settled(db: Connection, identities: Sequence[Identity]) -> None:
    _set(db, "unsettled", False, identities)


def mark_in_atlas(db: Connection, identities: Sequence[Identity]) -> None:
    _set(db, "for_atlas", False, identities)


def take_for_atlas(db: Connection, since: datetime) -> Iterator[list[Result]]:
    """Yield the results that Atlas lacks, and mark them sent. Of those before `since`, only the needed ones."""
    lacking = results.c.for_atlas == True  # noqa: E712 (uses the index)
    wanted = select(results.c.serial).where(lacking, results.c.needed | (results.c.received_at >= since))
    for serials in chunks(db.scalars(wanted.order_by(results.c.serial)).all()):
        yield _load(db, results.c.serial.in_(serials))
    db.execute(update(results).where(lacking).values(for_atlas=False))


def needed_ids(db: Connection) -> defaultdict[str, set[str]]:
    by_name = defaultdict(set)
    for id_, name in db.execute(select(results.c.id, results.c.dataset).where(results.c.needed)):
        by_name[name].add(id_)
    return by_name


def reconsider(db: Connection, names: Sequence[str] | None = None) -> None:
    """Make results count as needed again, after a change to the rules by which they were put aside."""
    which = [] if names is None else [results.c.dataset.in_(names)]
    db.execute(update(results).where(~results.c.needed | _IS_SHADOWED, *which).values(needed=True, shadow=None))


def needed_for(db: Connection, names: Sequence[str]) -> dict[str, list[Result]]:
    return _by_name(db, _NEEDED_FOR, names)


def unshadowed(db: Connection, names: Sequence[str]) -> dict[str, list[Result]]:
    return _by_name(db, _UNSHADOWED, names)


def headers(db: Connection, names: Sequence[str]) -> dict[str, list[Header]]:
    """The headers of these names' unshadowed results."""
    by_name = defaultdict(list)
    for header in map(Header._make, _HEADERS.rows(db, names=names) if names else ()):
        by_name[header.dataset].append(header)
    return by_name


def known_runs(db: Connection, wanted: set[tuple[str, str]]) -> set[tuple[str, str]]:
    """Those of these pairs of a name and a run that have a stored result."""
    return {(name, run) for name, run in _of_pairs(db, _RUNS_AMONG, wanted) if (name, run) in wanted}


def to_assess(
    db: Connection, datasets: Sequence[tuple[Sequence[str], Sequence[Retirement]]]
) -> dict[str, list[Result]]:
    """By name, the results that bear on these datasets' assessments. Each is given by its names and retirements."""
    by_name = unshadowed(db, [name for names, _ in datasets for name in names])
    in_full = [
        name
        for names, retired in datasets
        if (len(names) > 1 or retired) and not shadows_hold([one for n in names for one in by_name.get(n, ())], retired)
        for name in names
    ]
    return by_name | needed_for(db, in_full)


def shadowed(db: Connection, names: Sequence[str]) -> list[Result]:
    return [one for some in chunks(names) for one in _load(db, results.c.dataset.in_(some), _IS_SHADOWED)]


def shadowed_in_partitions(db: Connection, wanted: set[tuple[str, str]]) -> list[Result]:
    """The shadowed results of these pairs of a name and a partition."""
    return [one for one in map(_result, _of_pairs(db, _SHADOWED_IN, wanted)) if (one.dataset, one.partition) in wanted]


def put_aside_in_runs(db: Connection, wanted: set[tuple[str, str]]) -> list[Result]:
    """The results of these pairs of a name and a run that are no longer needed."""
    return [one for one in map(_result, _of_pairs(db, _PUT_ASIDE_IN, wanted)) if (one.dataset, one.run) in wanted]


def not_yet_under(db: Connection, name: str, others: Sequence[str], until: datetime) -> list[Result]:
    """The results of other names up to a time, less those that are stored under this name too."""
    copy = results.alias()
    is_copied = exists().where(copy.c.id == results.c.id, copy.c.dataset == name)
    return _load(db, results.c.dataset.in_(others), results.c.time <= until, ~is_copied)


def by_serial(db: Connection, serial: int) -> Result:
    return _load(db, results.c.serial == serial)[0]


def by_serials(db: Connection, serials: Sequence[int]) -> dict[int, Result]:
    query = _SELECT.add_columns(results.c.serial).where(results.c.serial.in_(serials))
    return {row[-1]: _result(row[:-1]) for row in db.execute(query)}


def by_id(db: Connection, id_: str, names: Sequence[str]) -> Result | None:
    return next(iter(_load(db, results.c.id == id_, results.c.dataset.in_(names))), None)


def reconciling(db: Connection, names: Sequence[str]) -> list[Result]:
    """The results of these datasets that have a reconciliation check, newest first."""
    query = _SELECT.where(results.c.dataset.in_(names), results.c.reconciles).order_by(results.c.time.desc())
    return list(map(_result, db.execute(query.limit(MAX_PAGE))))


def any_unsettled(db: Connection) -> bool:
    return bool(_ANY_UNSETTLED.rows(db))


def first_unsettled(db: Connection) -> datetime | None:
    time: datetime | None = db.scalar(select(func.min(results.c.time)).where(_IS_UNSETTLED))
    return time


def names_with_unsettled_failures(
    db: Connection, received_before: datetime | None = None, names: Sequence[str] | None = None
) -> dict[str, bool]:
    """The names that have an unsettled failure, each with whether a later result has replaced or retested it."""
    if names is not None:
        return {name: bool(past) for some in chunks(names) for name, past in db.execute(_FAILED_AMONG, {"names": some})}
    query = _FAILED.where(results.c.received_at < received_before) if received_before else _FAILED
    return {name: bool(past) for name, past in db.execute(query)}


def settle(db: Connection, names: Sequence[str], received_before: datetime) -> set[str]:
    """Returns the names that had something to settle."""
    past = update(results).where(_IS_UNSETTLED, ~results.c.needed, results.c.received_at < received_before)
    settling = past.values(unsettled=False).returning(results.c.dataset)
    return {name for some in chunks(names) for name in db.scalars(settling.where(results.c.dataset.in_(some)))}


def since_unsettled_failure(db: Connection, names: Sequence[str], trusting_shadows: bool = False) -> list[Result]:
    """The results since the first unsettled failure, and each failed check's last pass before it, oldest first.

    With `trusting_shadows`, it leaves out the passed partitions that bear on no failure's window. That is sound unless
    the caller goes on to apply one name's retirements to another's results.
    """
    own, time = _SELECT.where(results.c.dataset.in_(names)), results.c.time
    first = db.scalar(select(func.min(time)).where(results.c.dataset.in_(names), _IS_UNSETTLED))
    if first is None:
        return []
    if trusting_shadows:
        own = _SELECT.where(_bears_on_windows(db, names, first))
    found = list(map(_result, db.execute(own.where(time >= first))))
    failures = [(one, check) for one in found for check in one.checks if check.may_fail]
    earlier = own.where(time < first, results.c.suite.in_({one.suite for one, _ in failures})).order_by(time.desc())
    searches = [(earlier, failures)]
    for partition in {one.partition for one, _ in failures}:
        of_partition = [(one, check) for one, check in failures if one.partition == partition]
        searches.append((earlier.where(results.c.partition.is_not_distinct_from(partition)), of_partition))
    for query, some in searches:
        found += _last_passes(db, query, {(one.suite, *check[:2]) for one, check in some})
    return sorted({one.id: one for one in found}.values(), key=lambda one: (one.time, one.id))


def _bears_on_windows(db: Connection, names: Sequence[str], first: datetime) -> ColumnElement[bool]:
    """The SQL condition that a result is unshadowed, or is a shadowed pass that may date a failure."""
    named = results.c.dataset.in_(names)
    in_the_open = named & results.c.needed.in_(_EITHER) & ~_IS_SHADOWED
    if not db.scalar(select(exists().where(named, _IS_SHADOWED))):
        return named
    failures = [one for one in _load(db, in_the_open, results.c.time >= first) if one.fails]
    keys = {(one.dataset, key) for some in unshadowed(db, names).values() for one in some if (key := outcome_key(one))}
    times = {one.time for one in failures}
    serials = {serial for name, key in keys for time in times for serial in shadows.last_until(db, name, key, time)}
    for some in chunks([*{one.partition for one in failures}]):
        serials.update(db.scalars(select(results.c.serial).where(named, _IS_SHADOWED, results.c.partition.in_(some))))
    return in_the_open | results.c.serial.in_(bindparam("serials", sorted(serials), literal_execute=True))


def _last_passes(db: Connection, newest_first: Select[Any], wanted: set[tuple[object, ...]]) -> Iterator[Result]:
    """Results, with only their passes, back to the last pass of each of these checks."""
    with db.execute(newest_first.execution_options(yield_per=20)) as rows:
        while wanted and (row := rows.fetchone()):
            one = _result(row)
            yield replace(one, checks=[check for check in one.checks if check.status == "passed"])
            wanted -= {(one.suite, *check[:2]) for check in one.checks if one.proves(check)}


def suites_and_partitions(db: Connection, names: Sequence[str]) -> list[tuple[str, str | None]]:
    query = select(results.c.suite, results.c.partition).where(results.c.dataset.in_(names)).distinct()
    return [(suite, partition) for suite, partition in db.execute(query)]


def names_changed_since(db: Connection, revision: int = -1) -> list[str]:
    return _NAMES_SINCE.scalars(db, since=revision)


def known_names(db: Connection, names: Sequence[str]) -> set[str]:
    return set(_NAMES_AMONG.scalars(db, names=names) if names else ())


def mark_changed(db: Connection, known: Sequence[str], new: Iterable[str], revision: int) -> None:
    if known:
        _MARK.rows(db, names=known, now=revision)
    if rows := [(name, revision) for name in new]:
        append(db, result_names, ["name", "revision"], rows)


def retirements_by_name(db: Connection, names: Sequence[str] | None = None) -> dict[str, list[Retirement]]:
    by_name = defaultdict(list)
    rows = db.execute(_RETIREMENTS).all() if names is None else _RETIREMENTS_OF.rows(db, names=names)
    for retirement in starmap(Retirement, rows):
        by_name[retirement.dataset].append(retirement)
    return by_name


def add_retirements(db: Connection, new: Iterable[Retirement]) -> None:
    db.execute(insert(retirements), [asdict(retirement) for retirement in new])


def _flags(db: Connection, identities: Sequence[Identity]) -> dict[Identity, Sequence[bool]]:
    wanted, rows = set(identities), _FLAGS.rows(db, ids=list(dict(identities)))
    return {(id_, dataset): flags for id_, dataset, *flags in rows if (id_, dataset) in wanted}


def _set(db: Connection, flag: str, value: bool, identities: Sequence[Identity]) -> None:
    if identities:
        ids, exactly = [id_ for id_, _ in identities], [" ".join(identity) for identity in identities]
        _setting(flag).rows(db, value=value, ids=ids, exactly=exactly)


@cache
def _setting(flag: str) -> Prepared:
    """It matches id and dataset, as a renamed table's result is stored under two names."""
    which = among(results.c.id, "ids"), among(results.c.id + " " + results.c.dataset, "exactly")
    return Prepared(update(results).where(*which).values({flag: bindparam("value")}))


def _by_name(db: Connection, query: Prepared, names: Sequence[str]) -> dict[str, list[Result]]:
    by_name = defaultdict(list)
    for result in map(_result, query.rows(db, names=names) if names else ()):
        by_name[result.dataset].append(result)
    return by_name


def _of_pairs(db: Connection, query: Prepared, pairs: Iterable[tuple[str, str]]) -> Iterator[Any]:
    """The rows for these pairs of a name and a value, among some for other combinations of them."""
    values = defaultdict(list)
    for name, value in pairs:
        values[name].append(value)
    for names in chunks(list(values), 50):  # few, since each name is looked up with every value
        yield from query.rows(db, names=names, values=[*{value for name in names for value in values[name]}])


def _load(db: Connection, *conditions: ColumnElement[bool]) -> list[Result]:
    return list(map(_result, db.execute(_SELECT.where(*conditions))))


def _result(row: Sequence[Any]) -> Result:
    values = list(row)
    values[_CHECKS] = list(map(_check, values[_CHECKS]))
    return Result(*values)


def _check(stored: list[Any]) -> Check:
    stored[1] = tuple(stored[1])
    if len(stored) > _ALSO_READS:
        stored[_ALSO_READS] = tuple(stored[_ALSO_READS])
    return Check(*stored)
