"""A dataset's past, with what stewards decided about each batch."""

from functools import cache

from qss.checks.judging import is_called, label
from qss.documents.answers import CheckChange, CheckOutcome, ResultView
from qss.documents.operations import HistoryPage, ReconciliationPage
from qss.documents.pipelines import ReconciliationQuery, ReconciliationView
from qss.documents.requests import HistoryQuery
from qss.model.decisions import Decision
from qss.model.records import FAILING, Check, Result
from qss.service.core import Service
from qss.store.mesh import decisions, results
from qss.store.outcomes.history import predecessors, timeline


def history(service: Service, query: HistoryQuery) -> HistoryPage:
    with service.reading() as (db, snapshot):
        entry = snapshot.mesh.catalog[snapshot.mesh.find_any(query.id)]
        names = {*entry.names, *entry.spellings}
        decided = [one for one in decisions.every(db, "override", "reject") if one.datasets & names]
        earlier = cache(lambda: predecessors(db, list(names)))

        def describe(result: Result) -> ResultView:
            serial = earlier().get(result.id)
            return _describe(result, results.by_serial(db, serial) if serial else None, decided, query.check or "*")

        kind = "result" if query.check else query.kind
        return HistoryPage.of(*timeline(db, list(names), kind, query.offset, query.limit, describe), query.offset)


def _describe(result: Result, before: Result | None, decided: list[Decision], pattern: str) -> ResultView:
    checks = [
        CheckOutcome.model_validate(check._asdict() | _override_of(check, result, decided))
        for check in result.checks
        if is_called(check, pattern)
    ]
    rejections = (one for one in decided if one.kind == "reject" and not one.revoked_at)
    rejected_by = next((one.actor for one in rejections if any(f.result == result.id for f in one.covers)), None)
    plain = {name: getattr(result, name) for name in ("time", "id", "suite", "partition", "stage", "run_by")}
    return ResultView(**plain, checks=checks, rejected_by=rejected_by, changes=_changes(result, before, pattern))


def _changes(result: Result, before: Result | None, pattern: str) -> list[CheckChange]:
    """The checks whose status differs. One that only one of the results lists counts if it fails there."""
    old, new = (
        {label(check): check.status for check in checks if is_called(check, pattern)}
        for checks in (before.checks if before else [], result.checks)
    )
    changes = []
    for name in new if result.partial or not result.checks else new | old:
        was, now = old.get(name), new.get(name)
        if was != now and ((was and now) or (was or now) in FAILING):
            changes.append(CheckChange(name=name, before=was, after=now))
    return sorted(changes, key=lambda change: change.after not in FAILING)


def _override_of(check: Check, result: Result, decided: list[Decision]) -> dict[str, object]:
    """The override that was given for this failure, or was in force when it arrived, even if it has since ended."""
    identity = (result.suite, check.name, check.columns)
    for one in decided:
        if one.kind == "override" and one.excuses(identity, result.id):
            given_for_it = any(f.check == identity and f.result == result.id for f in one.covers)
            if given_for_it or (
                check.status in FAILING and one.time <= result.received_at and one.stands(result.received_at)
            ):
                return {"override": one.id, "override_revoked": one.revoked_at is not None}
    return {}


def reconciliations(service: Service, query: ReconciliationQuery) -> ReconciliationPage:
    with service.reading() as (db, snapshot):
        found = results.reconciling(db, snapshot.mesh.catalog[snapshot.mesh.find_any(query.id)].names)
    rows = [(result, check) for result in found for check in result.checks if check.issues_open is not None]
    views = [
        ReconciliationView(
            time=result.time,
            suite=result.suite,
            partition=result.partition,
            check=check.name,
            status=check.status,
            checked=check.rows_checked,
            issues=check.rows_failed,
            open=check.issues_open or 0,
            fixed=check.issues_fixed,
        )
        for result, check in rows[query.window]
    ]
    return ReconciliationPage.of(views, len(rows), query.offset)
