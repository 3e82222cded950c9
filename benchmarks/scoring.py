"""Scoring beside a NetworkX walk of each dataset's ancestors, in one run: python -m benchmarks.scoring [DATASETS]"""

import json
import shutil
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import networkx as nx
import numpy as np

from benchmarks.timing import REPEATS, machine, qss, seconds
from qss.lineage.columns import ColumnGraph
from qss.lineage.graph import Graph
from qss.model.sources.intake import Records
from qss.scoring.mesh import Mesh
from qss.scoring.propagation import Propagation
from qss.service.core import Service
from qss.service.producers.ingest import store
from qss.simulator.meshes import random_mesh
from qss.store.database import Store


def walk_ancestors(records: Records) -> tuple[dict[str, float], float]:
    """The baseline. Building the graph is not timed."""
    parents = nx.DiGraph([(edge.downstream, edge.upstream) for edge in records.edges])
    loss = {r.dataset: sum(check.status == "failed" for check in r.checks) / len(r.checks) for r in records.results}
    upstream = {}
    start = time.perf_counter()
    for dataset in parents:
        ancestors = nx.single_source_shortest_path_length(parents, dataset, cutoff=10)
        if risks := [0.8**hops * loss[ancestor] for ancestor, hops in ancestors.items() if hops]:
            upstream[dataset] = 100 * (1 - max(risks))
    return upstream, time.perf_counter() - start


def propagate(mesh: Mesh) -> float:
    """Upstream scores and blocking, on a graph that has cached nothing."""
    graph = Graph(mesh.graph.size, mesh.graph.upstream, mesh.graph.downstream)
    columns = ColumnGraph(replace(mesh.structure.lineage, graph=graph), [], mesh.catalog)
    propagation = Propagation(replace(mesh.failures, columns=columns))
    return seconds(lambda: (propagation.upstream, propagation.blocked))


def score_process(unscored: Path, size: int) -> float:
    """The whole command on a store that has no scores yet, so that each one is written."""
    copy = shutil.copy(unscored, unscored.with_name("run.db"))
    start = time.perf_counter()
    printed = qss({"QSS_DATABASE_URL": f"sqlite:///{copy}"}, "score", "--json")
    elapsed = time.perf_counter() - start
    if json.loads(printed)["changed"] != size:
        raise SystemExit("the run did not write every score")
    return elapsed


def main(size: int) -> None:
    records = random_mesh(size, datetime.now(UTC))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "unscored.db"
        service = Service(Store(f"sqlite:///{path}"))
        store(service, records)
        mesh = service.snapshot().mesh
        service.store.close()
        process = statistics.median(score_process(path, size) for _ in range(REPEATS))
    propagation = statistics.median(propagate(mesh) for _ in range(REPEATS))
    expected, baseline = walk_ancestors(records)
    walked = [expected.get(entry.id, np.nan) for entry in mesh.catalog.entries]
    np.testing.assert_allclose(mesh.propagation.upstream, walked, err_msg="the two methods disagree")

    print(f"{size:,} datasets, {len(records.edges):,} edges, 10 checks each; the upstream scores agree")
    print(machine(), end="\n\n")
    print("| work | time | times faster | target |\n|---|---|---|---|")
    print(f"| NetworkX walk of each dataset's ancestors | {baseline:.1f} s | | |")
    print(f"| propagation | {propagation * 1000:.0f} ms | {baseline / propagation:,.0f} | 500 |")
    print(f"| whole `qss score` process, every score written | {process:.2f} s | {baseline / process:,.0f} | 30 |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
