"""The rows that time the gate while the stream runs. Each request has a new connection, as a pipeline's has."""

import json
import statistics
import time
from collections.abc import Callable
from datetime import UTC, datetime
from random import Random
from typing import Any

from benchmarks.mesh.history import History, Table, id_of, number_of
from benchmarks.mesh.stream import Stream
from benchmarks.scale.report import at_most, duration, row
from benchmarks.scale.server import Connect

PAUSE = 0.03
FEWEST_TRIALS = 5


def under_the_stream(history: History, connect: Connect, stream: Stream, window: float) -> None:
    chance = Random(2)

    def ask() -> float:
        job, start = history.any_job(chance), time.perf_counter()
        answer = _gate(connect, f"inputs_of={job.name}")
        elapsed = time.perf_counter() - start
        if {one["dataset"] for one in answer["datasets"]} != set(map(id_of, job.inputs)):
            raise SystemExit(f"the gate did not judge the inputs of {job.name}")
        return elapsed

    idle = _trials(ask, window / 2)
    with stream.flowing():
        busy = _trials(ask, window)
    ratio = p95(busy) / p95(idle)
    targets = [at_most(3, ratio), *([at_most(100, p95(busy) * 1000, "ms")] if history.size == 100_000 else [])]
    row("the gate under the stream, p95", history.size, _summary(busy), f"idle: {_summary(idle)}", ratio, *targets)


def failure_to_hold(
    history: History, connect: Connect, stream: Stream, window: float, by_size: dict[int, float]
) -> None:
    """`by_size` gathers the run's figures, of which the smallest mesh's is the baseline."""
    chance = Random(3)

    def post(cause: Table, status: str) -> None:
        # It names no column, so no map stops it.
        checks = [{"name": "row_count", "status": status, "gating": True}]
        result = {"dataset": cause.name, "suite": "probe", "time": datetime.now(UTC).isoformat(), "checks": checks}
        connect()("POST /results", json.dumps(result))

    def trial() -> float:
        cause, asked = _allowed_below_a_checked_table(history, connect, chance)
        start = time.perf_counter()
        post(cause, "failed")
        answer = _gate(connect, f"dataset={asked.name}")
        elapsed = time.perf_counter() - start
        if id_of(cause.name) not in {reason["cause"] for reason in answer["reasons"]}:
            raise SystemExit(f"{cause.name} failed, and {asked.name} was not held for it")
        post(cause, "passed")
        return elapsed

    with stream.flowing():
        times = _trials(trial, window)
    by_size[history.size] = p95(times)
    smallest = min(by_size)
    ratio, baseline = p95(times) / by_size[smallest], f"at {smallest:,}: {duration(by_size[smallest])}"
    targets = [at_most(3, ratio)] if smallest == 10_000 < history.size else []
    row("a posted failure becomes a hold, p95", history.size, _summary(times), baseline, ratio, *targets)


def _allowed_below_a_checked_table(history: History, connect: Connect, chance: Random) -> tuple[Table, Table]:
    """A checked table, and one two hops below it that the gate now allows."""
    while True:
        cause = asked = history.table(chance.randrange(3 * history.width, history.size))
        for _ in range(2):
            cause = history.table(number_of(chance.choice(cause.inputs)))
        if cause.checked and _gate(connect, f"dataset={asked.name}")["decision"] == "allow":
            return cause, asked


def _gate(connect: Connect, query: str) -> Any:
    return json.loads(connect()(f"GET /gate?{query}"))


def _trials(trial: Callable[[], float], window: float) -> list[float]:
    times, end = list[float](), time.monotonic() + window
    while time.monotonic() < end or len(times) < FEWEST_TRIALS:
        times.append(trial())
        time.sleep(PAUSE)
    return times


def p95(times: list[float]) -> float:
    return statistics.quantiles(times, n=20, method="inclusive")[-1]


def _summary(times: list[float]) -> str:
    return f"{duration(p95(times))} (median {duration(statistics.median(times))}, of {len(times)})"
