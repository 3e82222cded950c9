"""Profiles, each with its outliers; and a row for each series, with what its monitor has learned."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, exists, func, or_, select, update

from qss.model.profiles import BY, Band, Outlier, Profile
from qss.monitors.arrivals import Due
from qss.monitors.series import Acceptance, Batch, Finding, Monitor
from qss.store.bulk import upsert
from qss.store.prepared import Prepared, among
from qss.store.tables import datasets, monitors, profiles, result_names

Key = tuple[str, str]
"""A dataset's name, and one of its series."""


class StoredMonitor(NamedTuple):
    monitor: Monitor
    revision: int
    """That of its last change that a mesh had to hear of."""
    history: bytes
    arrivals: bytes


_INPUT_ROWS, _EDITED = "input_rows", "edited"

_OF_SERIES = select(profiles).where(profiles.c.dataset == bindparam("name"), profiles.c.series == bindparam("series"))
_FROM = Prepared(_OF_SERIES.where(profiles.c.time >= bindparam("time")).order_by(profiles.c.time))
_BEFORE = _OF_SERIES.where(profiles.c.time < bindparam("time")).order_by(profiles.c.time.desc())
_FINDINGS = select(*(profiles.c[name] for name in Finding._fields)).where(profiles.c.outliers.is_not(None))

_MONITORS = select(*(monitors.c[name] for name in Monitor._fields)).where(among(monitors.c.dataset, "names"))
_MONITORS_OF = Prepared(_MONITORS.order_by(monitors.c.dataset, monitors.c.series))
_STORED_OF = Prepared(_MONITORS.add_columns(monitors.c.revision, monitors.c.history, monitors.c.arrivals))
_BY_DAY = Prepared(_MONITORS.where(monitors.c.series.startswith(BY)).order_by(monitors.c.time))
_NAMES_SINCE = Prepared(select(monitors.c.dataset).where(monitors.c.revision > bindparam("since")))
_earlier = profiles.alias()
_SINCE = bindparam("since", type_=profiles.c.time.type)
_LAST_BEFORE = (
    select(func.max(_earlier.c.time))
    .where(_earlier.c.dataset == monitors.c.dataset, _earlier.c.series == monitors.c.series, _earlier.c.time < _SINCE)
    .scalar_subquery()
)
_BETWEEN = Prepared(
    select(profiles, monitors.c.learning)
    .join_from(
        monitors, profiles, (profiles.c.dataset == monitors.c.dataset) & (profiles.c.series == monitors.c.series)
    )
    .where(among(monitors.c.dataset, "names"), profiles.c.time >= func.coalesce(_LAST_BEFORE, _SINCE))
    .where((profiles.c.time <= bindparam("until")) | (profiles.c.time == monitors.c.time))
)
_NEWEST_BATCHES = Prepared(
    select(monitors.c.dataset, func.max(monitors.c.received_at))
    .where(among(monitors.c.dataset, "names"))
    .group_by(monitors.c.dataset)
)
_WITH_OUTLIERS = Prepared(
    select(profiles.c.dataset)
    .where(among(profiles.c.dataset, "names"), profiles.c.outliers.is_not(None))
    .where(profiles.c.received_at >= bindparam("since"))
)
_IS_KNOWN = or_(
    exists().where(datasets.c.name == monitors.c.dataset), exists().where(result_names.c.name == monitors.c.dataset)
)
"""A source may have forgotten the name, as dbt does a removed model's."""
_ANOMALOUS_FROM = select(monitors.c.dataset, monitors.c.anomalous_from).where(monitors.c.anomalous_from >= 0, _IS_KNOWN)
_LATE = monitors.c.anomalous_from > 0, monitors.c.anomalous_from <= bindparam("time")
_ANY_LATE = Prepared(select(monitors.c.dataset).where(*_LATE).limit(1))


def batches_from(db: Connection, key: Key, time: datetime) -> list[Batch]:
    return list(map(_batch, _FROM.rows(db, name=key[0], series=key[1], time=time)))


def batches_before(db: Connection, key: Key, time: datetime, most: int, since: datetime | None = None) -> list[Batch]:
    """The newest ones before a time, oldest first."""
    query = _BEFORE if since is None else _BEFORE.where(profiles.c.time >= since)
    rows = db.execute(query.limit(most), {"name": key[0], "series": key[1], "time": time}).all()
    return list(map(_batch, reversed(rows)))


def series_between(
    db: Connection, names: Sequence[str], since: datetime, until: datetime
) -> defaultdict[str, list[tuple[list[Batch], bool]]]:
    """By name, each series' batches in a period, with the last before it and its newest; and whether it is learning."""
    by_name = defaultdict(list)
    rows = sorted(_BETWEEN.rows(db, names=names, since=since, until=until), key=lambda row: row[:3])
    for (name, _, learning), some in groupby(rows, lambda row: (*row[:2], row[-1])):
        by_name[name].append(([_batch(row[:-1]) for row in some], learning))
    return by_name


