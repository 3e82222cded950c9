"""A scoring run with column maps on every edge, beside one without: python -m benchmarks.columns [DATASETS]"""

import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from random import Random

from benchmarks.scoring import score_process
from benchmarks.timing import REPEATS, machine, seconds
from qss.cli.main import tune_process
from qss.model.columns import WHOLE, column_map, packed
from qss.model.records import Edge, Job
from qss.model.sources.intake import LineageDelta, Records
from qss.service.core import Service
from qss.service.intake.lineage import store_lineage
from qss.service.producers.ingest import store
from qss.service.scheduler.score import score
from qss.simulator.meshes import CHECKS, random_mesh
from qss.store.database import Store


def jobs(edges: list[Edge], copied: int, joined: int) -> Iterator[Job]:
    chance, inputs, columns = Random(1), defaultdict(list), [f"column_{number}" for number in range(CHECKS)]
    for edge in edges:
        inputs[edge.downstream].append(edge.upstream)
    for output, names in inputs.items():
        targets = {name: [*chance.sample(columns, copied), *[WHOLE] * joined] for name in names}
        maps = {n: column_map(zip(chance.sample(columns, len(to)), to, strict=True), True) for n, to in targets.items()}
        yield Job("plain", output, names, [output], columns=packed(maps) if copied else None)


def run_alone(unscored: Path) -> float:
    service = Service(Store(f"sqlite:///{shutil.copy(unscored, unscored.with_name('alone.db'))}"))
    elapsed = seconds(lambda: score(service))
    service.store.close()
    return elapsed


def main(size: int) -> None:
    tune_process()
    mesh, bare = random_mesh(size, datetime.now(UTC)), None
    print(f"{size:,} datasets; {machine()}\n\n| each edge's map | `qss score` | ratio | the run alone | ratio |")
    print("|---|---|---|---|---|")
    for name, shape in {"none": (0, 0), "3 columns and a join key": (3, 1), "all 10 columns": (10, 0)}.items():
        with tempfile.TemporaryDirectory() as folder:
            service = Service(Store(f"sqlite:///{(path := Path(folder, 'unscored.db'))}"))
            with service.store.write() as db:
                store_lineage(db, LineageDelta("plain", jobs=jobs(mesh.edges, *shape)))
            store(service, Records(results=mesh.results))
            service.store.close()
            process = statistics.median(score_process(path, size) for _ in range(REPEATS))
            alone = statistics.median(run_alone(path) for _ in range(REPEATS))
        bare = bare or (process, alone)
        print(
            f"| {name} | {process:.2f} s | {process / bare[0]:.1f} | {alone:.2f} s | {alone / bare[1]:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
