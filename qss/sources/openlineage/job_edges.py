"""The edges into one output of one OpenLineage job, from the runs that wrote it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from qss.model.columns import ColumnMap, merged, packed, unpacked
from qss.model.records import Job
from qss.model.sources.runs import SOURCE, Write


def standing(writes: Sequence[Write], declared_at: datetime | None = None) -> list[Write]:
    """The newest complete write, the others of its parent run, and the failed and unfinished ones since.

    `declared_at` is the time of the job's newest job event, which lists all its outputs.
    """
    replaced_at = max(filter(None, [declared_at, *(one.replaces_at for one in writes)]), default=None)
    if replaced_at is None:
        return list(writes)
    parents = {one.parent for one in writes if one.replaces_at == replaced_at} - {None}
    return [one for one in writes if one.parent in parents or (one.replaces_at or one.time) >= replaced_at]


def worth_keeping(writes: Sequence[Write]) -> list[Write]:
    """The writes to store: the current ones, and their fallback if the newest failed. At most two alike."""
    current = standing(writes)
    kept = [*current, *standing([one for one in writes if one not in current])]
    alike = defaultdict(list)
    for one in sorted(kept, key=lambda one: (one.time, one.run)):
        alike[one.replaces_at is None, one.replaces_at and one.parent, *one.inputs, one.columns].append(one)
    return [one for some in alike.values() for one in some[-2:]]


def job_of(job: str, output: str, writes: Iterable[Write]) -> Job:
    """Build the job for one output from its writes. With no inputs it has no output either, which removes it."""
    inputs: dict[str, list[ColumnMap | None]] = defaultdict(list)
    times = []
    for one in writes:
        maps = unpacked(one.columns)
        for name in one.inputs:
            times.append(one.time)
            # A run often says what it did with its columns only at its end. Until then, the last one's word stands.
            inputs[name] += [maps.get(name)] if name in maps or one.replaces_at else []
    key, columns = f"{job} -> {output}", packed({name: merged(maps) for name, maps in inputs.items()})
    return Job(SOURCE, key, sorted(inputs), [output], max(times), columns) if inputs else Job(SOURCE, key, [], [])
