"""Store what builds show of their datasets' SQL and schemas."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from sqlalchemy import Connection

from qss.catalog.names import input_finder
from qss.lineage.definitions.versions import with_build
from qss.model.definitions import Outlines, Statement, Version
from qss.model.errors import Unavailable
from qss.sources.dbt.columns import SQL_AT_ONCE
from qss.sources.sql_text import text_digest
from qss.store.database import Store
from qss.store.mesh import definitions

log = logging.getLogger(__name__)

_PATIENCE = 5
"""The seconds to wait for the store with outlines."""
_LONGEST_WRITER = 100
"""A writer's name is in a key beside its dataset's, and PostgreSQL limits a key's length."""


def store_definitions(db: Connection, builds: Iterable[Version]) -> None:
    arrived = defaultdict(list)
    for build in builds:
        if len(build.writer) > _LONGEST_WRITER:
            build = build._replace(writer=f"{build.writer[:_LONGEST_WRITER]}... ({text_digest(build.writer)})")
        arrived[build.dataset, build.kind, build.writer].append(build)
    if not arrived:
        return
    stored = defaultdict(list)
    for versions in definitions.versions_of(db, [*{name for name, _, _ in arrived}]).values():
        for version in versions:
            stored[version.dataset, version.kind, version.writer].append(version)
    changed, removed = list[Version](), list[Version]()
    for key, some in arrived.items():
        before = after = stored[key]
        for build in sorted(some, key=lambda one: one.first_at):
            after = with_build(after, build)
        kept = {one.first_at for one in after}
        changed += [one for one in after if one not in before]
        removed += [one for one in before if one.first_at not in kept]
    definitions.save(db, changed, removed)


def without_outline(db: Connection, statements: Sequence[Statement]) -> list[Statement]:
    """The statements that the store has no outline of, each once."""
    by_key = {(one.dataset, one.digest): one for one in statements}
    stored = definitions.outlined(db, [name for name, _ in by_key]) if by_key else set()
    return [one for key, one in by_key.items() if key not in stored]


def outline(store: Store, statements: Sequence[Statement], now: datetime) -> None:
    """Parse statements with no lock held, and store their outlines. The newest go first, and those past the budget wait
    for their job's next run."""
    from qss.sources.sql.outlines import outline_sql  # slow to import

    outlines: Outlines = {}
    budget = SQL_AT_ONCE
    for one in reversed(statements):
        if len(one.sql) <= budget:
            budget -= len(one.sql)
            finder = input_finder(one.inputs)
            outlines[one.dataset, one.digest] = outline_sql(one.sql, one.dialect, finder, output_columns=one.columns)
    # The events have been stored, so a failure here must not be reported as theirs.
    try:
        with store.write(_PATIENCE) as db:
            definitions.save_outlines(db, outlines, now)
    except Unavailable as error:
        log.warning("the outlines of %d queries wait for their jobs' next runs: %s", len(outlines), error)
