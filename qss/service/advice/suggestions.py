"""Reads what is known of a dataset, and answers with the checks that it should have."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from sqlalchemy import Connection

from qss.advice.suggestions import dbt_tests
from qss.advice.suggestions.choosing import Facts, choose
from qss.advice.suggestions.gx_suite import gx_suite
from qss.advice.suggestions.history import History
from qss.advice.suggestions.rules import Version, listed, parsed_version
from qss.catalog.entries import Entry
from qss.catalog.names import folded
from qss.checks.anomalies import as_anomaly
from qss.checks.judging import CurrentCheck
from qss.checks.quality import Assessment
from qss.documents.suggestions import DbtEntry, Suggestion, SuggestionQuery, Suggestions
from qss.model.columns import WHOLE
from qss.model.errors import InvalidInput, NotFound, suggestion
from qss.model.profiles import Outlier, Profile
from qss.model.records import Check
from qss.model.sources.contracts import Term
from qss.model.sources.dbt import SOURCE, Project
from qss.service.advice.derived_columns import consumers_of, mapped_columns
from qss.service.core import Service
from qss.service.mesh.snapshots import Snapshot
from qss.store.mesh.failed_checks import ever_failed
from qss.store.monitors import profiles
from qss.store.sources import dbt
from qss.views.promises import promises
from qss.views.uniqueness import uniqueness_of

_EVER = datetime(1900, 1, 1, tzinfo=UTC)
_DBT_TABLE = re.compile(r"(model|seed|snapshot)\.[^.]+\.(.+?)(?:\.v([\w.]+))?|source\.[^.]+\.([^.]+)\.(.+)")


def suggest(service: Service, query: SuggestionQuery) -> Suggestions:
    if query.format == "dbt" and query.batch == "day":
        raise InvalidInput("a dbt test runs on the whole table, so checks for a day's rows are only for GX")
    with service.reading() as (db, snapshot):
        node = snapshot.mesh.find(query.id)
        entry = snapshot.mesh.catalog[node]
        projects = [one for name in entry.sources if name.startswith(f"{SOURCE}:") for one in dbt.projects(db, name)]
        if reason := _why_none(snapshot, node):
            suggestions, remarks = list[Suggestion](), [reason]
        else:
            facts = _facts(db, snapshot, node, query, projects)
            _require_column(query.column, facts, entry, mapped_columns(snapshot.mesh, node))
            suggestions, remarks = choose(facts, query.column)

    version = parsed_version(query.tool_version)
    if query.format == "dbt":
        return _for_dbt(entry, projects, suggestions, remarks, version)
    file = gx_suite(entry.id, suggestions, version)
    return Suggestions(dataset=entry.id, suggestions=suggestions, remarks=remarks, file=file)


def _for_dbt(
    entry: Entry, projects: list[Project], every: list[Suggestion], remarks: list[str], version: Version
) -> Suggestions:
    suggestions, left_out = dbt_tests.expressible(every)
    name, place = next(_dbt_entries(entry, projects), (None, DbtEntry(section="models", name=_table(entry))))
    if suggestions and name is None:
        left_out.append(f"No stored manifest has it, so it is taken for a model called {place.name}.")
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


def _facts(db: Connection, snapshot: Snapshot, node: int, query: SuggestionQuery, projects: list[Project]) -> Facts:
    entry, assessment = snapshot.mesh.catalog[node], snapshot.assess(db, node)
    history = _history(db, snapshot, node, assessment, query)
    keys = entry.columns.split(",") if entry.columns else []
    columns = history.columns or {key: key for key in keys if WHOLE not in keys}
    checks = _own_checks(entry, assessment, projects)
    return Facts(
        history=history,
        columns=columns,
        checks=checks,
        keys=list(_keys(checks, entry, columns)),
        failed=ever_failed(db, entry.names),
        unjudged=list(_unjudged(snapshot, node, assessment.checks)),
        consumers=list(consumers_of(db, snapshot, node, columns)),
    )


def _own_checks(entry: Entry, assessment: Assessment, projects: list[Project]) -> list[Check]:
    """With the dbt tests that have yet to run, and without those that skip or tolerate some nulls or duplicates."""
    tests = [test for one in projects for test in one.tests.values() if set(test.datasets) & set(entry.names)]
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


def _require_column(column: str | None, facts: Facts, entry: Entry, read: set[str]) -> None:
    """Where no source lists all its columns, it has those that anything names."""
    if column is None:
        return
    named = [
        *(name for series in facts.history.series for name in series.columns),
        *(name for check in facts.checks for name in check.columns),
        *(name for _, term in facts.unjudged for names in term.key or [term.columns] for name in names),
        *(one.column for consumer in facts.consumers for one in consumer.columns.values()),
        *read,
    ]
    known = facts.columns or {folded(name): name for name in named}
    if folded(column) not in known:
        hint = suggestion(column, known.values()) or suggestion(folded(column), known)
        hint = hint or (
            f"; it has {listed(known.values(), 10)}" if facts.columns else "; `qss profile` would list them"
        )
        raise NotFound(f"{entry.id} has no known column {column!r}{hint}")


def _table(entry: Entry) -> str:
    return re.split("[./]", entry.id.partition("@")[0].rstrip("/"))[-1]


def _dbt_entries(entry: Entry, projects: list[Project]) -> Iterator[tuple[str, DbtEntry]]:
    """The nodes that build the dataset, and then the sources that read it, each after its name for the table."""
    tests = [(id_, test) for project in projects for id_, test in project.tests.items()]
    built = [pair for project in projects for pair in project.tables.items()]
    read = [(id_, test.datasets[0]) for id_, test in tests if id_.startswith("source.")]
    for id_, name in (*built, *read):
        if name not in entry.names or not (found := _DBT_TABLE.fullmatch(id_)):
            continue
        kind, node, version, source, table = found.groups()
        if source:
            yield name, DbtEntry(section="sources", name=table, source=source, exists=True)
        else:
            # A snapshot may be defined in its entry. Where `described` was not stored, a generic test shows one.
            own = (test.check for key, test in tests if key.startswith("test.") and name in test.datasets)
            is_tested = any(one.type and one.concerns != "inputs" for one in own)
            exists = bool(version) or kind == "snapshot" or is_tested or any(id_ in one.described for one in projects)
            yield name, DbtEntry(section=f"{kind}s", name=node, version=version, exists=exists)