def newest_batches(db: Connection, names: Sequence[str]) -> dict[str, datetime]:
    """When the last profile of each of these names came."""
    return dict(_NEWEST_BATCHES.rows(db, names=names) if names else ())


def names_with_outliers(db: Connection, names: Sequence[str], received_since: datetime) -> set[str]:
    return set(_WITH_OUTLIERS.scalars(db, names=names, since=received_since))


def accepted_batches(db: Connection, names: Sequence[str]) -> list[Batch]:
    query = select(profiles).where(profiles.c.dataset.in_(names), profiles.c.accepted.is_not(None))
    return list(map(_batch, db.execute(query.order_by(profiles.c.time))))


def save_batches(db: Connection, batches: Iterable[Batch]) -> None:
    rows = [
        {
            "dataset": profile.dataset,
            "series": profile.series,
            "time": profile.time,
            "received_at": profile.received_at,
            "is_arrival": profile.is_arrival,
            "outliers": outliers or None,
            "accepted": accepted or None,
            "numbers": _numbers(profile),
        }
        for profile, outliers, accepted in batches
    ]
    upsert(db, profiles, rows)


def findings(db: Connection, names: Sequence[str] | None = None) -> list[Finding]:
    """Of these names, or of all."""
    query = _FINDINGS if names is None else _FINDINGS.where(profiles.c.dataset.in_(names))
    return [
        Finding(dataset, series, time, _outliers(outliers), _acceptances(accepted))
        for dataset, series, time, outliers, accepted in db.execute(query)
    ]


def monitors_of(db: Connection, names: Sequence[str]) -> dict[str, list[Monitor]]:
    by_name = defaultdict(list)
    for row in _MONITORS_OF.rows(db, names=names):
        by_name[row[0]].append(_monitor(row))
    return by_name


def monitors_by_day(db: Connection, names: Sequence[str]) -> list[Monitor]:
    """Those that `--by` made. The one with the newest day is last."""
    return list(map(_monitor, _BY_DAY.rows(db, names=names)))


def stored_monitors(db: Connection, names: Sequence[str]) -> dict[Key, StoredMonitor]:
    rows = _STORED_OF.rows(db, names=names)
    return {(row[0], row[1]): StoredMonitor(_monitor(row[:-3]), *row[-3:]) for row in rows}


def save_monitors(db: Connection, some: Iterable[StoredMonitor]) -> None:
    rows = [
        monitor._asdict()
        | {"outliers": monitor.outliers or None, "anomalous_from": monitor.anomalous_from}
        | {"revision": revision, "history": history, "arrivals": arrivals}
        for monitor, revision, history, arrivals in some
    ]
    upsert(db, monitors, rows)


def anomalous_from(db: Connection) -> list[tuple[str, float]]:
    """`Monitor.anomalous_from` of each series that has one, after its dataset's name."""
    return [(name, time) for name, time in db.execute(_ANOMALOUS_FROM)]


def any_late(db: Connection, time: datetime) -> bool:
    return bool(_ANY_LATE.rows(db, time=time.timestamp()))


def mark_changed(db: Connection, names: Sequence[str], revision: int) -> None:
    db.execute(update(monitors).where(among(monitors.c.dataset, "names")).values(revision=revision), {"names": names})


def names_changed_since(db: Connection, revision: int) -> list[str]:
    return _NAMES_SINCE.scalars(db, since=revision)


def _numbers(profile: Profile) -> tuple[Any, ...]:
    """What QSS has added goes among the metrics, where a release that does not know it passes over it."""
    table: dict[Any, float] = {**profile.table} | (
        {} if profile.input_rows is None else {_INPUT_ROWS: profile.input_rows}
    )
    edited = {name: {**profile.columns[name], _EDITED: 1} for name in profile.edited}
    return table, {**profile.columns, **edited}, profile.schema


def _batch(row: Sequence[Any]) -> Batch:
    dataset, series, time, received_at, is_arrival, outliers, accepted, (table, columns, schema) = row
    added = table.pop(_INPUT_ROWS, None), frozenset(name for name, its in columns.items() if its.pop(_EDITED, 0))
    profile = Profile(dataset, series, time, received_at, table, columns, schema, is_arrival, *added)
    return Batch(profile, _outliers(outliers), _acceptances(accepted))


def _monitor(row: Sequence[Any]) -> Monitor:
    stored = Monitor(*row)
    return stored._replace(outliers=_outliers(stored.outliers), due=stored.due and Due(*stored.due))


def read_outlier(stored: Sequence[Any]) -> Outlier:
    outlier = Outlier(*stored)
    return outlier._replace(bands={level: Band(*band) for level, band in outlier.bands.items()})


def _outliers(stored: Sequence[Any] | None) -> list[Outlier]:
    return list(map(read_outlier, stored or ()))


def _acceptances(stored: Sequence[Any] | None) -> list[Acceptance]:
    return [Acceptance(*one) for one in stored or ()]
