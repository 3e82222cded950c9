"""Results and retirements."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, fields
from datetime import datetime
from functools import cache
from itertools import starmap
from operator import attrgetter
from typing import Any

from pydantic_core import to_json
from sqlalchemy import Connection, bindparam, exists, insert, or_, select, update

from qss.checks.evidence import Header
from qss.checks.partitions import shadows_hold
from qss.model.limits import MAX_PAGE
from qss.model.records import Result, Retirement, SentFor
from qss.store.bulk import append, as_stored, chunks
from qss.store.mesh.result_rows import FIELDS, IS_NEEDED, IS_SHADOWED, SELECT, as_arrays, as_result, load
from qss.store.prepared import Prepared, among
from qss.store.tables import result_names, results, retirements, thinned_results

Identity = tuple[str, str]
"""A result's id, and the name of its dataset."""

_PLAIN = [name for name in FIELDS if name not in ("time", "received_at", "checks")]
_as_they_are = attrgetter(*_PLAIN)
_IS_PUT_ASIDE = results.c.needed == False  # noqa: E712
_NEEDED = select(results.c.dataset, results.c.time, results.c.spotless).where(IS_NEEDED, results.c.shadow.is_(None))
_NAMED = SELECT.where(among(results.c.dataset, "names"))
_NEEDED_FOR = Prepared(_NAMED.where(IS_NEEDED).order_by(results.c.serial))
_UNSHADOWED = Prepared(_NAMED.where(IS_NEEDED, ~IS_SHADOWED).order_by(results.c.serial))
_BETWEEN = Prepared(
    _NAMED.where(
        or_(results.c.needed == True, results.c.needed == False),  # noqa: E712 (`needed` comes before `time` in the index)
        ~IS_SHADOWED,
        results.c.time >= bindparam("since"),
        (results.c.time <= bindparam("until")) | results.c.needed,
    ).order_by(results.c.time)
)
_HEADERS = Prepared(
    select(*(results.c[name] for name in Header._fields)).where(
        among(results.c.dataset, "names"), IS_NEEDED, ~IS_SHADOWED
    )
)
_RUNS_AMONG = Prepared(
    select(results.c.dataset, results.c.run).where(among(results.c.dataset, "names"), among(results.c.run, "values"))
)
_SHADOWED_IN = Prepared(_NAMED.where(IS_SHADOWED, among(results.c.partition, "values")))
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
        checks = to_json(as_arrays(result.checks)).decode()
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
        yield load(db, results.c.serial.in_(serials))
    db.execute(update(results).where(lacking).values(for_atlas=False))


def needed_ids(db: Connection) -> defaultdict[str, set[str]]:
    by_name = defaultdict(set)
    for id_, name in db.execute(select(results.c.id, results.c.dataset).where(results.c.needed)):
        by_name[name].add(id_)
    return by_name


def reconsider(db: Connection, names: Sequence[str] | None = None) -> None:
    """Make results count as needed again, after a change to the rules by which they were put aside."""
    which = [] if names is None else [results.c.dataset.in_(names)]
    db.execute(update(results).where(~results.c.needed | IS_SHADOWED, *which).values(needed=True, shadow=None))


def needed_for(db: Connection, names: Sequence[str]) -> dict[str, list[Result]]:
    return _by_name(db, _NEEDED_FOR, names)


def unshadowed(db: Connection, names: Sequence[str]) -> dict[str, list[Result]]:
    return _by_name(db, _UNSHADOWED, names)


def between(db: Connection, names: Sequence[str], since: datetime, until: datetime) -> dict[str, list[Result]]:
    """The results in a period, and the current ones after it, oldest first."""
    return _by_name(db, _BETWEEN, names, since=since, until=until)


def next_received(db: Connection, names: Sequence[str], time: datetime) -> datetime | None:
    """When the first result of this time or later came."""
    later = select(results.c.received_at).where(results.c.dataset.in_(names), results.c.time >= time)
    received_at: datetime | None = db.scalar(later.order_by(results.c.time).limit(1))
    return received_at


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
    return [one for some in chunks(names) for one in load(db, results.c.dataset.in_(some), IS_SHADOWED)]


def shadowed_in_partitions(db: Connection, wanted: set[tuple[str, str]]) -> list[Result]:
    """The shadowed results of these pairs of a name and a partition."""
    found = map(as_result, _of_pairs(db, _SHADOWED_IN, wanted))
    return [one for one in found if (one.dataset, one.partition) in wanted]


def put_aside_in_runs(db: Connection, wanted: set[tuple[str, str]]) -> list[Result]:
    """The results of these pairs of a name and a run that are no longer needed."""
    return [one for one in map(as_result, _of_pairs(db, _PUT_ASIDE_IN, wanted)) if (one.dataset, one.run) in wanted]


def not_yet_under(db: Connection, name: str, others: Sequence[str], until: datetime) -> list[Result]:
    """The results of other names up to a time, less those that are stored under this name too."""
    copy = results.alias()
    is_copied = exists().where(copy.c.id == results.c.id, copy.c.dataset == name)
    return load(db, results.c.dataset.in_(others), results.c.time <= until, ~is_copied)


def by_serial(db: Connection, serial: int) -> Result:
    return load(db, results.c.serial == serial)[0]


def by_serials(db: Connection, serials: Sequence[int]) -> dict[int, Result]:
    query = SELECT.add_columns(results.c.serial).where(results.c.serial.in_(serials))
    return {row[-1]: as_result(row[:-1]) for row in db.execute(query)}


def by_id(db: Connection, id_: str, names: Sequence[str]) -> Result | None:
    return next(iter(load(db, results.c.id == id_, results.c.dataset.in_(names))), None)


def reconciling(db: Connection, names: Sequence[str]) -> list[Result]:
    """The results of these datasets that have a reconciliation check, newest first."""
    query = SELECT.where(results.c.dataset.in_(names), results.c.reconciles).order_by(results.c.time.desc())
    return list(map(as_result, db.execute(query.limit(MAX_PAGE))))


def suites_and_partitions(db: Connection, names: Sequence[str]) -> list[tuple[str, str | None]]:
    query = select(results.c.suite, results.c.partition).where(results.c.dataset.in_(names)).distinct()
    return [(suite, partition) for suite, partition in db.execute(query)]


def names_changed_since(db: Connection, revision: int = -1) -> list[str]:
    return _NAMES_SINCE.scalars(db, since=revision)


def known_names(db: Connection, names: Sequence[str]) -> set[str]:
    return set(_NAMES_AMONG.scalars(db, names=names) if names else ())


def mark_changed(db: Connection, known: Sequence[str], new: Mapping[str, SentFor | None], revision: int) -> None:
    if known:
        _MARK.rows(db, names=known, now=revision)
    if rows := [(name, revision, *(sent_for or (None, None))) for name, sent_for in new.items()]:
        append(db, result_names, ["name", "revision", "domain", "dataset"], rows)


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


def _by_name(db: Connection, query: Prepared, names: Sequence[str], **values: Any) -> dict[str, list[Result]]:
    by_name = defaultdict(list)
    for result in map(as_result, query.rows(db, names=names, **values) if names else ()):
        by_name[result.dataset].append(result)
    return by_name


def _of_pairs(db: Connection, query: Prepared, pairs: Iterable[tuple[str, str]]) -> Iterator[Any]:
    """The rows for these pairs of a name and a value, among some for other combinations of them."""
    values = defaultdict(list)
    for name, value in pairs:
        values[name].append(value)
    for names in chunks(list(values), 50):  # few, since each name is looked up with every value
        yield from query.rows(db, names=names, values=[*{value for name in names for value in values[name]}])
