"""The page's views on a large mesh that is in use, in a real browser: python -m benchmarks.pages --store sqlite"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from benchmarks.command import first_run
from benchmarks.mesh.extremes import DBT_DOMAIN, LONG_HISTORY, WIDE_MONITOR, add_extremes
from benchmarks.mesh.history import COLUMNS, name_of
from benchmarks.mesh.stores import loaded_store
from benchmarks.mesh.stream import Stream
from benchmarks.scale.server import Connect
from benchmarks.timing import REPEATS, Client, machine, running, seconds, served
from tests.browser import chromium

BASELINE = "GET /ui/datasets"
ANSWERS = 21
KEPT = "report", "coverage"


def views(size: int, call: Client) -> dict[str, str]:
    worst = json.loads(call("GET /incidents?limit=1"))["items"][0]
    incident, failing = worst["id"], worst["dataset"]
    middle, source = name_of(size // 2), name_of(size // 100 + 5)
    return {
        "the stylesheet alone": "static/style.css",
        "overview": "",
        "table, by time, last page": f"datasets?sort=validated&descending=true&offset={size - 50}",
        "search": "datasets?search=table_00001",
        "search, as you type": "matches?search=table_0",
        "incidents": "incidents",
        "holds": "holds",
        "history": f"history?id={middle}",
        "dataset, with its graph": f"dataset?id={middle}",
        "the incident that holds most": f"incidents/{incident}",
        "its recovery, which it fetches": f"incidents/{incident}/recovery",
        "its rebuild commands": f"incidents/{incident}/rebuild",
        "why": f"why?id={middle}",
        "monitor": f"monitor?id={middle}",
        "suggestions": f"suggestions?id={middle}",
        "what if": f"what-if?id={name_of(size // 100)}",
        "what if, on a source that reaches hundreds": f"what-if?id={source}",
        "what if, on a dataset that fails already": f"what-if?id={failing}&column={COLUMNS[1]}",
        "the wide what-if's graph, which it fetches": f"what-if/graph?id={source}",
    } | {f"{view}, kept": view for view in KEPT}


def extreme_views(call: Client) -> dict[str, str]:
    (incident,) = json.loads(call(f"GET /incidents?domain={DBT_DOMAIN}"))["items"]
    return {
        "dataset, with a long history": f"dataset?id={LONG_HISTORY}",
        "monitor, hourly and wide": f"monitor?id={WIDE_MONITOR}",
        "suggestions, hourly and wide": f"suggestions?id={WIDE_MONITOR}",
        f"rebuild commands, for {incident['reach']:,} dbt models": f"incidents/{incident['id']}/rebuild",
    }


def beside_the_table(call: Client, path: str) -> tuple[float, float]:
    """The median seconds of a view and of the dataset table, which take turns."""
    pairs = [[seconds(partial(call, route)) for route in (f"GET /ui/{path}", BASELINE)] for _ in range(ANSWERS)]
    view, table = map(statistics.median, zip(*pairs, strict=True))
    return view, table


def until_worked_out(call: Client, path: str) -> tuple[float, float]:
    """The seconds until the first answer, which says to wait, and until the last."""
    start, first = time.perf_counter(), seconds(partial(call, f"GET /ui/{path}"))
    while b"Working it out" in call(f"GET /ui/{path}"):
        time.sleep(1)  # as the browser does
    return first, time.perf_counter() - start


def measure_kept(connect: Connect) -> None:
    print("| worked out in the background | the first answer | the figures |\n|---|---|---|")
    for path in KEPT:
        first, last = until_worked_out(connect(), path)
        print(f"| {path} | {first * 1000:,.0f} ms | {last:.1f} s |", flush=True)


def measure(paths: dict[str, str], connect: Connect, draw: Callable[[str], object]) -> None:
    """Each view has a connection of its own, since the server closes one that is idle while the browser draws."""
    print("\n| view | the server's answer | the table's | ratio | loaded and drawn |\n|---|---|---|---|---|")
    for name, path in paths.items():
        view, table = beside_the_table(connect(), path)
        drawn = statistics.median(seconds(partial(draw, path)) for _ in range(REPEATS))
        times = f"{view * 1000:,.0f} ms | {table * 1000:,.0f} ms | {view / table:.1f} | {drawn * 1000:,.0f} ms"
        print(f"| {name} | {times} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", choices=("sqlite", "postgresql"), default="sqlite")
    parser.add_argument("--size", type=int, default=100_000, metavar="DATASETS")
    arguments = parser.parse_args()
    with loaded_store(arguments.store, arguments.size) as store, ExitStack() as stack:
        first_run(store.settings, arguments.size)
        print(f"{arguments.store}; {arguments.size:,} datasets; {machine()}\n")
        if store.postgres:
            stack.enter_context(running(store.settings, "worker"))
        port, page = stack.enter_context(served(store.settings)), stack.enter_context(chromium()).new_page()
        connect = partial(Client, port)
        stream = Stream(store.history, connect)

        def draw(path: str) -> None:
            page.goto(f"http://127.0.0.1:{port}/ui/{path}")

        connect()(BASELINE)
        with stream.flowing():
            measure_kept(connect)
            measure(views(arguments.size, connect()), connect, draw)
        add_extremes(connect)
        with stream.flowing():
            measure(extreme_views(connect()), connect, draw)


if __name__ == "__main__":
    main()
