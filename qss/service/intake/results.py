"""Store results, and put aside those that they make obsolete, so that scoring never reads a dataset's whole past."""

from collections import defaultdict
from collections.abc import Mapping

from sqlalchemy import Connection

from qss.checks.evidence import Evidence, current_evidence, replaces_all
from qss.checks.first_passes import is_tracked, with_passes_of
from qss.documents.reports import IngestReport
from qss.model.records import FAILING, Result, Retirement, SentFor
from qss.service.intake.stored_evidence import Needed, StoredEvidence
from qss.store.mesh import first_passes, lineage, policies, results, senders
from qss.store.mesh.changes import next_revision, next_structure

MAX_REPEATS_NAMED = 10


def store_results(
    db: Connection, arrivals: list[Result], sent_for: Mapping[str, SentFor] | None = None
) -> IngestReport:
    """`sent_for` is by name, and is given if the sender acts for only some domains."""
    new = results.unseen(db, arrivals) if arrivals else []
    report = IngestReport(results=len(new), duplicates=len(arrivals) - len(new))
    if new:
        _add(db, new, report)
        note_names(db, {one.dataset for one in new}, sent_for)
    for result in _taken_for_old(db, arrivals, new)[:MAX_REPEATS_NAMED] if report.duplicates else ():
        (report.errors if result.fails else report.notices).append(
            f"a result of {result.dataset} has no time and is the same as one that has since been replaced, "
            "so it does not count; if it is from a new run, give it a `time`"
        )
    return report


def store_retirements(db: Connection, retirements: list[Retirement]) -> None:
    if retirements:
        results.add_retirements(db, retirements)
        next_structure(db, (one.dataset for one in retirements))


def _taken_for_old(db: Connection, arrivals: list[Result], new: list[Result]) -> list[Result]:
    """The undated arrivals that equal an obsolete result. Each may be a file read twice, or a real relapse."""
    fresh = {result.id for result in new}
    repeats = [result for result in arrivals if result.undated and result.id not in fresh]
    current = {id_ for id_, _ in results.needed_among(db, [(result.id, result.dataset) for result in repeats])}
    return sorted((result for result in repeats if result.id not in current), key=lambda result: not result.fails)


def _add(db: Connection, new: list[Result], report: IngestReport) -> None:
    by_name = defaultdict(list)
    for result in new:
        by_name[result.dataset].append(result)
    names = list(by_name)
    retirements = results.retirements_by_name(db, names)
    alone = [some[0] for name, some in by_name.items() if len(some) == 1 and name not in retirements]
    needed = _replace_unread(db, alone)
    replaced = {name for _, name in needed}
    if others := {name: some for name, some in by_name.items() if name not in replaced}:
        needed |= _weigh_against_stored(db, others, retirements, report)
    results.add(db, new, needed)
    _note_first_passes(db, by_name)
    obsolete = (result for result in new if (result.id, result.dataset) not in needed)
    report.outranked = sum(any(check.status in FAILING for check in result.checks) for result in obsolete)


def note_names(db: Connection, names: set[str], meant: Mapping[str, SentFor] | None) -> None:
    """Mark the names as changed. One that has come from someone who acts for every domain is open to all for good."""
    sent_for = {name: meant.get(name) if meant else None for name in sorted(names)}
    known = senders.of_results(db, [*sent_for])
    first_seen = {name: one for name, one in sent_for.items() if name not in known}
    described = {one.name for one in lineage.datasets_named(db, [*first_seen]).values() if not one.is_reference}
    new_names = first_seen.keys() - described
    results.mark_changed(db, [*known], first_seen, next_structure(db, new_names) if new_names else next_revision(db))
    senders.set_of_results(db, {name: sent_for[name] for name, old in known.items() if old and old != sent_for[name]})


def note_profiled(db: Connection, names: set[str], meant: Mapping[str, SentFor] | None) -> None:
    """As `note_names`. A profile changes nothing of a name that is known from this sender, and was never retired."""
    known, retired = senders.of_results(db, [*names]), results.retirements_by_name(db, [*names])
    same = {name for name, sent_for in known.items() if sent_for in (None, meant and meant[name])}
    if news := names - (same - retired.keys()):
        note_names(db, news, meant)


def _replace_unread(db: Connection, arrivals: list[Result]) -> Needed:
    """The usual case, quickly: a dataset's one arrival replaces all its evidence. Returns the arrivals that do."""
    arrivals = [one for one in arrivals if one.partition is None]
    stored = results.headers(db, [one.dataset for one in arrivals])
    continued = results.known_runs(db, {(one.dataset, one.run) for one in arrivals if one.run})
    replacing = [
        one
        for one in arrivals
        if (one.dataset, one.run) not in continued and replaces_all(one, stored.get(one.dataset, ()))
    ]
    results.set_needed(db, {(old.id, old.dataset): False for one in replacing for old in stored.get(one.dataset, ())})
    return {(one.id, one.dataset): None for one in replacing}


def _weigh_against_stored(
    db: Connection, by_name: dict[str, list[Result]], retirements: dict[str, list[Retirement]], report: IngestReport
) -> Needed:
    """Work out each name's evidence anew, and put aside the stored results that it no longer needs."""
    stored, window = StoredEvidence(db, by_name, retirements), policies.current(db).widest_partition_window
    needed: Needed = {}
    for name, arrivals in by_name.items():
        evidence = current_evidence([*stored.of(name), *arrivals], retirements.get(name, ()), window)
        needed |= stored.with_shadows(name, evidence.needed, window)
        report.notices += _failing_elsewhere(evidence, arrivals)
    stored.save(needed)
    return needed


def _failing_elsewhere(evidence: Evidence, arrivals: list[Result]) -> list[str]:
    """A notice if the suite still fails in another data source, so the sender knows why a pass did not clear it."""
    arrived = {(one.suite, one.data_source) for one in arrivals if one.data_source}
    failed = (result for check, result in evidence.reports if arrived and check.status in FAILING)
    return [
        f"{result.dataset} still fails in {result.data_source}, which a run in {source} cannot clear; see `qss doctor`"
        for result in failed
        for suite, source in arrived
        if result.data_source and suite == result.suite and (suite, result.data_source) not in arrived
    ][:1]


def _note_first_passes(db: Connection, by_name: Mapping[str, list[Result]]) -> None:
    names = [name for name, some in by_name.items() if any(is_tracked(c) for one in some for c in one.checks)]
    known = first_passes.of(db, names)
    now_known = {name: with_passes_of(known.get(name, {}), by_name[name]) for name in names}
    first_passes.save(db, {name: passes for name, passes in now_known.items() if passes != known.get(name, {})})
