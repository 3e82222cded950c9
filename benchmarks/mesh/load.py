"""Write a history's rows in bulk, as ingest would have left them. Ingesting a million tables' week takes hours."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache, partial

from pydantic_core import to_json
from sqlalchemy import Connection

from benchmarks.mesh import documents
from benchmarks.mesh.history import COLUMNS, History, Table, column_sources, id_of, number_of
from benchmarks.mesh.monitors import add_monitors
from qss.model.columns import WHOLE, column_map, packed
from qss.model.records import Check, Result
from qss.model.sources.runs import SOURCE, Fact, Write
from qss.policy.rules import Policy
from qss.sources.context import Context
from qss.sources.plain.results import read_result
from qss.store import tables
from qss.store.bulk import append, as_stored, chunks
from qss.store.database import Store
from qss.store.mesh import policies, results
from qss.store.mesh.changes import next_structure

FULL_WEEK_UP_TO = 100_000
"""In a larger mesh, a table that never failed keeps only its newest result. Every build is always stored."""


def load(store: Store, history: History) -> None:
    """Fill an empty store. The table `runs` stays empty: it serves only to merge a run's later events."""
    set_policy(store)
    every = [history.table(number) for number in range(history.size)]
    # Ingest keeps a table's columns only if a job with a complete map reads or writes it.
    described = {name for one in every if one.map_variant is not None for name in (one.name, *one.inputs)}
    for some in chunks(every, 10_000):
        with store.write() as db:
            revision = next_structure(db)
            _add_datasets(db, history, some, described, revision)
            _add_jobs(db, history, some)
            _add_builds(db, history, some, revision)
            _add_results(db, history, [one for one in some if one.checked], revision)
            add_monitors(db, history, some, revision)
            results.mark_changed(db, [], dict.fromkeys(id_of(table.name) for table in some), revision)
    with store.read(consistent=False) as db:
        if db.dialect.name == "postgresql":  # or autovacuum would do it during a measurement
            db.exec_driver_sql("VACUUM ANALYZE")


def set_policy(store: Store, column_aware: bool = True) -> None:
    with store.write() as db:
        policies.add(db, Policy.model_validate(documents.policy(column_aware)), [], datetime.now(UTC))
        next_structure(db)


def _add_datasets(db: Connection, history: History, some: Sequence[Table], described: set[str], revision: int) -> None:
    datasets, facts = [], []
    for table in some:
        name, time = id_of(table.name), history.runs(table)[-1].finished_at
        columns = {"columns": Fact(0, tuple(COLUMNS))} if table.name in described else {}
        datasets.append((name, SOURCE, as_stored(db, time), ",".join(COLUMNS) if columns else None, revision))
        facts.append((name, _json(columns | {"written": Fact(time.timestamp())})))
    append(db, tables.datasets, ["name", "source", "written_at", "columns", "revision"], datasets)
    append(db, tables.facets, ["name", "facts"], facts)


def _add_jobs(db: Connection, history: History, some: Sequence[Table]) -> None:
    jobs, by_output, writes = [], [], []
    for table in some:
        job, output, inputs = f"{documents.JOB_NAMESPACE}/{table.name}", id_of(table.name), [*map(id_of, table.inputs)]
        key, last = f"{job} -> {output}", history.runs(table)[-1]
        maps = None if table.map_variant is None else _packed_maps(len(inputs), table.map_variant) % tuple(inputs)
        write = Write(f"run-{last.number}", None, last.finished_at, last.finished_at, inputs, maps)
        writes.append((job, output, _json([write])))
        if inputs:
            jobs.append((SOURCE, key, _json(inputs), _json([output]), as_stored(db, last.finished_at), maps))
            by_output.append((output, SOURCE, key))
    append(db, tables.jobs, ["source", "key", "inputs", "outputs", "changed_at", "columns"], jobs)
    append(db, tables.jobs_by_output, ["output", "source", "key"], by_output)
    append(db, tables.job_outputs, ["job", "output", "writes"], writes)


def _add_builds(db: Connection, history: History, some: Sequence[Table], revision: int) -> None:
    stored = cache(partial(as_stored, db))
    rows = (
        (name, f"{number:012x}{run.number:04x}", stored(run.finished_at), stored(run.finished_at), "copy", revision)
        for table in some
        for name, number in [(id_of(table.name), number_of(table.name))]
        for run in history.runs(table)
    )
    append(db, tables.builds, ["dataset", "run", "started_at", "finished_at", "kind", "revision"], rows)


def _add_results(db: Connection, history: History, some: Sequence[Table], revision: int) -> None:
    new, needed = [], []
    for table in some:
        runs, number = history.runs(table), number_of(table.name)
        for run in runs[-1:] if table.fate == "sound" and history.size > FULL_WEEK_UP_TO else runs:
            id_, time = f"{number:028x}{run.number:04x}", run.checked_at
            new.append(Result(id_, table.name, documents.SUITE, time, time, _checks(run.failing_check)))
        needed.append((new[-1].id, table.name))
    results.add(db, new, dict.fromkeys(needed))
    results.mark_changed(db, [], dict.fromkeys(table.name for table in some), revision)


@cache
def _checks(failing_check: int | None) -> list[Check]:
    now = datetime.now(UTC)
    return read_result(documents.result("any", now, failing_check), "", Context(now)).checks


@cache
def _packed_maps(inputs: int, variant: int) -> str:
    """A job's stored column maps, with `%s` for each input's id."""
    pairs = [[(COLUMNS[0], WHOLE)] for _ in range(inputs)]
    for target, (place, column) in zip(COLUMNS, column_sources(inputs, variant), strict=True):
        pairs[place].append((column, target))
    text = packed({f"<{place}>": column_map(some, True) for place, some in enumerate(pairs)}) or ""
    for place in range(inputs):
        text = text.replace(f"<{place}>", "%s")
    return text


def _json(value: object) -> str:
    return to_json(value).decode()
