"""Store what builds show of their datasets' SQL and schemas."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection

from qss.lineage.definitions.versions import with_build
from qss.model.definitions import Version
from qss.store.mesh import definitions


def store_definitions(db: Connection, builds: Iterable[Version]) -> None:
    arrived = defaultdict(list)
    for build in builds:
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
