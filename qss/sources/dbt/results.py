"""One dbt invocation, placed by its project's manifest, becomes builds and results."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from qss.model.limits import MAX_FAULTS
from qss.model.records import FAILING, Build, Check, Result
from qss.model.sources.dbt import DataTest, Invocation, Outcome, Project
from qss.model.sources.intake import Effects
from qss.sources.context import Context
from qss.sources.dbt.definitions import versions_built
from qss.sources.dbt.details import Details
from qss.sources.dbt.profiles import profiles_of
from qss.sources.plain.results import plain_check, read_result

Inputs = Callable[[], Mapping[str, Sequence[str]]]
"""Fetches each model's inputs, by table name. It is a function because they are seldom needed."""


def place_invocation(project: Project, invocation: Invocation, inputs: Inputs) -> Effects:
    """Turn an invocation into builds and results, and note in the project what later invocations need to know."""
    if invocation.hides_flags and invocation.id == project.invocation and project.on_no_rows:
        invocation = replace(invocation, on_empty_tables=True)
    in_part = invocation.on_empty_tables or invocation.on_a_sample
    effects = Effects(builds=[] if in_part else list(_builds(project, invocation)))
    effects.profiles = profiles_of(project, invocation, effects.builds)
    effects.definitions = [] if in_part else list(versions_built(project, invocation))
    effects.touched = {project.tables[id_] for id_ in invocation.built.keys() & project.tables.keys()}

    emptied = _Emptied(project, inputs() if in_part or project.emptied else {}, invocation.time)
    if project.tested_at is None or project.tested_at <= invocation.time:
        emptied.follow(invocation, in_part)
    outcomes = [*invocation.outcomes, *_unmeasured(project, invocation, effects)]
    checks, details = defaultdict(list), Details(project)
    for test, outcome in _placed(project, invocation, outcomes, effects):
        for dataset in test.datasets:
            on_no_rows = invocation.on_empty_tables or emptied.is_read_by(test.check, dataset)
            check = _judged(test, outcome, on_no_rows, invocation)
            if check.status in FAILING:
                check = check._replace(detail=details.of_test(test, outcome, dataset))
            checks[dataset].append(check)
    if outcomes or in_part or project.emptied:
        project.tested_at = max(invocation.time, project.tested_at or invocation.time)
    if outcomes:
        effects.touched |= set(project.tables.values())
    effects.incidental_results = [_result(project, invocation, name, some) for name, some in checks.items()]
    if invocation.hides_flags and not in_part and any(one.status == "passed" for one in outcomes):
        effects.notices.append("dbt Fusion does not record --empty or --sample, so this is taken for a full run")
    return effects


def as_result(dataset: str, checks: Sequence[Check], said: Mapping[str, Any], now: datetime) -> Result:
    result = read_result({**said, "dataset": dataset, "checks": list(map(plain_check, checks))}, "", Context(now))
    for at, check in enumerate(checks):
        if check.detail:
            result.checks[at] = result.checks[at]._replace(detail=check.detail)
    return result


def _builds(project: Project, invocation: Invocation) -> Iterator[Build]:
    run, kinds = invocation.id or str(invocation.time), project.build_kinds(invocation.full_refresh)
    details = Details(project)
    if not invocation.full_refresh:  # dbt does not say whether the table was there, renamed by hand with its rows
        kinds |= dict.fromkeys(invocation.made_anew, "unknown")
    for id_, step in invocation.built.items():
        if id_ in project.tables:
            build = Build(project.tables[id_], run, step.started_at, step.finished_at, data_source=invocation.target)
            if step.wrote:
                yield build._replace(kind="increment" if step.failed else kinds.get(id_, "copy"))
            if step.failed:
                detail = details.of_build(id_, step.message)
                yield build._replace(run=f"{run} failed", kind="failed", detail=detail)


