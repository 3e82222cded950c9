"""The shadows on results, which let a dataset's many passed partitions stay unread. See `checks.partitions`."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from sqlalchemy import Connection, bindparam, func, select, true, update

from qss.model.records import Result
from qss.store.prepared import Prepared
from qss.store.tables import results

_LONGEST_INDEXED = 2_600

_UNDER = (results.c.dataset == bindparam("name"), results.c.needed == true(), results.c.shadow == bindparam("key"))
_NEWEST = select(func.max(results.c.time)).where(*_UNDER).correlate(None)
_CAST = Prepared(
    update(results)
    .where(results.c.id == bindparam("result"), results.c.dataset == bindparam("name"))
    .values(shadow=bindparam("key"))
)
_LIFT_NEWEST = Prepared(update(results).where(*_UNDER, results.c.time == _NEWEST.scalar_subquery()).values(shadow=None))
_PUT_ASIDE = Prepared(
    update(results).where(*_UNDER, results.c.time < bindparam("start")).values(shadow=None, needed=False)
)
_AT = bindparam("at", type_=results.c.time.type)
_LAST_BEFORE = func.coalesce(_NEWEST.where(results.c.time < _AT).scalar_subquery(), _AT)
_LAST_UNTIL = Prepared(select(results.c.serial).where(*_UNDER, results.c.time.between(_LAST_BEFORE, _AT)))


def can_cover(result: Result) -> bool:
    """Whether a result's dataset and partition fit in PostgreSQL's index of shadowed results."""
    return len(f"{result.dataset}{result.partition}".encode()) <= _LONGEST_INDEXED


def cast(db: Connection, keys: Mapping[tuple[str, str], str | None]) -> None:
    """Set or lift the shadows of stored results, by id and dataset."""
    _CAST.run_each(db, [{"result": id_, "name": name, "key": key} for (id_, name), key in keys.items()])


def lift_newest(db: Connection, outcomes: Sequence[tuple[str, str]]) -> None:
    """For each name and key, bring out the newest result, because the one that shadowed it has been replaced."""
    _LIFT_NEWEST.run_each(db, [{"name": name, "key": key} for name, key in outcomes])


def put_aside(db: Connection, starts: Mapping[tuple[str, str], datetime]) -> None:
    """For each name and key, put aside the shadowed results from before the start of the partition window."""
    _PUT_ASIDE.run_each(db, [{"name": name, "key": key, "start": start} for (name, key), start in starts.items()])


def last_until(db: Connection, name: str, key: str, time: datetime) -> Sequence[int]:
    """The serials of the last shadowed results with this key before a time, and of those at that time."""
    return _LAST_UNTIL.scalars(db, name=name, key=key, at=time)
