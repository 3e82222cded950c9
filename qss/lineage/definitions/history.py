"""One dataset's history, from the versions of all the jobs that write it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from qss.lineage.definitions.changes import OutlineOf, schema_changes, sql_changes
from qss.lineage.definitions.versions import MAX_VERSIONS
from qss.model.columns import WHOLE
from qss.model.definitions import Copied, Definition, DefinitionChange, DefinitionHistory, DefinitionKind, Version

USUAL_JOBS_SEEN = timedelta(days=7)
"""How long it takes to see each job that usually writes a table. One that first comes later is a change."""
JOB_ENDED = timedelta(days=35)
"""A job that has not written a table for this long, while another has, no longer does."""


def history_of(versions: Sequence[Version], outline_of: OutlineOf, since: datetime | None = None) -> DefinitionHistory:
    """The history in a dataset's versions, which come oldest first. Changes before `since` are left out."""
    by_kind: dict[DefinitionKind, dict[str, list[Version]]] = defaultdict(lambda: defaultdict(list))
    for version in versions:
        by_kind[version.kind][version.writer].append(version)
    # A job that reports only which columns it copies says nothing of its SQL.
    told = {kind: [own for own in writers.values() if _is_told(own[-1])] for kind, writers in by_kind.items()}
    known_since = {kind: _known_since(writers) for kind, writers in told.items() if writers}
    changes = [*_new_writers(told.get("sql", []), known_since.get("sql"))]
    for kind, writers in by_kind.items():
        for writer, own in writers.items():
            if len(own) > 1 and (since is None or own[-1].first_at >= since):
                found = sql_changes(own, outline_of) if kind == "sql" else schema_changes(own)
                where = f", in {writer}" if kind == "sql" and len(writers) > 1 else ""
                changes += [one._replace(description=one.description + where) for one in found]
    changes = sorted((one for one in changes if since is None or one.time >= since), key=lambda one: one.time)
    in_use = [version for own in by_kind["sql"].values() for version in _in_use(own)]
    return DefinitionHistory(known_since, changes, _copies(in_use, outline_of))


def _is_told(version: Version) -> bool:
    return bool(version.definition.digest or version.definition.template or version.definition.types)


def _known_since(writers: Sequence[Sequence[Version]]) -> datetime:
    """When the last of the usual jobs was first seen, or the oldest versions of a job were dropped."""
    firsts = [next(filter(_is_told, own)).first_at for own in writers]
    usual = min(firsts) + USUAL_JOBS_SEEN
    return max(time for time, own in zip(firsts, writers, strict=True) if time <= usual or len(own) >= MAX_VERSIONS)


def _new_writers(writers: Sequence[Sequence[Version]], known_since: datetime | None) -> Iterator[DefinitionChange]:
    """The jobs that came later with SQL of their own. A job that was only renamed has the SQL of an earlier one."""
    digests: set[str | None] = set()
    for own in writers:
        first = own[0]
        if known_since and first.first_at > known_since and first.definition.digest not in digests:
            yield DefinitionChange("sql", first.first_at, (WHOLE,), f"{first.writer} began to write it")
        digests.update(one.definition.digest for one in own)


def _in_use(own: Sequence[Version]) -> list[Version]:
    """A job's newest version, and those that it keeps coming back to, as it does if it has several statements."""
    counts = Counter(one.definition.digest for one in own if one.definition.template is None)
    return [*(one for one in own[:-1] if one.definition.digest and counts[one.definition.digest] > 1), own[-1]]


def _copies(newest: Sequence[Version], outline_of: OutlineOf) -> Mapping[str, Copied]:
    """The columns that every job which still writes the dataset copies from the same place."""
    if not newest:
        return {}
    ended = max(one.last_at for one in newest) - JOB_ENDED
    first, *others = (_copied_by(one.definition, outline_of) for one in newest if one.last_at >= ended)
    for other in others:
        first = {
            name: one._replace(keeps_rows=one.keeps_rows and other[name].keeps_rows)
            for name, one in first.items()
            if name in other and other[name][:2] == one[:2]
        }
    return first


def _copied_by(definition: Definition, outline_of: OutlineOf) -> Mapping[str, Copied]:
    outline = outline_of(definition)
    copies = (definition.copies or {}) if outline.rows is None else outline.copies
    return copies if definition.replaces_rows else {name: Copied(*one[:2]) for name, one in copies.items()}
