"""QSS on PostgreSQL and Redis, from 10,000 datasets to a million: python -m benchmarks.scale [DATASETS...]"""

import json
import multiprocessing
import random
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from typing import Any
from urllib.parse import urlencode

import psycopg

from benchmarks.timing import Client, machine, qss, running, seconds, served
from qss.cli.main import tune_process
from qss.documents.requests import ScoreRequest
from qss.service.core import Service
from qss.service.producers.ingest import store
from qss.service.scheduler import score
from qss.simulator.meshes import mesh_parts, name_of
from qss.sources.plain.results import as_plain
from qss.store.database import Store
from tests.servers import Postgres, Redis

RUN_TARGETS = {10_000: "1 s", 100_000: "8 s, 1 GB, 12 times the smaller run", 1_000_000: "120 s, 6 GB"}
HOLD_TARGETS = {10_000: "100 ms", 100_000: "500 ms"}
TRIALS = 60
CLIENTS = 16

Connect = Callable[[], Client]


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def in_a_new_process(work: Any, *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), tune_process) as pool:
        return pool.submit(work, *arguments).result()


def load(url: str, size: int) -> None:
    service = Service(Store(url))
    for part in mesh_parts(size, datetime.now(UTC)):
        store(service, part)
    with psycopg.connect(url, autocommit=True) as db:
        db.execute("VACUUM ANALYZE")


def scoring_run(url: str) -> tuple[float, float, int]:
    """Seconds from the first connection to the end, peak megabytes, and the rows added to the scores' history."""
    with psycopg.connect(url, autocommit=True) as db:
        before = db.execute("SELECT count(*) FROM score_history").fetchall()[0][0]
        elapsed = seconds(lambda: score.run(Service(Store(url)), ScoreRequest()))
        written = db.execute("SELECT count(*) FROM score_history").fetchall()[0][0] - before
    with open("/proc/self/status") as status:  # noqa: PTH123
        return elapsed, int(status.read().partition("VmHWM:")[2].split()[0]) / 1024, written


def bare_read(url: str) -> float:
    """Fetch and parse the lineage and the results, and do nothing with them."""
    with psycopg.connect(url) as db:

        def read(table: str) -> None:
            with db.cursor("rows") as cursor:
                cursor.execute(f"SELECT * FROM {table}")
                while cursor.fetchmany(5_000):
                    pass

        return seconds(lambda: [read(table) for table in ("datasets", "jobs", "results")])


def percentile(times: list[float], share: int) -> float:
    return 1000 * statistics.quantiles(times, n=100, method="inclusive")[share - 1]


def failure_to_hold(connect: Connect, size: int) -> tuple[float, float]:
    """The dataset that is asked about is two hops below the failure, and was allowed before. Also two bare requests."""
    chance, times, bare = random.Random(2), [], []

    def post(dataset: str, status: str) -> None:
        checks = [{"name": "probe", "status": status, "gating": True}]
        call("POST /results", json.dumps({"dataset": dataset, "time": datetime.now(UTC).isoformat(), "checks": checks}))

    def parent(dataset: str) -> str:
        edges = call(f"GET /lineage?{urlencode({'dataset': dataset, 'direction': 'upstream', 'depth': 1})}")
        return str(chance.choice(json.loads(edges)["items"] or [{"upstream": dataset}])["upstream"])

    while len(times) < TRIALS:
        call, asked = connect(), name_of(chance.randrange(size))
        cause, question = parent(parent(asked)), f"GET /gate?dataset={asked}"
        if json.loads(call(question))["decision"] == "allow":
            bare.append(seconds(lambda: [call("GET /healthz") for _ in range(2)]))  # noqa: B023
            start = time.perf_counter()
            post(cause, "failed")
            answer = json.loads(call(question))
            times.append(time.perf_counter() - start)
            if cause not in {reason["cause"] for reason in answer["reasons"]}:
                raise SystemExit(f"{cause} failed, and {asked} was not held for it")
            post(cause, "passed")
    return percentile(times, 95), percentile(bare, 95)


