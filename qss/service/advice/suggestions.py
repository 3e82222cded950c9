"""Reads what is known of a dataset, and answers with the checks that it should have."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from sqlalchemy import Connection

from qss.advice.suggestions import dbt_tests
from qss.advice.suggestions.choosing import Facts, choose
from qss.advice.suggestions.gx_suite import gx_suite
from qss.advice.suggestions.history import History
from qss.advice.suggestions.rules import Version, parsed_version
from qss.catalog.entries import Entry
from qss.checks.anomalies import as_anomaly
from qss.checks.judging import CurrentCheck
from qss.checks.quality import Assessment
from qss.documents.suggestions import DbtEntry, Suggestion, SuggestionQuery, Suggestions
from qss.model.columns import WHOLE
from qss.model.errors import InvalidInput
from qss.model.profiles import Outlier, Profile
from qss.model.records import Check
from qss.model.sources.contracts import Term
from qss.model.sources.dbt import DataTest, Project
from qss.service.advice.dbt_projects import Projects, dbt_entries
from qss.service.advice.derived_columns import consumers_of
from qss.service.consumers.columns import find_column
from qss.service.core import Service
from qss.service.mesh.snapshots import Snapshot
from qss.store.mesh.failed_checks import ever_failed
from qss.store.monitors import profiles
from qss.views.promises import promises
from qss.views.uniqueness import uniqueness_of

_EVER = datetime(1900, 1, 1, tzinfo=UTC)
_FILE_ENDING = re.compile(r"(?i)\.(csv|tsv|parquet|jsonl?)(\.gz)?$")


def suggest(service: Service, query: SuggestionQuery) -> Suggestions:
    if query.format == "dbt" and query.batch == "day":
        raise InvalidInput("a dbt test runs on the whole table, so checks for a day's rows are only for GX")
    with service.reading() as (db, snapshot):
        node = snapshot.mesh.find(query.id)
        entry = snapshot.mesh.catalog[node]
        projects = Projects(db)
        own_projects = projects.of(entry)
        if reason := _why_none(snapshot, node):
            suggestions, remarks = list[Suggestion](), [reason]
        else:
            facts, column = _facts(db, snapshot, node, query, projects), query.column
            if column and not facts.names(column):
                column = find_column(db, snapshot, node, column)
            suggestions, remarks = choose(facts, column)

    version = parsed_version(query.tool_version)
    if query.format == "dbt":
        return _for_dbt(entry, own_projects, suggestions, remarks, version)
    file = gx_suite(entry.id, suggestions, version)
    return Suggestions(dataset=entry.id, suggestions=suggestions, remarks=remarks, file=file)


def as_dbt_tests(service: Service, for_gx: Suggestions) -> Suggestions:
    """What `suggest` answers for dbt, from its answer for GX, so that a long history is read once for both."""
    with service.reading() as (db, snapshot):
        entry = snapshot.mesh.catalog[snapshot.mesh.find(for_gx.dataset)]
        projects = Projects(db).of(entry)
    return _for_dbt(entry, projects, for_gx.suggestions, for_gx.remarks, parsed_version(None))


def _for_dbt(
    entry: Entry, projects: list[Project], every: list[Suggestion], remarks: list[str], version: Version
) -> Suggestions:
    suggestions, left_out = dbt_tests.expressible(every)
    name, place = next(dbt_entries(entry, projects), (None, DbtEntry(section="models", name=_table(entry))))
    if suggestions and name is None:
        left_out.append(
            f"No stored manifest has it, so it is taken for a model called {place.name}. If there is none, dbt only "
            "warns, and runs no test: ingest the project's target folder first."
        )
    return Suggestions(
        dataset=entry.id,
        suggestions=suggestions,
        remarks=remarks + left_out,
        file=dbt_tests.dbt_file(name or entry.id, place, suggestions, version),
        dbt_entry=place,
        placement=dbt_tests.placement(place) if suggestions else None,
    )


def _why_none(snapshot: Snapshot, node: int) -> str | None:
    entry = snapshot.mesh.catalog[node]
    if snapshot.mesh.structure.opted_out[node]:
        return f"The domain {entry.domain} has opted out of scoring."
    if entry.candidates:
        return f"Its name fits several datasets: {', '.join(entry.candidates)}. See `qss doctor`."
    return "It was dropped." if entry.dropped_at else None


def _facts(db: Connection, snapshot: Snapshot, node: int, query: SuggestionQuery, projects: Projects) -> Facts:
    entry, assessment = snapshot.mesh.catalog[node], snapshot.assess(db, node)
    history = _history(db, snapshot, node, assessment, query)
    keys = entry.columns.split(",") if entry.columns else []
    columns = history.columns or {key: key for key in keys if WHOLE not in keys}
    checks = _own_checks(assessment, projects.tests_of(entry))
    return Facts(
        history=history,
        columns=columns,
        checks=checks,
        keys=list(_keys(checks, entry, columns)),
        failed=ever_failed(db, entry.names),
        unjudged=list(_unjudged(snapshot, node, assessment.checks)),
        consumers=list(consumers_of(db, snapshot, node, columns, projects)),
    )


def _own_checks(assessment: Assessment, tests: list[DataTest]) -> list[Check]:
    """With the dbt tests that have yet to run, and without those that skip or tolerate some nulls or duplicates."""
    lenient = {one.check.name for one in tests if not one.counts_rows and one.check.type in ("not_null", "unique")}
    every = (one.check for some in (assessment.checks, tests) for one in some)
    return [check for check in every if check.concerns != "inputs" and check.name not in lenient]


def _history(db: Connection, snapshot: Snapshot, node: int, assessment: Assessment, query: SuggestionQuery) -> History:
    entry, rules = snapshot.mesh.catalog[node], snapshot.mesh.rules(node)

    def is_anomaly(profile: Profile, outlier: Outlier) -> bool:
        return as_anomaly(entry, rules, outlier, profile.series, profile.time) is not None

    keys = [(monitor.dataset, monitor.series) for monitor in assessment.monitors]
    return History((one for key in keys for one in profiles.batches_from(db, key, _EVER)), is_anomaly, query.batch)


def _keys(checks: Sequence[Check], entry: Entry, columns: dict[str, str]) -> Iterator[frozenset[str]]:
    found = (uniqueness_of(check, _table(entry), columns) for check in checks if " where " not in check.name)
    return (one.columns for one in found if one)


def _unjudged(snapshot: Snapshot, node: int, checks: list[CurrentCheck]) -> Iterator[tuple[str, Term]]:
    for contract, subject in snapshot.mesh.catalog[node].contracts:
        judged = promises(snapshot.mesh, node, [(contract, subject)], checks, snapshot.now)
        for term, promise in zip(subject.terms, judged, strict=True):
            if promise.status == "not_judged":
                yield contract.id, term


def _table(entry: Entry) -> str:
    name = _FILE_ENDING.sub("", entry.id.partition("@")[0].rstrip("/"))
    return re.split("[./]", name)[-1]
