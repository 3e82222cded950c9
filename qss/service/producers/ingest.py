"""Stores the records of every source. All input reaches the store through here."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import cache, partial, reduce
from typing import TypeVar

from sqlalchemy import Connection

from qss.catalog.datasets import Catalog
from qss.documents.reports import IngestReport
from qss.documents.requests import Upload
from qss.model.access import ANONYMOUS, Caller
from qss.model.errors import Forbidden, InvalidInput, QssError
from qss.model.profiles import is_measured
from qss.model.records import Result
from qss.model.sources.intake import Effects, Records
from qss.service.core import Service
from qss.service.intake.contracts import store_contract
from qss.service.intake.dbt import MayUse, MustKeepRunsOut, store_invocation, store_manifest
from qss.service.intake.definitions import outline, store_definitions, without_outline
from qss.service.intake.entities import derive_lineage, store_entities
from qss.service.intake.lineage import store_builds, store_edges
from qss.service.intake.profiles import store_profiles
from qss.service.intake.renames import carry_over
from qss.service.intake.results import note_profiled, store_results, store_retirements
from qss.service.intake.runs import store_events
from qss.service.producers.authorisation import authorisation_for
from qss.service.producers.uploads import naming, read_upload
from qss.sources.plain.counts import result_profiles
from qss.store.database import lock, revisions
from qss.store.mesh.definitions import save_outlines
from qss.store.outcomes import scoring

MAX_NOTICES = 20

Key = TypeVar("Key")


def ingest(service: Service, upload: Upload) -> IngestReport:
    records = read_upload(service, upload)
    with naming(upload):
        report = store(service, records, upload.score)
    report.errors = [f"{upload.filename}: {error}" for error in report.errors]
    return report


def post_results(service: Service, upload: Upload) -> IngestReport:
    records = read_upload(service, upload)
    with naming(upload):
        if not records.holds_only("results"):
            raise InvalidInput("this holds more than results, so it goes to /ingest")
        report = store(service, records, upload.score)
        if records.errors:  # the sender may look at nothing but the status
            raise InvalidInput(f"{records.errors[0]}; what could be read was stored")
    return report


def store(service: Service, records: Records, then_score: bool = True) -> IngestReport:
    """Store the records in one transaction. If the caller may not write some part, nothing is stored."""
    if not service.caller.acts_for_all or any(run.renames for run in records.runs):
        service.snapshot()  # their names are matched in the mesh, and others need not wait while it is made
    try:
        # Storing a manifest changes it, so of several, none may be stored twice.
        return _store(service, records, then_score, keep_runs_out=len(records.manifests) > 1)
    except MustKeepRunsOut:  # their lock has to be taken before the write lock
        return _store(service, records, then_score, keep_runs_out=True)


def _store(service: Service, records: Records, then_score: bool, keep_runs_out: bool) -> IngestReport:
    with service.store.write(locking=not keep_runs_out) as db:
        if keep_runs_out:
            scoring.keep_runs_out(db)
            lock(db)
        before = revisions(db)
        name_index = cache(partial(service.name_index, before))
        authorisation = authorisation_for(service, db)
        admitted = authorisation.admit(records)
        effects = _store_lineage(
            db, admitted, service.clock(), authorisation.may_use, lambda: name_index().committed, keep_runs_out
        )
        confirmed = authorisation.confirm(admitted, effects)
        store_retirements(db, confirmed.retirements)
        report = store_results(db, _signed(confirmed.results, service.caller), confirmed.sent_for)
        store_builds(db, effects.builds)
        save_outlines(db, effects.outlines, service.clock())
        store_definitions(db, effects.definitions)
        changed_profiles = store_profiles(db, confirmed.profiles, service.clock())
        statements = without_outline(db, [one for one in records.statements if one.dataset in effects.touched])
        if measured := {one.dataset for one in changed_profiles if is_measured(one.series)}:
            note_profiled(db, measured, confirmed.sent_for)
        reported = {result.dataset for result in confirmed.results}
        carry_over(db, effects.renames, reported, name_index)
        changed = revisions(db) != before
    if statements:
        outline(service.store, statements, service.clock())
    if changed and then_score:
        service.on_change()
    report.profiles = len(changed_profiles)
    report.edges, report.errors = effects.new_edges, records.errors + effects.errors + report.errors
    report.notices = list(dict.fromkeys(report.notices + effects.notices))[:MAX_NOTICES]
    return report


def read_and_store_each(service: Service, readers: Mapping[Key, Callable[[], Records]]) -> dict[Key, str]:
    """Read and store each item, and return the problem of each that failed. The others are stored."""
    readable, problems = {}, {}
    for key, read in readers.items():
        try:
            readable[key] = read()
        except InvalidInput as error:
            problems[key] = str(error)
    refusals = zip(readable, store_each(service, [*readable.values()]), strict=True)
    problems |= {key: str(refusal) for key, refusal in refusals if refusal}
    return problems | {key: records.errors[0] for key, records in readable.items() if records.errors}


def store_each(service: Service, parts: list[Records]) -> list[QssError | None]:
    """Store the parts, and return each one's error or None. A refused batch is split in halves and tried again."""
    try:
        store(service, reduce(Records.add, parts, Records()))
    except (InvalidInput, Forbidden) as error:
        half = len(parts) // 2
        return store_each(service, parts[:half]) + store_each(service, parts[half:]) if half else [error]
    return [None] * len(parts)


def _store_lineage(
    db: Connection, records: Records, now: datetime, may_use: MayUse, catalog: Callable[[], Catalog], runs_are_out: bool
) -> Effects:
    """Store everything but results, which it only gathers: some can be placed only once their lineage is stored."""
    effects = Effects(notices=[*records.notices])
    (effects.incidental_results if records.runs else effects.results).extend(records.results)
    effects.profiles += result_profiles(records.results)
    if records.edges or records.source:
        effects.add(store_edges(db, records.edges, records.source))
    if records.entities and store_entities(db, records.entities):
        effects.add(derive_lineage(db, now))
    if records.runs:
        effects.add(store_events(db, records.runs, records.facets, now))
    for manifest in records.manifests:
        effects.add(store_manifest(db, manifest, now, may_use, catalog, runs_are_out))
    for invocation in records.invocations:
        effects.add(store_invocation(db, invocation, may_use))
    for contract in records.contracts:
        effects.add(store_contract(db, contract))
    return effects


def _signed(results: list[Result], caller: Caller) -> list[Result]:
    """Add the token's name to each result's `run_by`, because anyone can claim a name."""
    if not caller.over_api or caller.name == ANONYMOUS:
        return results
    return [replace(one, run_by=f"{one.run_by} ({caller.name})" if one.run_by else caller.name) for one in results]