def under_load(connect: Connect, route: str, size: int, duration: float) -> tuple[float, float]:
    """Requests a second, and the 99th percentile."""

    def client(seed: int) -> list[float]:
        chance, call, times, end = random.Random(seed), connect(), [], time.monotonic() + duration
        while time.monotonic() < end:
            times.append(seconds(lambda: call(route.format(name_of(chance.randrange(size))))))
        return times

    with ThreadPoolExecutor(CLIENTS) as pool:
        times = [one for some in pool.map(client, range(CLIENTS)) for one in some]
    return len(times) / duration, percentile(times, 99)


def bulk_ingest(connect: Connect, size: int) -> tuple[float, float]:
    """A newer result for known datasets, 1,000 to a request, from four clients. Also how fast the JSON alone parses."""
    parts = mesh_parts(min(size, 30_000), datetime.now(UTC), part=1_000)
    bodies = [json.dumps(list(map(as_plain, part.results))) for part in parts]
    stored: list[bytes] = []
    with ThreadPoolExecutor(4) as pool:
        elapsed = seconds(lambda: stored.extend(pool.map(lambda body: connect()("POST /results", body), bodies)))
    number = sum(json.loads(answer)["results"] for answer in stored)
    return number / elapsed, number / sum(seconds(lambda: json.loads(body)) for body in bodies)  # noqa: B023


def measure_service(size: int, settings: dict[str, str]) -> None:
    token = qss(settings, "token", "create", "benchmark", "--role", "producer", "--domain", "*").strip()
    with running(settings, "worker"), served(settings, "--processes", "2") as port:
        connect = partial(Client, port, token)
        under_load(connect, "GET /datasets/{}/quality", size, duration=5 + size / 10_000)  # until each has its mesh
        if size == 100_000:
            rate, slowest = under_load(connect, "GET /datasets/{}/quality", size, duration=15)
            bare = under_load(connect, "GET /healthz", size, duration=5)[0]
            label = f"`GET /datasets/{{id}}/quality`, {size:,}, {CLIENTS} clients"
            row(label, f"{rate:,.0f} a second, p99 {slowest:.0f} ms", f"`/healthz`: {bare:,.0f}", "300, p99 150 ms")
            rate, bare = bulk_ingest(connect, size)
            row("bulk ingest", f"{rate:,.0f} results a second", f"`json.loads`: {bare:,.0f}", "3,000")
        ours, bare = failure_to_hold(connect, size)
        label = f"post a failure, get the hold, p95, {size:,}"
        row(label, f"{ours:.0f} ms", f"two requests to `/healthz`: {bare:.0f} ms", HOLD_TARGETS[size])


def main(sizes: list[int]) -> None:
    print(f"{machine()}\n\n| work | QSS | baseline | target |\n|---|---|---|---|")
    with Postgres() as postgres, Redis() as redis:
        for size in sizes:
            url = postgres.new_database()
            in_a_new_process(load, url, size)
            bare = f"reading its rows: {in_a_new_process(bare_read, url):.2f} s"
            copies = [postgres.new_database(copy_of=url) for _ in range(2 if size < 1_000_000 else 0)]
            postgres.execute("CHECKPOINT")
            runs = sorted(in_a_new_process(scoring_run, one) for one in (*copies, url))
            if any(written != size for *_, written in runs):
                raise SystemExit("a run did not write every score")
            elapsed, peak, _ = runs[len(runs) // 2]
            row(f"whole scoring run, {size:,}", f"{elapsed:.2f} s, {peak:,.0f} MB", bare, RUN_TARGETS.get(size, ""))
            if size == 100_000:
                elapsed, _, written = in_a_new_process(scoring_run, url)
                row(f"a run with nothing new, {size:,}", f"{elapsed:.2f} s, {written} rows", bare, "1 s, no row")
            if size in HOLD_TARGETS:
                measure_service(size, {"QSS_DATABASE_URL": url, "QSS_REDIS_URL": redis.url})
            for one in (*copies, url):
                postgres.drop(one)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or list(RUN_TARGETS))
