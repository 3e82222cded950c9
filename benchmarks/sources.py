"""Loading a large dbt manifest, and taking OpenLineage events: python -m benchmarks.sources"""

import json
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

from benchmarks.source_documents import large_manifest, nightly_events
from benchmarks.timing import REPEATS, Client, machine, qss, seconds, served
from qss.documents.requests import Upload
from qss.service.core import Service
from qss.service.producers.ingest import ingest
from qss.store.database import Store

JOBS = 1_000


def load_manifest(file: Path, number: int) -> float:
    """From the file's bytes to the commit."""
    service = Service(Store(f"sqlite:///{file.with_name(f'{number}.db')}"))
    service.store.migrate()
    return seconds(lambda: ingest(service, Upload(content=file.read_bytes())))


def load_json(file: Path) -> float:
    with file.open("rb") as stream:
        return seconds(lambda: json.load(stream))


def rate(port: int, token: str, producers: int, route: str, bodies: list[str]) -> float:
    """Requests a second, from producers that each wait for their answer."""

    def send(some: list[str]) -> None:
        call = Client(port, token)
        for body in some:
            call(route, body or None)

    with ThreadPoolExecutor(producers) as pool:
        return len(bodies) / seconds(lambda: list(pool.map(send, (bodies[n::producers] for n in range(producers)))))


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


def events_table(folder: Path) -> None:
    nights = [[json.dumps(event) for event in nightly_events(JOBS, night)] for night in range(2)]
    size = statistics.mean(map(len, nights[0])) / 1000
    print(f"| {len(nights[0]):,} events of {size:.1f} kB, a second | `/healthz` | new jobs | known jobs | target |")
    print("|---|---|---|---|---|")
    for number, (domain, producers) in enumerate(product(("*", "lake"), (1, 8))):
        settings = {"QSS_DATABASE_URL": f"sqlite:///{folder}/events{number}.db"}
        token = qss(settings, "token", "create", "events", "--role", "producer", "--domain", domain).strip()
        with served(settings) as port:
            per_second = partial(rate, port, token, producers)
            baseline = per_second("GET /healthz", [""] * len(nights[0]))
            first, later = (per_second("POST /api/v1/lineage", night) for night in nights)
        label = f"{producers} at a time, for {'all domains' if domain == '*' else 'one domain'}"
        print(f"| {label} | {baseline:,.0f} | {first:,.0f} | {later:,.0f} | 200 |")


if __name__ == "__main__":
    print(machine(), end="\n\n")
    with tempfile.TemporaryDirectory() as name:
        manifest_table(Path(name))
        events_table(Path(name))
