"""When datasets were built."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, and_, bindparam, exists, func, literal_column, select, tuple_

from qss.model.details import Detail
from qss.model.records import Build
from qss.store.bulk import upsert
from qss.store.prepared import Prepared, among
from qss.store.tables import builds

NO_BUILD = ("void", "failed")

_NEWEST_REVISION = select(func.max(builds.c.revision))
_NAMED = and_(among(builds.c.dataset, "names"), *(builds.c.kind != kind for kind in NO_BUILD))
_ALL = select(*(builds.c[name] for name in Build._fields))
_OF = Prepared(_ALL.where(_NAMED))
_LAST_FINISHED = (
    select(builds.c.dataset, func.max(builds.c.finished_at)).where(_NAMED).group_by(builds.c.dataset).correlate(None)
)
_NEWEST = Prepared(_ALL.where(_NAMED, tuple_(builds.c.dataset, builds.c.finished_at).in_(_LAST_FINISHED)))
_NAMES_SINCE = Prepared(select(builds.c.dataset).where(builds.c.revision > bindparam("since")))

_later = builds.alias()
HAS_ENDED = exists().where(
    _later.c.dataset == builds.c.dataset,
    _later.c.finished_at > builds.c.finished_at,
    _later.c.kind != "void",
    _later.c.data_source.is_not_distinct_from(builds.c.data_source),
)
"""The SQL condition that a failed build is over, because the same job has run since."""
# Not a parameter, so that a prepared plan knows how rare it is.
_STILL_FAILED = _ALL.where(builds.c.kind == literal_column("'failed'"), ~HAS_ENDED)
_ANY_STILL_FAILED = Prepared(_STILL_FAILED.limit(1))
_STILL_FAILED_OF = Prepared(_STILL_FAILED.where(among(builds.c.dataset, "names")))


def save(db: Connection, some: Sequence[Build], revision: int) -> None:
    distinct = {(build.dataset, build.run): build for build in some}
    upsert(db, builds, [build._asdict() | {"revision": revision} for build in distinct.values()])


def newest_revision(db: Connection) -> int | None:
    """The highest revision of any build, or None if there is no build."""
    revision: int | None = db.scalar(_NEWEST_REVISION)
    return revision


def newest(db: Connection, names: Sequence[str]) -> dict[str, Build]:
    return {row[0]: Build(*row) for row in _NEWEST.rows(db, names=names)} if names else {}


def of(db: Connection, names: Sequence[str]) -> dict[str, list[Build]]:
    by_name = defaultdict(list)
    for row in _OF.rows(db, names=names):
        by_name[row[0]].append(Build(*row))
    return by_name


def still_failed(db: Connection, names: Sequence[str] | None = None) -> list[Build]:
    """The failed builds that no other has followed under the same name, on the same data source."""
    if names is None:
        return list(map(_failed, db.execute(_STILL_FAILED)))
    return list(map(_failed, _STILL_FAILED_OF.rows(db, names=names)))


def names_built_since(db: Connection, revision: int) -> list[str]:
    return list(set(_NAMES_SINCE.scalars(db, since=revision)))  # for DISTINCT, SQLite would read every build


def any_still_failed(db: Connection) -> bool:
    return bool(_ANY_STILL_FAILED.rows(db))


def _failed(row: Sequence[Any]) -> Build:
    build = Build(*row)
    return build._replace(detail=Detail.from_stored(build.detail)) if build.detail else build
