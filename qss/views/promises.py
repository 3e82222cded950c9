"""Judges whether a dataset keeps its contract's promises. A term in doubt is `not_judged`, never `kept`."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from qss.catalog.names import folded
from qss.checks.judging import POLICY_SUITE, CurrentCheck, label
from qss.documents.answers import Promise, PromiseStatus
from qss.model.arrays import numbers
from qss.model.records import FAILING, Check
from qss.model.sources.contracts import Contract, Subject, Term
from qss.model.times import time_text
from qss.scoring import trust
from qss.scoring.mesh import Mesh

Judgement = tuple[PromiseStatus, str]

_CHECK_TYPES = {
    "no_nulls": ("not_null", "expect_column_values_to_not_be_null"),
    "unique": ("unique", "expect_column_values_to_be_unique"),
}


def promises(
    mesh: Mesh, node: int, contracts: Iterable[tuple[Contract, Subject]], checks: list[CurrentCheck], now: datetime
) -> list[Promise]:
    checks = [current for current in checks if current.suite != POLICY_SUITE]
    return [
        Promise(contract=contract.id, dataset=mesh.catalog[node].id, term=term.text, status=status, detail=detail)
        for contract, subject in contracts
        for term in subject.terms
        for status, detail in [_unless_empty(_judge(term, mesh, node, checks, now), mesh, node)]
    ]


def _unless_empty(judgement: Judgement, mesh: Mesh, node: int) -> Judgement:
    on_nothing = judgement[0] == "kept" and mesh.qualities[node].empty_batch
    return ("not_judged", "it was last validated on a batch with no rows") if on_nothing else judgement


def _judge(term: Term, mesh: Mesh, node: int, checks: list[CurrentCheck], now: datetime) -> Judgement:
    if mesh.structure.opted_out[node]:
        return "not_judged", "its domain has opted out of scoring"
    if mesh.catalog[node].candidates:
        return "not_judged", "its name fits several datasets"
    if mesh.catalog[node].dropped_at:
        return "broken", "the dataset was dropped"
    if term.kind == "min_trust":
        return _trust(term, mesh, node)
    if term.kind == "freshness":
        return _freshness(now - timedelta(seconds=term.limit), checks, mesh.qualities[node].validated_at)
    if term.kind == "critical":
        return ("kept", "it has checks") if mesh.qualities[node].validated_at else ("broken", "no check has run on it")
    return _by_checks(term, checks, stale_before=now - mesh.rules(node).stale_after)


def _trust(term: Term, mesh: Mesh, node: int) -> Judgement:
    score, standing = trust.shown(mesh.scores_of(numbers([node])).trust[0]), mesh.qualities[node]
    if score is None:
        return "not_judged", "it has no trust score yet"
    if score < term.limit:
        return "broken", f"it is {score:.2f}"
    if mesh.propagation.received.blocked[node]:
        return "broken", f"it is {score:.2f}, but it is blocked"
    if standing.own is None or standing.stale:
        return "not_judged", f"it is {score:.2f}, but {'its evidence is stale' if standing.stale else 'unverified'}"
    return "kept", f"it is {score:.2f}"


def _freshness(oldest: datetime, checks: list[CurrentCheck], validated_at: datetime | None) -> Judgement:
    if loads := [current.check.loaded_at for current in checks if current.check.loaded_at]:
        loaded_at = datetime.fromtimestamp(max(loads), UTC)
        return "kept" if loaded_at >= oldest else "broken", f"its newest row known is of {time_text(loaded_at)}"
    if validated_at is None:
        return "not_judged", "no check has run on it"
    if late := [c.check for c in checks if c.check.dimension == "timeliness" and c.check.status in FAILING]:
        return "broken", f"the check {label(late[0])} {late[0].status}"
    return "kept" if validated_at >= oldest else "broken", f"it was last validated {time_text(validated_at)}"


def _by_checks(term: Term, checks: list[CurrentCheck], stale_before: datetime) -> Judgement:
    names, columns = set(map(folded, term.checks)), [(folded(name),) for name in term.columns]
    judgements: list[Judgement] = []
    for current in checks:
        check = current.check
        on_column = tuple(map(folded, check.columns)) in columns
        if folded(check.name) in names and (on_column or not columns or not check.columns):
            judgement = _by_status(check)
        elif on_column and folded(check.type or check.name) in _CHECK_TYPES.get(term.kind, ()):
            judgement = _by_rows(check)
        else:
            continue
        too_old = judgement[0] == "kept" and current.time < stale_before
        judgements.append(("not_judged", f"the check {label(check)} is stale") if too_old else judgement)
    return min(
        judgements, key=lambda one: (one[0] != "broken", one[0] != "kept"), default=("not_judged", term.obstacle)
    )


def _by_status(check: Check) -> Judgement:
    statuses: dict[str, PromiseStatus] = {"passed": "kept", "failed": "broken"}
    return statuses.get(check.status, "not_judged"), f"the check {label(check)} {check.status}"


def _by_rows(check: Check) -> Judgement:
    """Judge a term that allows no bad row. A pass is not enough: a check may tolerate bad rows, or skip some."""
    if check.rows_failed:
        return "broken", f"the check {label(check)} found {check.rows_failed:,}"
    if check.status == "passed" and (check.rows_failed is None or " where " in check.name):
        return "not_judged", f"the check {label(check)} passed, but may not have counted every row"
    return _by_status(check)
