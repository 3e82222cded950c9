"""Loading a large dbt manifest, and taking OpenLineage events: python -m benchmarks.sources"""

import http.client
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path

from benchmarks.source_documents import large_manifest, nightly_events
from benchmarks.timing import REPEATS, machine, product_environment, seconds
from qss.model.requests import Upload
from qss.service.core import Service
from qss.service.ingest import ingest
from qss.store.database import Store

JOBS = 1_000


def load_manifest(file: Path, number: int) -> float:
    """From the file's bytes to the commit, into an empty store."""
    service = Service(Store(f"sqlite:///{file.with_name(f'{number}.db')}"))
    service.store.migrate()
    return seconds(lambda: ingest(service, Upload(content=file.read_bytes())))


def load_json(file: Path) -> float:
    with file.open("rb") as stream:
        return seconds(lambda: json.load(stream))


@contextmanager
def served(store: Path, domain: str) -> Iterator[tuple[int, str]]:
    """`qss serve` as users run it, with its scoring in the background. Yields its port and a producer's token."""
    qss, environment = [sys.executable, "-m", "qss"], product_environment(store)
    create = [*qss, "token", "create", "events", "--role", "producer", "--domain", domain]
    token = subprocess.run(create, env=environment, capture_output=True, text=True, check=True).stdout.strip()
    with subprocess.Popen([*qss, "serve", "--port", "0"], env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield (
                int(next(line for line in server.stderr or () if "http://" in line).split(":")[-1].split("/")[0]),
                token,
            )
        finally:
            server.terminate()


def rate(port: int, token: str, producers: int, route: str, bodies: list[bytes]) -> float:
    """Requests a second, from producers that each wait for their answer."""

    def send(some: list[bytes]) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        for body in some:
            connection.request(*route.split(), body or None, {"Authorization": f"Bearer {token}"})
            answer = connection.getresponse()
            if (said := answer.read()) and answer.status != 200:
                raise SystemExit(said)

    with ThreadPoolExecutor(producers) as pool:
        return len(bodies) / seconds(lambda: list(pool.map(send, (bodies[n::producers] for n in range(producers)))))


def manifest_table(folder: Path) -> None:
    file = folder / "manifest.json"
    file.write_text(json.dumps(large_manifest()))
    pairs = [(load_json(file), load_manifest(file, number)) for number in range(REPEATS)]
    baseline, ours = map(statistics.median, zip(*pairs, strict=True))
    print(
        f"| a manifest of {file.stat().st_size / 1e6:.0f} MB | time | times `json.load` | target |\n|---|---|---|---|"
    )
    print(f"| `json.load` | {baseline:.2f} s | | |\n| read and stored | {ours:.2f} s | {ours / baseline:.1f} | 4 |\n")


def events_table(folder: Path) -> None:
    nights = [[json.dumps(event).encode() for event in nightly_events(JOBS, night)] for night in range(2)]
    size = statistics.mean(map(len, nights[0])) / 1000
    print(f"| {len(nights[0]):,} events of {size:.1f} kB, a second | `/healthz` | new jobs | known jobs | target |")
    print("|---|---|---|---|---|")
    for number, (domain, producers) in enumerate(product(("*", "lake"), (1, 8))):
        with served(folder / f"events{number}.db", domain) as (port, token):
            per_second = partial(rate, port, token, producers)
            baseline = per_second("GET /healthz", [b""] * len(nights[0]))
            first, later = (per_second("POST /api/v1/lineage", night) for night in nights)
        label = f"{producers} at a time, for {'all domains' if domain == '*' else 'one domain'}"
        print(f"| {label} | {baseline:,.0f} | {first:,.0f} | {later:,.0f} | 200 |")


if __name__ == "__main__":
    print(machine(), end="\n\n")
    with tempfile.TemporaryDirectory() as name:
        manifest_table(Path(name))
        events_table(Path(name))
