"""Judges whether a dataset keeps its contract's promises. A term in doubt is `not_judged`, never `kept`."""

import re
from collections.abc import Iterable, Iterator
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
from qss.views.uniqueness import uniqueness_of

Judgement = tuple[PromiseStatus, str]
Finding = tuple[CurrentCheck, Judgement]

_NULL_CHECKS = ("not_null", "expect_column_values_to_not_be_null")


def promises(
    mesh: Mesh, node: int, contracts: Iterable[tuple[Contract, Subject]], checks: list[CurrentCheck], now: datetime
) -> list[Promise]:
    checks = [current for current in checks if current.suite != POLICY_SUITE]
    return [
        Promise(contract=contract.id, dataset=mesh.catalog[node].id, term=term.text, status=status, detail=detail)
        for contract, subject in contracts
        for term in subject.terms
        for status, detail in [_unless_empty(_judge(term, subject, mesh, node, checks, now), mesh, node)]
    ]


def _unless_empty(judgement: Judgement, mesh: Mesh, node: int) -> Judgement:
    on_nothing = judgement[0] == "kept" and mesh.qualities[node].empty_batch
    return ("not_judged", "it was last validated on a batch with no rows") if on_nothing else judgement


def _judge(term: Term, subject: Subject, mesh: Mesh, node: int, checks: list[CurrentCheck], now: datetime) -> Judgement:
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
    found = [*_by_name(term, checks)]
    if term.kind == "no_nulls":
        found += _by_nulls(term, checks)
    elif term.kind == "unique":
        table = re.split("[./]", mesh.catalog[node].id.partition("@")[0])[-1]
        found += _by_duplicates(term, subject, table, checks)
    return _worst(term, found, stale_before=now - mesh.rules(node).stale_after)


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


def _worst(term: Term, found: list[Finding], stale_before: datetime) -> Judgement:
    judgements: list[Judgement] = [
        ("not_judged", f"the check {current.label} is stale")
        if judgement[0] == "kept" and current.time < stale_before
        else judgement
        for current, judgement in found
    ]
    return min(
        judgements, key=lambda one: (one[0] != "broken", one[0] != "kept"), default=("not_judged", term.obstacle)
    )


def _by_name(term: Term, checks: list[CurrentCheck]) -> Iterator[Finding]:
    for current in checks:
        check = current.check
        if _is_named(check, term) and (_is_on_column(check, term) or not term.columns or not check.columns):
            yield current, _by_status(check)


def _by_nulls(term: Term, checks: list[CurrentCheck]) -> Iterator[Finding]:
    for current in checks:
        check = current.check
        counts_nulls = folded(check.type or check.name) in _NULL_CHECKS
        if counts_nulls and _is_on_column(check, term) and not _is_named(check, term):
            yield current, _by_rows(check)


def _by_duplicates(term: Term, subject: Subject, table: str, checks: list[CurrentCheck]) -> list[Finding]:
    """A key is unique if a part of it is, and has duplicates if more columns do. The reverse shows nothing."""
    key = [set(map(folded, spellings)) for spellings in term.key or [term.columns]]
    names = set[str]().union(*key)
    required = {folded(name) for other in subject.terms if other.kind == "no_nulls" for name in other.columns}
    # Rows that are alike in more columns may be null in these, and nulls are no duplicates.
    may_be_null = not all(spellings & required for spellings in key)
    found, perhaps_alike = list[Finding](), list[Finding]()
    for current in checks:
        if _is_named(current.check, term) or not (tested := uniqueness_of(current.check, table, names)):
            continue
        within, covers = tested.columns <= names, all(spellings & tested.columns for spellings in key)
        judgement = _by_rows(current.check)
        if judgement[0] != "broken":
            # A test of an ephemeral model saw other rows: a join on the way here may have doubled them.
            if within and current.check.concerns != "inputs":
                found.append((current, judgement))
        elif covers and (within or not may_be_null):
            (perhaps_alike if tested.concatenated else found).append((current, judgement))
    passes = [current for current, judgement in found if judgement[0] == "kept"]
    return found + [one for one in perhaps_alike if not any(_outdates(other, one[0]) for other in passes)]


def _outdates(passed: CurrentCheck, failed: CurrentCheck) -> bool:
    """Whether the pass saw the rows that the failure did, or newer ones in their place."""
    is_alike = (passed.partition, passed.data_source) == (failed.partition, failed.data_source)
    return is_alike and (passed.result == failed.result or passed.time >= failed.time)


def _is_named(check: Check, term: Term) -> bool:
    return folded(check.name) in map(folded, term.checks)


def _is_on_column(check: Check, term: Term) -> bool:
    return len(check.columns) == 1 and folded(check.columns[0]) in map(folded, term.columns)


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
