"""Lineage edges that have ended. They matter because a table keeps its data after its job has changed."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from qss.model.columns import ColumnMap, unpacked
from qss.model.records import Job


class EndedEdge(NamedTuple):
    """An edge, or some of its columns, that a job used to read and no longer does."""

    upstream: str
    downstream: str
    columns: str | None
    """The (input column, output column) pairs as JSON, or None if they could have been any."""
    until: datetime
    """When the edge ended. A build that began later did not use it."""
    was_all: bool = False
    """True if the job now reads more of that dataset, and builds before `until` read only these columns."""
    last_run_at: datetime | None = None
    """The time of the last run that read it, from a source that reports runs."""


def ended_edges_of(old: Job, new: Job | None, output: str, until: datetime) -> Iterator[EndedEdge]:
    before, after = unpacked(old.columns), unpacked(new.columns if new else None)
    still_read = set(new.inputs) if new and output in new.outputs else set()
    for name in old.inputs:
        read, kept = _pairs(before.get(name)), _pairs(after.get(name)) if name in still_read else set()
        if kept is not None and (read is None or name not in still_read or read - kept):
            yield EndedEdge(name, output, None if read is None else json.dumps(sorted(read - kept)), until)


def outgrown_edges_of(old: Job, new: Job, output: str, until: datetime) -> Iterator[EndedEdge]:
    """Yield the job's old complete column map for each input of which it may now read more columns."""
    before, after = unpacked(old.columns), unpacked(new.columns)
    for name in set(old.inputs) & set(new.inputs):
        read, now_read = _pairs(before.get(name)), _pairs(after.get(name))
        if read is not None and (now_read is None or now_read - read):
            yield EndedEdge(name, output, json.dumps(sorted(read)), until, was_all=True)


def _pairs(column_map: ColumnMap | None) -> set[tuple[str, str]] | None:
    if column_map is None or not column_map.complete:
        return None
    return {(column, target) for column, targets in column_map.feeds.items() for target in targets}
