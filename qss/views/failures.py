"""Puts what a failed check found into words, and says how to run it again."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from qss.checks.judging import BUILD_SUITE, CurrentCheck
from qss.documents.failures import FailedCheck, FailureDetail
from qss.gate.comparisons import awaited_by
from qss.model.details import Detail
from qss.model.records import FAILING, Check
from qss.model.shell import about, command
from qss.model.sources.dbt import SOURCE
from qss.model.sources.dbt_models import target_of
from qss.model.words import count
from qss.scoring.mesh import Mesh

_DBT_UNITS = {
    **dict.fromkeys(("not_null", "relationships", "accepted_range", "expression_is_true", "not_empty_string"), "row"),
    "unique": "duplicated value",
    "unique_combination_of_columns": "duplicated combination",
    "accepted_values": "unexpected value",
}
"""What each result of a test's query is. Any other query may return rows, groups or a single total."""
_DBT_LOG = "dbt's log or run_results.json"


class _Run(NamedTuple):
    """What checks must have in common for one dbt command to run them."""

    is_freshness: bool
    target: str | None
    source: str | None

    def selecting(self, selectors: list[str]) -> str | None:
        target, source = _option("--target", self.target), _option("--source", self.source)
        if not self.is_freshness:
            return command("qss", "dbt", "build", *source, "--select", *selectors, *target)
        measure = command("dbt", "source", "freshness", "--select", *selectors, *target)
        ingest = command("qss", "ingest", "target/sources.json", *source)
        return measure and ingest and f"{measure}; {ingest}"


def failed_check(mesh: Mesh, node: int, dataset: str, current: CurrentCheck) -> FailedCheck:
    return FailedCheck(
        **dict(_detail(mesh, node, current)),
        dataset=dataset,
        check=current.label,
        suite=current.suite,
        errored=current.check.status == "errored",
        blocks=current.blocks,
    )


def failure_detail(mesh: Mesh, node: int, current: CurrentCheck) -> FailureDetail | None:
    return _detail(mesh, node, current) if current.check.status in FAILING and not current.anomaly else None


def reruns(mesh: Mesh, node: int, failing: Sequence[CurrentCheck]) -> list[str]:
    """The dbt commands that run these checks again: one for each target, since a pass on another clears nothing.

    A test that reads a table below its own may need the models between to run too. `qss dbt rebuild` knows those.
    """
    runs: dict[_Run, dict[str, None]] = defaultdict(dict)
    rebuilds = []
    for current in failing:
        if not (detail := current.check.detail) or not detail.selectors:
            continue
        if current.blocks and _reads_below(mesh, node, current):
            rebuilds.append(about("dbt rebuild", mesh.catalog[node].id, *_option("--source", detail.source)))
            continue
        for selector in detail.selectors:
            runs[_Run(selector.startswith("source:"), target_of(current.data_source), detail.source)][selector] = None
    commands = [*(run.selecting([*selectors]) for run, selectors in runs.items()), *rebuilds]
    return list(filter(None, dict.fromkeys(commands)))


def _reads_below(mesh: Mesh, node: int, current: CurrentCheck) -> bool:
    compared = mesh.structure.failure(node, current).also_reads
    return bool(compared) and not set(compared).isdisjoint(awaited_by(mesh, node).jobs.tolist())


def _option(name: str, value: str | None) -> list[str]:
    return [name, value] if value else []


def _detail(mesh: Mesh, node: int, current: CurrentCheck) -> FailureDetail:
    check, detail = current.check, current.check.detail or Detail()
    is_dbt = current.suite.startswith(f"{SOURCE}:") or (current.suite == BUILD_SUITE and bool(check.detail))
    rows, found = _found_by_dbt(check, detail) if is_dbt and not check.rows_checked else _found(check)
    is_unexplained = not (found or detail.message) and (is_dbt or check.status == "errored")
    return FailureDetail(
        rows_failed=rows,
        found=found,
        message=detail.message,
        see=(_DBT_LOG if is_dbt else "its tool's log") if is_unexplained else None,
        file=detail.file,
        rerun=next(iter(reruns(mesh, node, [current])), None),
    )


def _found(check: Check) -> tuple[int | None, str | None]:
    """How many rows failed, as a number and in words."""
    if not check.rows_failed:
        return check.rows_failed, None
    if check.rows_checked:
        return check.rows_failed, f"{check.rows_failed:,} of {count(check.rows_checked, 'row')}"
    return check.rows_failed, count(check.rows_failed, "row")


def _found_by_dbt(check: Check, detail: Detail) -> tuple[int | None, str | None]:
    # A result that an earlier release stored has no detail, and a count only if it is of all that the query returned.
    number, counted = (detail.number, detail.counted) if check.detail else (check.rows_failed, "all")
    if number is None:
        return None, None
    if counted == "custom":
        return None, f"its fail_calc gave {number:,}"
    unit = _DBT_UNITS.get(check.type or "", "result")
    if counted == "limited":
        return None, f"at least {count(number, unit)}"
    return number, count(number, unit) + (" within its `where`" if counted == "filtered" else "")
