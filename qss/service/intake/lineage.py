"""Store what one source says of datasets and jobs. Saying it again changes nothing."""

from collections import defaultdict
from dataclasses import replace
from itertools import chain

from sqlalchemy import Connection

from qss.model.records import Build, Dataset, Edge, Job
from qss.model.sources.intake import Effects, LineageDelta
from qss.service.intake.lineage_history import lost_by_jobs, remember
from qss.store.database import revisions
from qss.store.mesh import builds, lineage, policies, unsettled
from qss.store.mesh.changes import next_revision, next_structure

PLAIN = "plain"
"""The source of all files in the plain format that were given no other."""


def store_lineage(db: Connection, delta: LineageDelta) -> Effects:
    source, datasets, jobs, whole, changed_at, ended = delta
    keyed = {job.key: job for job in jobs}
    stored = lineage.jobs_of(db, source) if whole else lineage.jobs_keyed(db, source, list(keyed))
    standing = {key: job for key, job in keyed.items() if job.inputs or job.outputs}
    changed = [(stored.get(key), job) for key, job in standing.items() if job != stored.get(key)]
    gone = [job for key, job in stored.items() if key not in standing]

    described = {record.name: record for record in datasets}
    names = {name for job in standing.values() for name in (*job.inputs, *job.outputs)} | described.keys()
    known = lineage.datasets_named(db, list(names))
    described |= {
        name: Dataset(source, name) for name in names - described.keys() if whole or (source, name) not in known
    }
    different = [
        (known.get((source, name)), new) for name, new in described.items() if known.get((source, name)) != new
    ]
    forgotten = lineage.names_of(db, source) - names if whole else set()

    revision = None
    if gone or forgotten or _reshapes_mesh(db, changed, different):
        outputs = (name for job in (*gone, *chain(*changed)) if job for name in job.outputs)
        revision = next_structure(db, [*outputs, *forgotten, *(new.name for _, new in different)])
    lineage.save_jobs(db, changed)
    lineage.remove_jobs(db, source, gone)
    lineage.save_datasets(db, [record for _, record in different], revision)
    lineage.remove_datasets(db, source, list(forgotten))
    rewired = [*((old, new) for old, new in changed if not _same_edges(old, new)), *((old, None) for old in gone)]
    if changed_at:
        ended = [*ended, *lost_by_jobs(db, [(old, new) for old, new in rewired if old], changed_at)]
    remember(db, ended)
    return Effects(
        new_edges=sum(_count_new_edges(*pair) for pair in changed),
        touched={name for pair in rewired for job in pair if job for name in job.outputs},
        added=[new for old, new in different if old is None],
        forgotten=forgotten,
    )


def store_edges(db: Connection, edges: list[Edge], name: str | None) -> Effects:
    """Store plain edges, as one job per downstream dataset. A named source's are replaced; others only add up."""
    inputs = defaultdict(set)
    for edge in edges:
        inputs[edge.downstream].add(edge.upstream)
    for downstream, job in {}.items() if name else lineage.jobs_keyed(db, PLAIN, list(inputs)).items():
        inputs[downstream].update(job.inputs)
    source = plain_source(name)
    jobs = (Job(source, downstream, sorted(upstreams), [downstream]) for downstream, upstreams in inputs.items())
    effects = store_lineage(db, LineageDelta(source, jobs=jobs, whole=bool(name)))
    effects.touched |= inputs.keys()
    return effects


def plain_source(name: str | None) -> str:
    return f"{PLAIN}:{name}" if name else PLAIN


def store_builds(db: Connection, arrivals: list[Build]) -> None:
    """Store builds. The revision moves only if they could change an answer, which most cannot."""
    if arrivals:
        matters = (
            any(build.kind in builds.NO_BUILD for build in arrivals)
            or unsettled.any_failure(db)
            or policies.current(db).expects_builds
            or builds.any_still_failed(db)
        )
        builds.save(db, arrivals, next_revision(db) if matters else revisions(db).revision)


def _reshapes_mesh(
    db: Connection, jobs: list[tuple[Job | None, Job]], datasets: list[tuple[Dataset | None, Dataset]]
) -> bool:
    """Whether these changes alter the mesh's structure. A new time alone does so only if it passes a drop."""
    if not all(_same_edges(old, new) for old, new in jobs):
        return True
    if not all(old and replace(old, written_at=new.written_at) == new for old, new in datasets):
        return True
    times = [job.changed_at for pair in jobs for job in pair if job]
    times += [record.written_at for pair in datasets for record in pair if record]
    return bool(times) and (not all(times) or lineage.any_drop_since(db, min(filter(None, times))))


def _same_edges(old: Job | None, new: Job) -> bool:
    return old is not None and (old.inputs, old.outputs, old.columns) == (new.inputs, new.outputs, new.columns)


def _count_new_edges(old: Job | None, new: Job) -> int:
    inputs, outputs = set(new.inputs), set(new.outputs)
    known = len(inputs.intersection(old.inputs)) * len(outputs.intersection(old.outputs)) if old else 0
    return len(inputs) * len(outputs) - known
