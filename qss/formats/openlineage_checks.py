"""The checks in an OpenLineage event, from every place where producers put them."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

from qss.formats.context import Context
from qss.formats.openlineage_events import Assertion, Event, EventDataset, RunTest
from qss.formats.plain_results import read_result
from qss.model.errors import TooLarge
from qss.model.limits import MAX_CHECKS, MAX_NAME
from qss.model.records import Result
from qss.model.runs import Run
from qss.model.validation import place_text

_SEVERITIES = {"warn": "warning", "warning": "warning", "info": "info"}


class _Reported(NamedTuple):
    name: str
    type: str | None
    columns: str | None
    status: str
    severity: str


def read_checks(event: Event, run: Run, place: str, context: Context) -> tuple[list[Result], list[dict[str, Any]]]:
    """Results; and its run's tests, as a plain result whose dataset only the whole run can tell."""
    mentions = defaultdict(list)
    for dataset in (*event.inputs, *event.outputs):
        mentions[dataset.id].append(dataset)
    reported = {name: found for name, some in mentions.items() if (found := _assertions(some)) is not None}

    asserted = {check.name for found in reported.values() for check in found}
    of_run = event.run.facets.test.tests if event.run and event.run.facets.test else []
    tests = Counter(_from_test(test) for test in of_run if test.name not in asserted)

    partitions = {name: _partitions(mentions[name]) for name in reported}
    if sum(found.total() * len(partitions[name]) for name, found in reported.items()) > MAX_CHECKS:
        raise TooLarge(f"{place_text(('inputs',), place)}: more than {MAX_CHECKS:,} checks in one event")
    said = {"suite": run.job[-MAX_NAME:], "time": event.event_time, "run": run.id, "partial": _selects_tests(event)}
    results = []
    for name, found in reported.items():
        result = {**said, "dataset": name, "checks": _plain(found), "empty_batch": _is_empty(mentions[name])}
        results += [read_result(result | {"partition": partition}, place, context) for partition in partitions[name]]
    waiting = {**said, "time": event.event_time.isoformat(), "checks": _plain(tests)}
    return results, [waiting] if tests else []


def tested_by(run: Run) -> list[str]:
    """What a test that names no dataset is about: what the run wrote, or else, once it ends, all that it read."""
    return sorted(run.written or (run.inputs if run.completed_at or run.partial else ()))


def _assertions(mentions: list[EventDataset]) -> Counter[_Reported] | None:
    """One that is repeated in another place counts once. Twins in one place count twice."""
    found: Counter[_Reported] | None = None
    for facets in (facets for dataset in mentions for facets in dataset.all_facets):
        for facet in filter(None, [facets.data_quality_assertions, facets.gx_assertions]):
            if facet.assertions or facet.deleted:  # some producers send an empty list with every event
                found = (found or Counter()) | Counter(map(_from_assertion, [] if facet.deleted else facet.assertions))
    return found


def _from_assertion(one: Assertion) -> _Reported:
    by_success = {True: "pass", False: "fail", None: "error"}[one.success]
    warns = one.status.startswith("warn")
    status = "fail" if warns else next(filter(one.status.startswith, ("pass", "fail", "error", "skip")), by_success)
    severity = "warning" if warns else _severity(one.severity)
    return _Reported(one.name or one.assertion, one.assertion, one.column, status, severity)


def _from_test(test: RunTest) -> _Reported:
    status, severity = ("fail", "warn") if test.status == "warn" else (test.status, test.severity)
    return _Reported(test.name, test.type, None, status, _severity(severity))


def _severity(word: str) -> str:
    return _SEVERITIES.get(word.strip().lower(), "critical")


def _plain(checks: Counter[_Reported]) -> list[dict[str, Any]]:
    return [check._asdict() for check in checks.elements()]


def _selects_tests(event: Event) -> bool:
    """dbt reports only the tests that were selected, and a run that is not complete only those that it got to."""
    from_dbt = "integration/dbt" in event.producer or bool(event.job and event.job.facets.job_type.integration == "dbt")
    return from_dbt or (event.run is not None and event.event_type != "complete")


def _partitions(mentions: list[EventDataset]) -> list[str | None]:
    conditions = (f.subset.condition for dataset in mentions for f in dataset.all_facets if f.subset)
    names = {
        one.identifier or ",".join(f"{key}={value}" for key, value in sorted(one.dimensions.items()))
        for condition in conditions
        for one in (condition.partitions if condition else ())
    }
    return [*sorted(names)] or [None]


def _is_empty(mentions: list[EventDataset]) -> bool:
    metrics = (facets.data_quality_metrics for dataset in mentions for facets in dataset.all_facets)
    return any(one and one.row_count == 0 for one in metrics)