class _Emptied:
    """Tracks the tables that --empty or --sample left incomplete. A later pass on those proves nothing."""

    def __init__(self, project: Project, inputs: Mapping[str, Sequence[str]], time: datetime) -> None:
        self._project, self._inputs, self._time = project, inputs, time
        self._views = {project.tables[id_] for id_ in project.views if inputs and id_ in project.tables}

    def follow(self, invocation: Invocation, in_part: bool) -> None:
        project, kinds = self._project, self._project.build_kinds(invocation.full_refresh)
        for id_, step in sorted(invocation.built.items(), key=lambda item: item[1]) if self._inputs else ():
            if step.wrote and (name := project.tables.get(id_, "")) in self._inputs:
                read_nothing = in_part or (name not in self._views and self._has_empty_input(name))
                keeps_its_rows = read_nothing and kinds.get(id_) in ("increment", "snapshot")
                if read_nothing != self._is_empty(name) and not keeps_its_rows:
                    project.emptied = project.emptied | {name: [*project.emptied.get(name, ()), self._time]}

    def is_read_by(self, check: Check, dataset: str) -> bool:
        reads_inputs = check.concerns == "inputs" or dataset in self._views
        return self._is_empty(dataset) or (reads_inputs and self._has_empty_input(dataset))

    def _is_empty(self, name: str) -> bool:
        """Whether a table was empty at the invocation's time, so that reading a file again gives the same answer."""
        return bisect_right(self._project.emptied.get(name, ()), self._time) % 2 == 1

    def _has_empty_input(self, name: str) -> bool:
        """Whether a table reads an empty one, directly or through views."""
        seen, waiting = set[str](), [name]
        while waiting:
            parents = set(self._inputs.get(waiting.pop(), ())) - seen
            seen |= parents
            waiting += parents & self._views
        return any(map(self._is_empty, seen))


def _unmeasured(project: Project, invocation: Invocation, effects: Effects) -> list[Outcome]:
    """Warning outcomes for sources that were last measured along with these, and are missing now. dbt writes no row for
    a source whose freshness query failed, nor for one that was not selected."""
    if not invocation.measures_freshness:
        return []
    listed = {one.unique_id for one in invocation.outcomes}
    before = {id_: time for id_, time in project.fresh_at.items() if time < invocation.time}
    since = {id_: time for id_, time in project.fresh_at.items() if id_ not in before}
    along_with = {time for id_, time in before.items() if id_ in listed or not listed}
    still_declared = (id_ for id_ in before if id_ in project.tests and project.tests[id_].declared)
    missing = [id_ for id_ in still_declared if id_ not in listed and before[id_] in along_with]
    project.fresh_at = {id_: time for id_, time in before.items() if id_ not in listed and id_ not in missing}
    project.fresh_at |= {one.unique_id: invocation.time for one in invocation.outcomes if _is_in_time(one)} | since
    if missing:
        effects.notices.append(
            f"no row for sources that were fresh before ({len(missing):,}), such as {missing[0]}: "
            "their query failed or they were not selected, so they warn until they are measured again"
        )
    return [Outcome(id_, "", "errored", only_warns=True) for id_ in missing]


def _is_in_time(outcome: Outcome) -> bool:
    return outcome.status == "passed" or outcome.only_warns


def _placed(
    project: Project, invocation: Invocation, outcomes: list[Outcome], effects: Effects
) -> Iterator[tuple[DataTest, Outcome]]:
    unknown = [one for one in outcomes if one.unique_id not in project.tests]
    unplaced = [one for one in outcomes if one.unique_id in project.tests and not project.tests[one.unique_id].datasets]
    if invocation.time > project.generated_at and (invocation.id != project.invocation or not invocation.id):
        effects.errors += [
            f"{one.place}: {one.unique_id} is not in the stored manifest of {project.source}; ingest its manifest.json"
            for one in unknown[:MAX_FAULTS]
        ]
        unknown = []
    for some, why in ((unknown, "are not in the project's newest manifest"), (unplaced, "read no table")):
        effects.notices += [f"left out: tests that {why} ({len(some):,}), such as {one.unique_id}" for one in some[:1]]
    return ((project.tests[one.unique_id], one) for one in outcomes if one.unique_id in project.tests)


def _judged(test: DataTest, outcome: Outcome, on_no_rows: bool, invocation: Invocation) -> Check:
    counted = test.counts_rows and outcome.status in ("passed", "failed") and (outcome.failures or 0) >= 0
    passed = outcome.status == "passed"
    check = test.check._replace(
        status="skipped" if passed and invocation.on_a_sample else outcome.status,
        rows_checked=0 if passed and on_no_rows else None,
        rows_failed=outcome.failures if counted and not (passed and on_no_rows) else None,
        loaded_at=outcome.loaded_at.timestamp() if outcome.loaded_at else None,
        ran_at=min(outcome.ran_at or invocation.time, invocation.time).timestamp(),
        auto_block=None if test.states_gating else "always",
    )
    # Past `warn_if` but short of `error_if`, its author does not want it to stop anything.
    under_threshold = outcome.only_warns and check.severity == "critical"
    return check._replace(severity="warning", gating=False) if under_threshold else check


def _result(project: Project, invocation: Invocation, dataset: str, checks: list[Check]) -> Result:
    said = {
        "suite": project.source,
        "time": invocation.time + invocation.clock_lead,  # as it was written, so that its id is the same each time
        "partial": True,  # nothing shows whether all tests were selected
        "data_source": invocation.target,
    }
    result = as_result(dataset, checks, said, invocation.received_at)
    return replace(result, time=invocation.time, run=invocation.id)
