"""Loading a large dbt manifest: python -m benchmarks.sources"""

import json
import statistics
import tempfile
from pathlib import Path

from benchmarks.source_documents import large_manifest
from benchmarks.timing import REPEATS, machine, seconds
from qss.documents.requests import Upload
from qss.service.core import Service
from qss.service.producers.ingest import ingest
from qss.service.scheduler.column_maps import parse_rest
from qss.store.database import Store


def load_manifests(first: Path, later: Path, number: int) -> tuple[float, float, float]:
    """From the file's bytes to the commit; then parsing all that it left waiting; then the later file."""
    service = Service(Store(f"sqlite:///{first.with_name(f'{number}.db')}"))
    service.store.migrate()
    return (
        seconds(lambda: ingest(service, Upload(content=first.read_bytes()))),
        seconds(lambda: parse_rest(service, rest=0)),
        seconds(lambda: ingest(service, Upload(content=later.read_bytes()))),
    )


def load_json(file: Path) -> float:
    with file.open("rb") as stream:
        return seconds(lambda: json.load(stream))


def manifest_table(folder: Path) -> None:
    file, later, document = folder / "manifest.json", folder / "later.json", large_manifest()
    file.write_text(json.dumps(document))
    for model in [one for one in document["nodes"].values() if one["resource_type"] == "model"][::50]:
        model["compiled_code"] += " and id > 0"
    later.write_text(json.dumps(document))
    rounds = [(load_json(file), *load_manifests(file, later, n)) for n in range(REPEATS)]
    baseline, *ours = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"| a manifest of {file.stat().st_size / 1e6:.0f} MB | time | times `json.load` | target |\n|---|---|---|---|"
    )
    print(f"| `json.load` | {baseline:.2f} s | | |")
    rows = {"into an empty store": 4, "parsing its SQL afterwards": "", "again, with 2% of its queries changed": 4}
    for (label, target), taken in zip(rows.items(), ours, strict=True):
        print(f"| {label} | {taken:.2f} s | {taken / baseline:.1f} | {target} |")
    print()


if __name__ == "__main__":
    print(machine(), end="\n\n")
    with tempfile.TemporaryDirectory() as name:
        manifest_table(Path(name))
