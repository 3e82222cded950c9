"""The worst case for column maps: a dense mesh with one on every edge. python -m benchmarks.dense [DATASETS]"""

import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from random import Random

from benchmarks.command import timed
from benchmarks.timing import REPEATS, machine
from qss.cli.main import tune_process
from qss.model.columns import WHOLE, column_map, packed
from qss.model.records import Edge, Job
from qss.model.sources.intake import LineageDelta, Records
from qss.service.core import Service
from qss.service.intake.lineage import store_lineage
from qss.service.producers.ingest import store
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


def first_run(unscored: Path) -> float:
    copy = shutil.copy(unscored, unscored.with_name("scored.db"))
    return timed({"QSS_DATABASE_URL": f"sqlite:///{copy}"}, "score").after_imports


def main(size: int) -> None:
    tune_process()
    mesh, bare = random_mesh(size, datetime.now(UTC)), None
    print(f"{size:,} datasets; {machine()}\n\n| each edge's map | a first run, after imports | ratio |\n|---|---|---|")
    for name, shape in {"none": (0, 0), "3 columns and a join key": (3, 1), "all 10 columns": (10, 0)}.items():
        with tempfile.TemporaryDirectory() as folder:
            service = Service(Store(f"sqlite:///{(path := Path(folder, 'unscored.db'))}"))
            with service.store.write() as db:
                store_lineage(db, LineageDelta("plain", jobs=jobs(mesh.edges, *shape)))
            store(service, Records(results=mesh.results))
            service.store.close()
            elapsed = statistics.median(first_run(path) for _ in range(REPEATS))
        bare = bare or elapsed
        print(f"| {name} | {elapsed:.2f} s | {elapsed / bare:.1f} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
