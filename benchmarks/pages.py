"""The page's views on a large mesh, in a real browser: python -m benchmarks.pages [DATASETS]"""

import statistics
import sys
from functools import partial

from benchmarks.command import first_run
from benchmarks.mesh.history import name_of
from benchmarks.mesh.stores import loaded_store
from benchmarks.timing import REPEATS, Client, machine, seconds, served
from tests.browser import chromium


def main(size: int) -> None:
    views = {
        "baseline: the stylesheet alone": "static/style.css",
        "front": "",
        "table, by trust": "datasets",
        "table, by time, last page": f"datasets?sort=validated&descending=true&offset={size - 50}",
        "search": "datasets?search=table_00001",
        "dataset, with its graph": f"dataset?id={name_of(size // 2)}",
        "incident": "incidents/1",
        "what if": f"what-if?id={name_of(size // 100)}",
    }
    with loaded_store("sqlite", size) as store:
        first_run(store.settings, size)
        print(f"{size:,} datasets; {machine()}\n\n| view | the server's answer | loaded and drawn |\n|---|---|---|")
        with served(store.settings) as port, chromium() as browser:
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
