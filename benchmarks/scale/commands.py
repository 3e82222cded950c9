"""The rows that time a command in a new process."""

import json
from collections.abc import Collection, Iterable
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice

from sqlalchemy import select

from benchmarks.command import Timed, first_run, timed
from benchmarks.mesh import documents
from benchmarks.mesh.history import History, Table, id_of
from benchmarks.mesh.load import set_policy
from benchmarks.mesh.stores import LoadedStore, in_a_new_process
from benchmarks.scale.report import at_most, duration, row
from benchmarks.timing import seconds
from qss.cli.commands.gate import HELD
from qss.documents.requests import Upload
from qss.service.core import Service
from qss.service.producers.ingest import ingest
from qss.store import tables
from qss.store.database import Store

ROWS = ("first-run", "column-maps", "first-verdict", "one-result", "report")
MILLION = 1_000_000
TRIALS = 3


def measure(store: LoadedStore, rows: Collection[str]) -> None:
    """Measure these rows. Whatever they are, the store is scored afterwards."""
    size = store.history.size
    reading = in_a_new_process(_read_rows, store.url) if {"first-run", "first-verdict"} & set(rows) else 0.0
    without_maps = _run_without_maps(store) if "column-maps" in rows else None
    whole = first_run(store.settings, size)
    if "first-run" in rows:
        figure = f"{duration(whole.seconds)}, {whole.megabytes:,.0f} MB"
        targets = [at_most(47, whole.seconds, "s"), at_most(2_000, whole.megabytes, "MB")] if size == MILLION else []
        row("a whole first run", size, figure, _reading(reading), whole.seconds / reading, *targets)
    if without_maps:
        _column_maps(size, whole, without_maps)
    if "first-verdict" in rows:
        _first_verdict(store, reading)
    if "one-result" in rows:
        _after_one_result(store, whole)
    if "report" in rows:
        _report(store)


def _read_rows(url: str) -> float:
    """The seconds to fetch and parse the names, the jobs and the current results, and do nothing with them."""
    queries = select(tables.datasets), select(tables.jobs), select(tables.results).where(tables.results.c.needed)
    with closing(Store(url)) as store, store.read() as db:
        streaming = db.execution_options(yield_per=5_000)
        return seconds(lambda: [sum(map(len, streaming.execute(query).partitions())) for query in queries])


def _reading(elapsed: float) -> str:
    return f"reading the rows: {duration(elapsed)}"


def _run_without_maps(store: LoadedStore) -> Timed:
    with store.copy() as copy:
        with closing(Store(copy.url)) as opened:
            set_policy(opened, column_aware=False)
        return first_run(copy.settings, store.history.size)


def _column_maps(size: int, mapped: Timed, bare: Timed) -> None:
    if mapped.answer["statuses"]["critical"] >= bare.answer["statuses"]["critical"]:
        raise SystemExit("the column maps spared no dataset")
    ratio, baseline = mapped.after_imports / bare.after_imports, f"without: {duration(bare.after_imports)}"
    work = "a first run with column maps, after imports"
    row(work, size, duration(mapped.after_imports), baseline, ratio, at_most(2, ratio))


def _first_verdict(store: LoadedStore, reading: float) -> None:
    """It asks about a table whose failure is open, so the answer must be a hold."""
    history = store.history
    failed = next(table for table in map(history.table, range(history.size)) if table.fate == "open")
    runs = [timed(store.settings, "gate", failed.name, status=HELD) for _ in range(TRIALS if reading < 10 else 1)]
    if any(id_of(failed.name) not in {reason["cause"] for reason in run.answer["reasons"]} for run in runs):
        raise SystemExit(f"the gate did not name the failure of {failed.name}")
    run = _median(runs)
    ratio, figure = run.seconds / reading, f"{duration(run.seconds)}; {duration(run.after_imports)} after imports"
    targets = [at_most(0.2, ratio), at_most(9, run.seconds, "s")] if history.size == MILLION else []
    row("a new process, to its first verdict", history.size, figure, _reading(reading), ratio, *targets)


def _after_one_result(store: LoadedStore, whole: Timed) -> None:
    runs, size = [], store.history.size
    for table in islice(_sound_tables(store.history), TRIALS):
        failure = documents.result(table.name, datetime.now(UTC), table.weak_check)
        with closing(Store(store.url)) as opened:
            ingest(Service(opened), Upload(content=json.dumps(failure).encode()))
        runs.append(timed(store.settings, "score"))
    if not all(0 < run.answer["changed"] < size for run in runs):
        raise SystemExit("a run after one failure changed no score, or all of them")
    run = _median(runs)
    for part, ours, first in (
        ("the whole process", run.seconds, whole.seconds),
        ("after imports", run.after_imports, whole.after_imports),
    ):
        targets = [at_most(0.05, ours / first)] if size == 100_000 else []
        baseline = f"a first run: {duration(first)}"
        row(f"`qss score` after one result, {part}", size, duration(ours), baseline, ours / first, *targets)


def _report(store: LoadedStore) -> None:
    """The mesh's hold webhooks have had every held job recorded, and its week of results is all in the period."""
    size = store.history.size
    trials = [(timed(store.settings, "report"), timed(store.settings, "list")) for _ in range(TRIALS)]
    report, listing = _median([one for one, _ in trials]), _median([one for _, one in trials])
    incidents, holds = report.answer["incidents"]["longest"]["total"], report.answer["holds"]["enforced"]["holds"]
    if not incidents or not holds:
        raise SystemExit("the report has no incident, or no hold")
    work, baseline = f"`qss report` of {incidents:,} root causes and {holds:,} holds", duration(listing.seconds)
    row(work, size, duration(report.seconds), f"`qss list`: {baseline}", report.seconds / listing.seconds)


def _sound_tables(history: History) -> Iterable[Table]:
    """Checked tables from the middle layers on, where a failure has an ordinary reach."""
    later_half = map(history.table, range(history.size // 2, history.size))
    return (table for table in later_half if table.checked and table.fate == "sound")


def _median(runs: list[Timed]) -> Timed:
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]
