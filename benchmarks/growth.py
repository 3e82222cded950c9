"""Time and memory at ten times the size, for each reader: python -m benchmarks.growth"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.source_documents import large_manifest, nightly_events, wide_events, wide_manifest
from benchmarks.timing import machine, product_environment


def lines(documents: object) -> str:
    return "\n".join(map(json.dumps, documents))


def results(size: int) -> str:
    checks = [{"name": f"check {number}", "status": "failed" if number == 9 else "passed"} for number in range(10)]
    return lines(
        {"dataset": f"a.t{number}", "checks": checks[: 10 if number % 20 == 0 else 9]} for number in range(size)
    )


def history(size: int) -> str:
    checks = [[{"name": "check", "status": status}] for status in ("passed", "failed")]
    return lines({"dataset": "a.t", "time": 1_700_000_000 + 3600 * n, "checks": checks[n % 2]} for n in range(size))


def gx_result(size: int) -> str:
    configs = ({"type": "expect_column_values_to_not_be_null", "kwargs": {"column": f"c{n}"}} for n in range(size))
    outcomes = [{"success": False, "expectation_config": config} for config in configs]
    return json.dumps({"success": False, "suite_name": "a.t", "results": outcomes})


def atlas(size: int) -> str:
    tables = [
        {"typeName": "hive_table", "guid": f"t{n}", "attributes": {"qualifiedName": f"a.t{n}"}} for n in range(size)
    ]
    ends = ({"inputs": [{"guid": f"t{n // 2}"}], "outputs": [{"guid": f"t{n}"}]} for n in range(1, size))
    jobs = [{"typeName": "Process", "guid": f"p{n}", "attributes": one} for n, one in enumerate(ends)]
    return json.dumps({"entities": tables + jobs})


def contracts(size: int) -> str:
    return lines({"kind": "DataContract", "id": f"c{n}", "name": f"a.t{n}", "domain": "a"} for n in range(size))


def edges(pair: Callable[[int], str]) -> Callable[[int], str]:
    return lambda size: "upstream,downstream\n" + "\n".join(map(pair, range(size)))


INPUTS: dict[str, tuple[int, Callable[[int], str]]] = {
    "baseline: one edge": (1, edges(lambda _: "a,b")),
    "edges in a chain": (10_000, edges(lambda n: f"a.t{n},a.t{n + 1}")),
    "parents of one dataset": (5_000, edges(lambda n: f"a.t{n},b.t")),
    "datasets' results": (5_000, results),
    "results of one dataset": (2_000, history),
    "checks in a GX result": (5_000, gx_result),
    "Atlas tables, with jobs": (5_000, atlas),
    "OpenLineage runs": (500, lambda size: lines(nightly_events(size, 1))),
    "dbt models": (300, lambda size: json.dumps(large_manifest(size))),
    "columns of four dbt models": (400, lambda size: json.dumps(wide_manifest(size))),
    "columns of three jobs, each failing": (400, lambda size: lines([*wide_events(size)][:3])),
    "columns of three jobs, each mended": (400, lambda size: lines(wide_events(size))),
    "contracts": (500, contracts),
}


def ingest(text: str) -> tuple[float, float]:
    """Seconds and megabytes of the whole command, which also scores."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "input").write_text(text)
        # By way of a small process, since a child's peak starts at the size of the one that it was forked from.
        measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, capture_output=True)"
        measure += "; print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
        command = [sys.executable, "-c", measure, sys.executable, "-m", "qss", "ingest", f"{folder}/input"]
        start, settings = time.perf_counter(), {"QSS_DATABASE_URL": f"sqlite:///{folder}/qss.db"}
        kilobytes = subprocess.check_output(command, env=product_environment(settings))
        return time.perf_counter() - start, int(kilobytes) / 1024


def main() -> None:
    print(f"{machine()}\n\n| input | usual size | time | memory | at ten times | memory |\n|---|---|---|---|---|---|")
    for name, (size, make) in INPUTS.items():
        figures = " | ".join("{:.1f} s | {:.0f} MB".format(*ingest(make(size * times))) for times in (1, 10))
        print(f"| {name} | {size:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
