"""Scoring beside a NetworkX walk of each dataset's ancestors, in one run: python -m benchmarks.scoring [DATASETS]"""

import statistics
import sys
import time
from contextlib import closing

import networkx as nx
from sqlalchemy import select

from benchmarks.command import Timed, first_run
from benchmarks.mesh.history import GATING_CHECKS, History, id_of
from benchmarks.mesh.load import set_policy
from benchmarks.mesh.stores import LoadedStore, loaded_store
from benchmarks.timing import REPEATS, machine
from qss.store.database import Store
from qss.store.tables import scores

LOSS = {"open": 1.0, "warning": 0.5 / (GATING_CHECKS + 0.5)}
"""What a table's own score lacks, from 0 to 1. A gating failure takes it all, and a warning has half a weight."""


def walk_ancestors(history: History) -> tuple[dict[str, float], float]:
    """The baseline's upstream scores, and its seconds. Building the graph is not timed."""
    tables = [history.table(number) for number in range(history.size)]
    parents = nx.DiGraph([(table.name, name) for table in tables for name in table.inputs])
    loss = {table.name: LOSS.get(table.fate, 0.0) for table in tables if table.checked}
    upstream = {}
    start = time.perf_counter()
    for name in parents:
        ancestors = nx.single_source_shortest_path_length(parents, name, cutoff=10)
        if risks := [0.8**hops * loss[one] for one, hops in ancestors.items() if hops and one in loss]:
            upstream[id_of(name)] = 100 * (1 - max(risks))
    return upstream, time.perf_counter() - start


def score_a_copy(store: LoadedStore, expected: dict[str, float]) -> Timed:
    with store.copy() as copy:
        run = first_run(copy.settings, store.history.size)
        with closing(Store(copy.url)) as opened, opened.read() as db:
            known = scores.c.upstream_score.is_not(None)
            stored = dict(db.execute(select(scores.c.dataset, scores.c.upstream_score).where(known)).all())
    if stored.keys() != expected.keys() or any(abs(stored[name] - expected[name]) > 0.01 for name in stored):
        raise SystemExit("the two methods disagree")
    return run


def main(size: int) -> None:
    with loaded_store("sqlite", size) as store:
        with closing(Store(store.url)) as opened:
            set_policy(opened, column_aware=False)  # the walk knows no columns
        expected, baseline = walk_ancestors(store.history)
        runs = [score_a_copy(store, expected) for _ in range(REPEATS)]

    print(f"{size:,} datasets; the upstream scores agree; {machine()}\n")
    print("| work | time | times the walk |\n|---|---|---|")
    print(f"| NetworkX walk of each dataset's ancestors, in memory | {baseline:.2f} s | |")
    for work, elapsed in (
        ("a first `qss score`, the whole process", statistics.median(run.seconds for run in runs)),
        ("the same, after imports", statistics.median(run.after_imports for run in runs)),
    ):
        print(f"| {work} | {elapsed:.2f} s | {elapsed / baseline:.3g} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
