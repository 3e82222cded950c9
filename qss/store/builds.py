"""When datasets were built."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, func, select, tuple_

from qss.model.records import Build
from qss.store.bulk import chunks, upsert
from qss.store.tables import builds

_NEWEST_REVISION = select(func.max(builds.c.revision))
_NAMED = builds.c.dataset.in_(bindparam("names", expanding=True)) & (builds.c.kind != "void")
_OF = select(*(builds.c[name] for name in Build._fields)).where(_NAMED)
_LAST_FINISHED = (
    select(builds.c.dataset, func.max(builds.c.finished_at)).where(_NAMED).group_by(builds.c.dataset).correlate(None)
)
_NEWEST = _OF.where(tuple_(builds.c.dataset, builds.c.finished_at).in_(_LAST_FINISHED))


def save(db: Connection, some: Sequence[Build], revision: int) -> None:
    distinct = {(build.dataset, build.run): build for build in some}
    upsert(db, builds, [build._asdict() | {"revision": revision} for build in distinct.values()])


def newest_revision(db: Connection) -> int | None:
    """None if there is no build."""
    revision: int | None = db.scalar(_NEWEST_REVISION)
    return revision


def newest(db: Connection, names: Sequence[str]) -> dict[str, Build]:
    return {row.dataset: Build(*row) for some in chunks(names) for row in db.execute(_NEWEST, {"names": some})}


def of(db: Connection, names: Sequence[str]) -> dict[str, list[Build]]:
    by_name = defaultdict(list)
    for some in chunks(names):
        for row in db.execute(_OF, {"names": some}):
            by_name[row.dataset].append(Build(*row))
    return by_name
