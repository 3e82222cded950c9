"""The checks in an OpenLineage event, from every place where producers put them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from ge_actions.gx_checks import section
from qss.model.errors import TooLarge
from qss.model.limits import MAX_CHECKS, MAX_NAME
from qss.model.records import AutoBlock, Result
from qss.model.sources.intake import Records
from qss.model.sources.runs import Run
from qss.model.validation import each_validated, place_text
from qss.sources.context import Context
from qss.sources.openlineage.events import Assertion, Event, EventDataset, RunTest
from qss.sources.plain.results import read_result

_SEVERITIES = {"warn": "warning", "warning": "warning", "info": "info"}
_SECTIONS = ("facets", "inputFacets", "outputFacets")
_FACETS = ("dataQualityAssertions", "greatExpectations_assertions")
_DBT_BUILD = re.compile(r"\.build\.test$")


class _Reported(NamedTuple):
    name: str
    type: str | None
    columns: str | None
    status: str
    severity: str
    auto_block: AutoBlock | None


def read_checks(event: Event, run: Run, place: str, context: Context, records: Records) -> list[dict[str, Any]]:
    """Adds its results to the records. Returns its run's tests, whose dataset only the whole run can tell."""
    mentions: dict[str, list[EventDataset]] = defaultdict(list)
    reported: dict[str, Counter[_Reported]] = {}
    for side, datasets in (("inputs", event.inputs), ("outputs", event.outputs)):
        for index, dataset in enumerate(datasets):
            mentions[dataset.id].append(dataset)
            for found in _assertions(dataset, f"{place}{side}[{index}].", records.errors):
                # One that is repeated in another place counts once. Twins in one place count twice.
                known = reported.setdefault(dataset.id, Counter())
                for check, times in found.items():
                    known[check] = max(known[check], times)

    asserted = {check.name for found in reported.values() for check in found}
    listed = event.run.facets.test.tests if event.run and event.run.facets.test else []
    of_run, problems = each_validated(RunTest, listed, f"{place}run.facets.test.tests")
    records.errors += problems
    tests = Counter(_from_test(test) for test in of_run if test.name not in asserted)

    partitions = {name: _partitions(mentions[name]) for name in reported}
    if sum(found.total() * len(partitions[name]) for name, found in reported.items()) > MAX_CHECKS:
        raise TooLarge(f"{place_text(('inputs',), place)}: more than {MAX_CHECKS:,} checks in one event")
    if tests.total() * len(run.written or run.inputs) > MAX_CHECKS:
        raise TooLarge(f"{place}run.facets.test: more than {MAX_CHECKS:,} tests times the datasets that they are about")
    partial = _selects_tests(event) or bool(records.errors)
    said = {"suite": _suite(event, run), "time": event.event_time, "run": run.id, "partial": partial}
    for name, found in reported.items():
        result = {**said, "dataset": name, "checks": _plain(found), "empty_batch": _is_empty(mentions[name])}
        result["drops_checks"] = not found  # only a deleted facet is reported with none
        for partition in partitions[name]:
            records.results.append(as_result(result | {"partition": partition}, place, context))
    return [{**said, "time": run.time.isoformat(), "checks": _plain(tests)}] if tests else []


def assertions_alone(document: Any) -> Iterator[dict[str, Any]]:
    """For each facet of assertions in a faulty event: an event with nothing else in it."""
    if not isinstance(document, Mapping):
        return
    header = {key: document.get(key) for key in ("eventTime", "eventType", "producer")}
    header |= {key: {**document[key], "facets": None} for key in ("run", "job") if section(document, key)}
    sides = [document.get("inputs"), document.get("outputs"), [document.get("dataset")]]
    for dataset in (one for side in sides if isinstance(side, list) for one in side if isinstance(one, Mapping)):
        for where, key in product(_SECTIONS, _FACETS):
            if facet := section(section(dataset, where), key):
                alone = {"namespace": dataset.get("namespace"), "name": dataset.get("name"), "facets": {key: facet}}
                yield header | {"inputs": [alone], "dataset": alone}


def as_result(said: dict[str, Any], place: str, context: Context) -> Result:
    """Read a plain result with its run as the batch, so that a reused run id counts as a retry."""
    return replace(read_result(said, place, context), batch=said["run"])


def tested_by(run: Run) -> list[str]:
    """What a test that names no dataset is about: what the run wrote, or else, once it ends, all that it read."""
    return sorted(run.written or (run.inputs if run.has_ended else ()))


def _suite(event: Event, run: Run) -> str:
    """The suite's name, which is the job's. dbt's job names under `dbt test` and `dbt build` are made the same."""
    return (_DBT_BUILD.sub(".test", run.job) if event.comes_from("dbt") else run.job)[-MAX_NAME:]


def _assertions(dataset: EventDataset, place: str, faults: list[str]) -> Iterator[Counter[_Reported]]:
    for where, facets in zip(_SECTIONS, (dataset.facets, dataset.input_facets, dataset.output_facets), strict=True):
        found = (facets.data_quality_assertions, facets.gx_assertions) if facets else (None, None)
        for key, facet in zip(_FACETS, found, strict=True):
            if facet and facet.deleted:
                yield Counter()
            elif facet:
                assertions, problems = each_validated(Assertion, facet.assertions, f"{place}{where}.{key}.assertions")
                faults += problems
                if assertions:  # some producers send an empty list with every event
                    yield Counter(map(_from_assertion, assertions))


def _from_assertion(one: Assertion) -> _Reported:
    by_success = {True: "pass", False: "fail", None: "error"}[one.success]
    warns = one.status.startswith("warn")
    status = "fail" if warns else next(filter(one.status.startswith, ("pass", "fail", "error", "skip")), by_success)
    return _Reported(
        one.name or one.assertion, one.assertion, one.column, status, *_severity("warn" if warns else one.severity)
    )


def _from_test(test: RunTest) -> _Reported:
    status, severity = ("fail", "warn") if test.status == "warn" else (test.status, test.severity)
    return _Reported(test.name, test.type, None, status, *_severity(severity))


def _severity(word: str) -> tuple[str, AutoBlock | None]:
    """An assertion's severity and `auto_block`. With no stated severity it is critical, but does not block."""
    word = word.strip().lower()
    return _SEVERITIES.get(word, "critical"), "always" if word == "error" else None


def _plain(checks: Counter[_Reported]) -> list[dict[str, Any]]:
    return [check._asdict() for check in checks.elements()]


def _selects_tests(event: Event) -> bool:
    """Whether the event may list only part of the suite, as dbt's events and those of incomplete runs do."""
    return event.comes_from("dbt") or (event.run is not None and event.event_type != "complete")


def _partitions(mentions: list[EventDataset]) -> list[str | None]:
    return [*sorted({name for dataset in mentions for name in dataset.partitions})] or [None]


def _is_empty(mentions: list[EventDataset]) -> bool:
    metrics = (facets.data_quality_metrics for dataset in mentions for facets in dataset.all_facets)
    return any(one and one.row_count == 0 for one in metrics)
