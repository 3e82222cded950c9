"""The page's views on a large mesh, in a real browser: python -m benchmarks.pages [DATASETS]"""

import statistics
import sys
import tempfile
from datetime import UTC, datetime
from functools import partial

from benchmarks.timing import REPEATS, Client, machine, seconds, served
from qss.service.core import Service
from qss.service.producers.ingest import store
from qss.service.scheduler.score import score
from qss.simulator.meshes import mesh_parts, name_of
from qss.store.database import Store
from tests.browser import chromium


def main(size: int) -> None:
    views = {
        "baseline: the stylesheet alone": "static/style.css",
        "front": "",
        "table, by trust": "datasets",
        "table, by time, last page": f"datasets?sort=validated&descending=true&offset={size - 50}",
        "search": "datasets?search=table_00123",
        "dataset, with a graph of 200": f"dataset?id={name_of(size // 2)}",
        "incident": "incidents/1",
        "what if": f"what-if?id={name_of(size // 100)}",
    }
    with tempfile.TemporaryDirectory() as folder:
        service = Service(Store(url := f"sqlite:///{folder}/qss.db"))
        for part in mesh_parts(size, datetime.now(UTC)):
            store(service, part)
        score(service)
        service.store.close()
        print(f"{size:,} datasets; {machine()}\n\n| view | the server's answer | loaded and drawn |\n|---|---|---|")
        with served({"QSS_DATABASE_URL": url}) as port, chromium() as browser:
            page = browser.new_page()
            for name, path in views.items():
                works = (
                    partial(Client(port), f"GET /ui/{path}"),
                    partial(page.goto, f"http://127.0.0.1:{port}/ui/{path}"),
                )
                answer, drawn = (statistics.median(seconds(work) for _ in range(REPEATS)) for work in works)
                print(f"| {name} | {answer * 1000:,.0f} ms | {drawn * 1000:,.0f} ms |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
