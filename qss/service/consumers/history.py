"""A dataset's past, with what stewards decided about each batch."""

from functools import partial

from qss.checks.judging import is_called
from qss.documents.answers import CheckOutcome, ResultView
from qss.documents.operations import HistoryPage, ReconciliationPage
from qss.documents.pipelines import ReconciliationQuery, ReconciliationView
from qss.documents.requests import HistoryQuery
from qss.model.decisions import Decision
from qss.model.records import FAILING, Check, Result
from qss.service.core import Service
from qss.store.mesh import decisions, results
from qss.store.outcomes.history import timeline


def history(service: Service, query: HistoryQuery) -> HistoryPage:
    with service.reading() as (db, snapshot):
        entry = snapshot.mesh.catalog[snapshot.mesh.catalog.find(query.id)]
        names = {*entry.names, *entry.spellings}
        decided = [one for one in decisions.every(db, "override", "reject") if one.dataset in names]
        describe = partial(_describe, decided=decided, pattern=query.check or "*")
        kind = "result" if query.check else query.kind
        return HistoryPage.of(*timeline(db, list(names), kind, query.offset, query.limit, describe), query.offset)


def _describe(result: Result, decided: list[Decision], pattern: str) -> ResultView:
    checks = [
        CheckOutcome.model_validate(check._asdict() | _override_of(check, result, decided))
        for check in result.checks
        if is_called(check, pattern)
    ]
    rejections = (one for one in decided if one.kind == "reject" and not one.revoked_at)
    rejected_by = next((one.actor for one in rejections if any(f.result == result.id for f in one.covers)), None)
    plain = {name: getattr(result, name) for name in ("time", "id", "suite", "partition", "stage", "run_by")}
    return ResultView(**plain, checks=checks, rejected_by=rejected_by)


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
        found = results.reconciling(db, snapshot.mesh.catalog[snapshot.mesh.catalog.find(query.id)].names)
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
