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
from qss.store.database import Store


def load_manifest(file: Path, number: int) -> float:
    """From the file's bytes to the commit."""
    service = Service(Store(f"sqlite:///{file.with_name(f'{number}.db')}"))
    service.store.migrate()
    return seconds(lambda: ingest(service, Upload(content=file.read_bytes())))


def load_json(file: Path) -> float:
    with file.open("rb") as stream:
        return seconds(lambda: json.load(stream))


def manifest_table(folder: Path) -> None:
    file, later, document = folder / "manifest.json", folder / "later.json", large_manifest()
    file.write_text(json.dumps(document))
    for model in [one for one in document["nodes"].values() if one["resource_type"] == "model"][::50]:
        model["compiled_code"] += " and id > 0"
    later.write_text(json.dumps(document))
    rounds = [(load_json(file), load_manifest(file, n), load_manifest(later, n)) for n in range(REPEATS)]
    baseline, *ours = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"| a manifest of {file.stat().st_size / 1e6:.0f} MB | time | times `json.load` | target |\n|---|---|---|---|"
    )
    print(f"| `json.load` | {baseline:.2f} s | | |")
    for label, taken in zip(("into an empty store", "again, with 2% of its queries changed"), ours, strict=True):
        print(f"| {label} | {taken:.2f} s | {taken / baseline:.1f} | 4 |")
    print()


if __name__ == "__main__":
    print(machine(), end="\n\n")
    with tempfile.TemporaryDirectory() as name:
        manifest_table(Path(name))
