"""The one road into the store, for every source."""

from collections import defaultdict

from sqlalchemy import Connection

from qss.formats import recognise
from qss.formats.context import Context
from qss.model.access import ANONYMOUS
from qss.model.documents import IngestReport
from qss.model.errors import Forbidden, InvalidInput
from qss.model.records import FAILING, Records, Result
from qss.model.requests import Upload
from qss.scoring.evidence import current_evidence
from qss.service.core import Service
from qss.service.entities import derive_lineage, store_entities
from qss.service.lineage import plain_jobs, store_lineage
from qss.service.permissions import check_records
from qss.store import lineage, policies, results
from qss.store.database import next_revision

MAX_NOTICES = 20


def ingest(service: Service, upload: Upload) -> IngestReport:
    return _store(service, upload, _read(service, upload))


def post_results(service: Service, upload: Upload) -> IngestReport:
    records = _read(service, upload)
    if records.edges or records.jobs or records.datasets or records.entities:
        raise InvalidInput(f"{upload.filename}: this is lineage, which goes to /ingest")
    return _store(service, upload, records)


def store_records(db: Connection, records: Records) -> IngestReport:
    edges = store_lineage(db, records.datasets, [*records.jobs, *plain_jobs(db, records.edges)])
    if records.entities and store_entities(db, records.entities):
        edges += derive_lineage(db)
    new = results.unseen(db, records.results)
    outranked = _store_results(db, new) if new else 0
    notices = list(dict.fromkeys(records.notices))[:MAX_NOTICES]
    return IngestReport(
        results=len(new), duplicates=len(records.results) - len(new), outranked=outranked, edges=edges, notices=notices
    )


def _read(service: Service, upload: Upload) -> Records:
    with service.store.read() as db:
        ignored_types = policies.current(db).defaults.atlas_ignore_types
    context = Context(service.clock(), upload.dataset, upload.datasets, ignored_types, upload.call_began)
    try:
        records = recognise.read(upload.content, context)
    except InvalidInput as error:
        raise type(error)(f"{upload.filename}: {error}") from None
    named = sorted({result.dataset for result in records.results})
    if upload.dataset and named and upload.dataset not in named:
        records.notices.append(f"its results name their own dataset, {named[0]}; to change that, use --map NAME=ID")
    return records


def _store(service: Service, upload: Upload, records: Records) -> IngestReport:
    try:
        check_records(service, records)
    except Forbidden as error:
        raise Forbidden(f"{upload.filename}: {error}") from None
    for result in records.results if service.caller.over_api else ():
        if service.caller.name != ANONYMOUS:  # anyone can claim a name, so the token's goes with it
            result.run_by = f"{result.run_by} ({service.caller.name})" if result.run_by else service.caller.name
    with service.store.write() as db:
        report = store_records(db, records)
    if upload.score:
        service.on_change()
    return report


def _store_results(db: Connection, new: list[Result]) -> int:
    """Add them, and put aside those that they make obsolete, so that scoring never reads a dataset's whole past.

    Returns how many of them hold a failure that was obsolete when it came.
    """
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
    obsolete = (result for result in new if (result.id, result.dataset) not in needed)
    return sum(any(check.status in FAILING for check in result.checks) for result in obsolete)
