"""`qss coverage` and the domains' column coverage on large meshes: python -m benchmarks.coverage [DATASETS]"""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice
from random import Random

import numpy as np
from sqlalchemy import update

from benchmarks.command import first_run, timed
from benchmarks.dense import jobs
from benchmarks.mesh.documents import result
from benchmarks.mesh.history import History
from benchmarks.mesh.stores import loaded_store
from benchmarks.timing import REPEATS, Client, machine, seconds, served
from qss.advice.coverage.ranking import Ranking
from qss.advice.coverage.reach import reach_of
from qss.advice.coverage.strength import Strength
from qss.cli.main import tune_process
from qss.model.sources.intake import LineageDelta
from qss.service.advice.survey import surveying
from qss.service.core import Service
from qss.service.intake.lineage import store_lineage
from qss.simulator.meshes import random_mesh
from qss.store.database import Store
from qss.store.tables import column_coverage

SAMPLE = 200
PAUSE = 0.03
Row = tuple[str, str, str]


def commands(settings: dict[str, str]) -> Iterator[Row]:
    def figure(*arguments: str) -> str:
        run = timed(settings, *arguments)
        return f"{run.seconds:.1f} s, {run.megabytes:,.0f} MB"

    listing = f"`qss list --limit 10`: {figure('list', '--limit', '10')}"
    yield "`qss domains`, with no column coverage stored", figure("domains"), listing
    yield "`qss domains`, with it stored", figure("domains"), listing
    yield "`qss coverage`, in a new process", figure("coverage", "--limit", "10"), listing


def routes(settings: dict[str, str], history: History) -> Iterator[Row]:
    chance = Random(1)
    with served(settings) as port, ThreadPoolExecutor(1) as beside:

        def get(path: str) -> float:
            return seconds(lambda: Client(port)(f"GET {path}"))

        def median(path: str) -> str:
            return f"{statistics.median(get(path) for _ in range(REPEATS)) * 1000:,.0f} ms"

        def post() -> float:
            body = json.dumps(result(history.any_job(chance).name, datetime.now(UTC)))
            return seconds(lambda: Client(port)("POST /results", body))

        def traffic(goes_on: Callable[[], bool]) -> str:
            gates, posts = [], []
            while goes_on():
                gates.append(get(f"/gate?inputs_of={history.any_job(chance).name}"))
                posts.append(post())
                time.sleep(PAUSE)
            return "gate {:.0f} ms, a result {:.0f} ms".format(
                *(np.percentile(one, 95) * 1000 for one in (gates, posts))
            )

        def first_figures() -> None:
            while json.loads(Client(port)("GET /domains"))["items"][0]["column_coverage"] is None:
                time.sleep(1)

        get("/datasets?limit=1")
        until = time.monotonic() + 10
        idle = f"before it: {traffic(lambda: time.monotonic() < until)}"
        waiting = beside.submit(seconds, first_figures)
        yield "p95 during a server's first survey", traffic(waiting.running), idle
        yield "until `GET /domains` has the figures", f"{waiting.result():.0f} s", ""
        listing = f"`GET /datasets?limit=10`: {median('/datasets?limit=10')}"
        yield "`GET /domains`", median("/domains"), listing
        yield "the front page", median("/ui/"), listing
        yield "`GET /coverage`, first", f"{get('/coverage?limit=10'):.1f} s", listing
        post()
        yield "`GET /coverage`, after a new result", f"{get('/coverage?limit=10'):.1f} s", listing
        yield "`GET /coverage?limit=1000`", f"{get('/coverage?limit=1000'):.1f} s", listing


def ranking(name: str, url: str) -> Row:
    """The baseline follows a fault from a sample of the unchecked columns, and is scaled to all of them."""
    with closing(Store(url)) as store, surveying(Service(store)) as (_, _, survey):
        inventory = survey.inventory
    lazily = seconds(lambda: list(islice(Ranking(inventory, inventory.gets_advice).gaps(), 10)))
    unchecked, stops = np.flatnonzero(inventory.strengths == Strength.NONE), inventory.strengths == Strength.FULL
    sample = Random(1).choices(unchecked.tolist(), k=SAMPLE)
    each = seconds(lambda: [reach_of(inventory.links, column, stops) for column in sample]) / SAMPLE
    baseline = f"one search from each of {len(unchecked):,} columns: about {each * len(unchecked):,.0f} s"
    return f"ranking ten, {name}", f"{lazily:.1f} s", baseline


def dense_rankings(size: int) -> Iterator[Row]:
    """Each dataset reads 12 others, there are cycles, and nothing is checked."""
    edges = random_mesh(size, datetime.now(UTC)).edges
    for name, shape in {"no maps": (0, 0), "maps of 3 columns and a join key": (3, 1)}.items():
        with tempfile.TemporaryDirectory() as folder:
            with closing(Store(url := f"sqlite:///{folder}/qss.db")) as store, store.write() as db:
                store_lineage(db, LineageDelta("plain", jobs=jobs(edges, *shape)))
            yield ranking(f"a dense mesh of {size:,} with {name}", url)


def rows(size: int) -> Iterator[Row]:
    with loaded_store("sqlite", size) as store:
        first_run(store.settings, size)
        yield from commands(store.settings)
        with closing(Store(store.url)) as opened, opened.write() as db:  # so that the server has to work it out
            db.execute(update(column_coverage).values(shares=None, as_of=None))
        yield from routes(store.settings, store.history)
        yield ranking("without reading the store", store.url)
    yield from dense_rankings(size // 10)


def main(size: int) -> None:
    tune_process()
    print(f"{size:,} datasets; {machine()}\n\n| | takes | baseline |\n|---|---|---|")
    for row in rows(size):
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
