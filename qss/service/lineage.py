"""Store datasets and jobs, so that neither their order nor their repetition matters."""

from collections import defaultdict

from sqlalchemy import Connection

from qss.model.records import Dataset, Edge, Job
from qss.store import lineage
from qss.store.database import next_revision

PLAIN = "plain"
"""All files in the plain format are one source."""


def store_lineage(db: Connection, datasets: list[Dataset], jobs: list[Job], all_of: str | None = None) -> int:
    """Returns the number of new edges. `all_of` names a source of which these are all the records that stand."""
    new_edges, changed = 0, False
    for source in {job.source for job in jobs} | {record.source for record in datasets} | set(filter(None, [all_of])):
        newest = {job.key: job for job in sorted(jobs, key=_version) if job.source == source}
        stored = lineage.jobs_keyed(db, source, list(newest))
        newer = [
            job
            for key, job in newest.items()
            if job != stored.get(key) and (all_of or _version(job) >= _version(stored.get(key, job)))
        ]
        lineage.save_jobs(db, source, newer)
        new_edges += sum(_count_new_edges(job, stored.get(job.key)) for job in newer)

        described = {record.name: record for record in datasets if record.source == source}
        names = {name for job in jobs if job.source == source for name in (*job.inputs, *job.outputs)} | set(described)
        known = lineage.datasets_named(db, list(names))
        described |= {
            name: Dataset(source, name) for name in names - set(described) if all_of or (source, name) not in known
        }
        different = [record for name, record in described.items() if known.get((source, name)) != record]
        lineage.save_datasets(db, source, different)
        removed = source == all_of and lineage.keep_only(db, source, names, set(newest))
        changed |= bool(newer or different or removed)
    if changed:
        next_revision(db, structure=True)
    return new_edges


def plain_jobs(db: Connection, edges: list[Edge]) -> list[Job]:
    """Plain edges are kept as one job per downstream dataset, whose inputs only grow."""
    inputs = defaultdict(set)
    for edge in edges:
        inputs[edge.downstream].add(edge.upstream)
    for downstream, job in lineage.jobs_keyed(db, PLAIN, list(inputs)).items():
        inputs[downstream].update(job.inputs)
    return [Job(PLAIN, downstream, sorted(upstreams), [downstream]) for downstream, upstreams in inputs.items()]


def _version(job: Job) -> float:
    return job.changed_at.timestamp() if job.changed_at else 0


def _count_new_edges(job: Job, stored: Job | None) -> int:
    inputs, outputs = set(job.inputs), set(job.outputs)
    known = len(inputs.intersection(stored.inputs)) * len(outputs.intersection(stored.outputs)) if stored else 0
    return len(inputs) * len(outputs) - known
