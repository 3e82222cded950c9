"""The one road into the store, for every source."""

from collections import defaultdict

from sqlalchemy import Connection

from qss.formats import recognise
from qss.formats.context import Context
from qss.model.documents import IngestReport
from qss.model.errors import InvalidInput
from qss.model.records import Dataset, Edge, Job, Records, Result
from qss.model.requests import Upload
from qss.scoring.evidence import current_evidence
from qss.service.core import Service
from qss.store import lineage, policies, results
from qss.store.database import next_revision

PLAIN = "plain"
"""All files in the plain format are one source."""

MAX_NOTICES = 20


def ingest(service: Service, upload: Upload) -> IngestReport:
    return _store(service, upload, _read(service, upload))


def post_results(service: Service, upload: Upload) -> IngestReport:
    records = _read(service, upload)
    if records.edges or records.jobs or records.datasets:
        raise InvalidInput(f"{upload.filename}: this is lineage, which goes to /ingest")
    return _store(service, upload, records)


def store_records(db: Connection, records: Records) -> IngestReport:
    edges, lineage_changed = _store_lineage(db, records)
    if lineage_changed:
        next_revision(db, structure=True)
    new = results.unseen(db, records.results)
    if new:
        _store_results(db, new)
    notices = list(dict.fromkeys(records.notices))[:MAX_NOTICES]
    return IngestReport(results=len(new), duplicates=len(records.results) - len(new), edges=edges, notices=notices)


def _read(service: Service, upload: Upload) -> Records:
    context = Context(service.clock(), upload.dataset, upload.datasets)
    try:
        records = recognise.read(upload.content, context)
    except InvalidInput as error:
        raise type(error)(f"{upload.filename}: {error}") from None
    named = sorted({result.dataset for result in records.results})
    if upload.dataset and named and upload.dataset not in named:
        records.notices.append(f"its results name their own dataset, {named[0]}; to change that, use --map NAME=ID")
    return records


def _store(service: Service, upload: Upload, records: Records) -> IngestReport:
    with service.store.write() as db:
        report = store_records(db, records)
    if upload.score:
        service.on_change()
    return report


def _store_lineage(db: Connection, records: Records) -> tuple[int, bool]:
    """Returns the number of new edges, and whether anything changed."""
    jobs = [*records.jobs, *_plain_jobs(db, records.edges)]
    new_edges, changed = 0, False
    for source in {job.source for job in jobs} | {record.source for record in records.datasets}:
        oldest_first = sorted((job for job in jobs if job.source == source), key=_version)
        newest = {job.key: job for job in oldest_first}
        stored = lineage.jobs_keyed(db, source, list(newest))
        newer = [job for key, job in newest.items() if key not in stored or _replaces(job, stored[key])]
        lineage.save_jobs(db, source, newer)
        new_edges += sum(_count_new_edges(job, stored.get(job.key)) for job in newer)

        described = {record.name: record for record in records.datasets if record.source == source}
        mentioned = {name for job in oldest_first for name in (*job.inputs, *job.outputs)}
        known = lineage.datasets_named(db, list(mentioned | described.keys()))
        datasets = [record for name, record in described.items() if known.get((source, name)) != record]
        datasets += [Dataset(source, name) for name in mentioned - described.keys() if (source, name) not in known]
        lineage.save_datasets(db, source, datasets)
        changed |= bool(newer or datasets)
    return new_edges, changed


def _plain_jobs(db: Connection, edges: list[Edge]) -> list[Job]:
    """Plain edges are kept as one job per downstream dataset, whose inputs only grow."""
    inputs = defaultdict(set)
    for edge in edges:
        inputs[edge.downstream].add(edge.upstream)
    for downstream, job in lineage.jobs_keyed(db, PLAIN, list(inputs)).items():
        inputs[downstream].update(job.inputs)
    return [Job(PLAIN, downstream, sorted(upstreams), [downstream]) for downstream, upstreams in inputs.items()]


def _version(job: Job) -> float:
    return job.changed_at.timestamp() if job.changed_at else 0


def _replaces(job: Job, stored: Job) -> bool:
    return job != stored and _version(job) >= _version(stored)


def _count_new_edges(job: Job, stored: Job | None) -> int:
    inputs, outputs = set(job.inputs), set(job.outputs)
    known = len(inputs.intersection(stored.inputs)) * len(outputs.intersection(stored.outputs)) if stored else 0
    return len(inputs) * len(outputs) - known


def _store_results(db: Connection, new: list[Result]) -> None:
    """Add them, and put aside those that they make obsolete, so that scoring never reads a dataset's whole past."""
    by_name = defaultdict(list)
    for result in new:
        by_name[result.dataset].append(result)
    names = list(by_name)
    standing = results.needed_for(db, names)
    retirements, window = results.retirements_by_name(db), policies.current(db).widest_partition_window

    needed = set()
    for name, arrivals in by_name.items():
        # A late batch makes its whole run newer, so the run's other batches may count again.
        runs = {result.run for result in arrivals if result.run} if name in standing else set()
        revived = [result for run in runs for result in results.put_aside_in_run(db, name, run)]
        evidence = current_evidence([*standing.get(name, ()), *revived, *arrivals], retirements.get(name, ()), window)
        needed |= {(result.id, name) for result in evidence.needed}
    were_needed = {(result.id, name) for name, some in standing.items() for result in some}
    arrived = {(result.id, result.dataset) for result in new}
    results.set_needed(db, {key: key in needed for key in were_needed ^ (needed - arrived)})
    results.add(db, new, needed)

    first_seen = set(names) - results.known_names(db, names)
    in_lineage = {name for _, name in lineage.datasets_named(db, list(first_seen))}
    results.mark_changed(db, names, next_revision(db, structure=bool(first_seen - in_lineage)))
