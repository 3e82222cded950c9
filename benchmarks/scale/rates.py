"""The rows that count how much a server gets through in a second."""

import json
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice
from random import Random

from sqlalchemy import func, select

from benchmarks.mesh import documents
from benchmarks.mesh.history import History, name_of
from benchmarks.mesh.stores import LoadedStore
from benchmarks.scale.report import at_least, row
from benchmarks.scale.server import Connect
from benchmarks.timing import Client, seconds
from qss.store.bulk import chunks
from qss.store.database import Store
from qss.store.tables import builds

READERS = 16
EVENTS = 500
BULK_RESULTS = 10_000


def quality_reads(history: History, connect: Connect, window: float) -> None:
    def read(call: Client, chance: Random) -> None:
        name = name_of(chance.randrange(history.size))
        if name.encode() not in call(f"GET /datasets/{name}/quality"):
            raise SystemExit(f"the answer was not about {name}")

    bare, ours = _rate(connect, READERS, window / 6, _health), _rate(connect, READERS, window / 3, read)
    _row(f"reads of a dataset's quality, {READERS} clients", history, ours, "`/healthz`", bare, 1 / 4)


def events(store: LoadedStore, connect: Connect, window: float) -> None:
    """Runs of known jobs, from one producer that waits for each answer."""
    history, chance, bare = store.history, Random(4), _rate(connect, 1, window / 6, _health)
    since = datetime.now(UTC)
    jobs = [history.any_job(chance) for _ in range(EVENTS)]
    bodies = [json.dumps(documents.event(job, str(uuid.uuid4()), datetime.now(UTC))) for job in jobs]
    call = connect()
    elapsed = seconds(lambda: [call("POST /api/v1/lineage", body) for body in bodies])
    if _builds_since(store.url, since) != EVENTS:
        raise SystemExit("not every event was stored as a build")
    _row("OpenLineage events, one at a time", history, EVENTS / elapsed, "`/healthz`", bare, 1 / 3)


def bulk_ingest(history: History, connect: Connect) -> None:
    """A newer result for checked tables, 1,000 to a request, from four clients."""
    checked = (table for table in map(history.table, range(history.size)) if table.checked and table.fate == "sound")
    results = [documents.result(table.name, datetime.now(UTC)) for table in islice(checked, BULK_RESULTS)]
    bodies = [json.dumps(some) for some in chunks(results, 1_000)]
    parsing = sum(seconds(lambda: json.loads(body)) for body in bodies)  # noqa: B023
    answers: list[bytes] = []
    with ThreadPoolExecutor(4) as pool:
        elapsed = seconds(lambda: answers.extend(pool.map(lambda body: connect()("POST /results", body), bodies)))
    if sum(json.loads(answer)["results"] for answer in answers) != len(results):
        raise SystemExit("bulk ingest did not store every result")
    _row("bulk ingest of results", history, len(results) / elapsed, "`json.loads`", len(results) / parsing, 1 / 4)


def _builds_since(url: str, since: datetime) -> int | None:
    with closing(Store(url)) as store, store.read() as db:
        return db.scalar(select(func.count()).where(builds.c.finished_at >= since))


def _health(call: Client, _: Random) -> None:
    call("GET /healthz")


def _rate(connect: Connect, clients: int, window: float, request: Callable[[Client, Random], None]) -> float:
    def client(seed: int) -> int:
        chance, call, done = Random(seed), connect(), 0
        while time.monotonic() < start + window:
            request(call, chance)
            done += 1
        return done

    start = time.monotonic()
    with ThreadPoolExecutor(clients) as pool:
        return sum(pool.map(client, range(clients))) / (time.monotonic() - start)


def _row(work: str, history: History, ours: float, baseline: str, bare: float, share: float) -> None:
    ratio = ours / bare
    row(work, history.size, f"{ours:,.0f} a second", f"{baseline}: {bare:,.0f}", ratio, at_least(share, ratio))
