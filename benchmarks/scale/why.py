"""The rows that time `qss why` beside the gate, on the same datasets and in turn."""

import json
import statistics
import time
from collections.abc import Iterator
from itertools import cycle
from random import Random
from typing import Any

from benchmarks.mesh.history import History, Table
from benchmarks.mesh.stream import Stream
from benchmarks.scale.gate import PAUSE, p95
from benchmarks.scale.report import at_most, duration, row
from benchmarks.scale.server import Connect

_FEWEST_TRIALS = 50


def beside_the_gate(history: History, connect: Connect, stream: Stream, window: float) -> None:
    chance = Random(4)
    jobs = map(history.table, range(history.width, history.size))
    failing = [table for table in jobs if table.fate in ("open", "warning")]
    chance.shuffle(failing)
    with stream.flowing():
        _row("a table whose check fails", history, connect, cycle(failing), window)
        _row("any table", history, connect, iter(lambda: history.any_job(chance), None), window)


def _row(which: str, history: History, connect: Connect, tables: Iterator[Table], window: float) -> None:
    def timed(request: str) -> tuple[float, Any]:
        start, answer = time.perf_counter(), json.loads(connect()(request))
        return time.perf_counter() - start, answer

    whys, gates, end = list[float](), list[float](), time.monotonic() + window
    while time.monotonic() < end or len(whys) < _FEWEST_TRIALS:
        table = next(tables)
        timed(question := f"GET /gate?dataset={table.name}")  # the first answer also records its hold
        gates.append(timed(question)[0])
        seconds, answer = timed(f"GET /datasets/{table.name}/why")
        whys.append(seconds)
        if answer["symptoms"] and not answer["causes"]:
            raise SystemExit(f"{table.name} has symptoms, and no cause")
        time.sleep(PAUSE)
    for name, figure in (("median", statistics.median), ("p95", p95)):
        ratio, baseline = figure(whys) / figure(gates), f"the gate: {duration(figure(gates))}"
        targets = [at_most(5, ratio)] if history.size == 100_000 else []
        row(f"why, on {which}, {name}", history.size, duration(figure(whys)), baseline, ratio, *targets)
