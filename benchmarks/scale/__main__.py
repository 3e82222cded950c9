"""Measure the speed targets on the benchmark mesh: python -m benchmarks.scale --store sqlite --sizes 10000"""

import argparse
from collections.abc import Callable, Collection

from benchmarks.mesh.stores import LoadedStore, loaded_store
from benchmarks.mesh.stream import Stream
from benchmarks.scale import commands, gate, rates, why
from benchmarks.scale.report import HEADER
from benchmarks.scale.server import serving, settle
from benchmarks.timing import machine
from qss.cli.main import tune_process

SERVER_ROWS = ("reads", "gate", "why", "hold", "events", "bulk")
ROWS = (*commands.ROWS, *SERVER_ROWS)


def measure_server(store: LoadedStore, rows: Collection[str], window: float, holds: dict[int, float]) -> None:
    history = store.history
    with serving(store) as connect:
        stream = Stream(history, connect)
        measurements: dict[str, Callable[[], None]] = {
            "reads": lambda: rates.quality_reads(history, connect, window),
            "gate": lambda: gate.under_the_stream(history, connect, stream, window),
            "why": lambda: why.beside_the_gate(history, connect, stream, window),
            "hold": lambda: gate.failure_to_hold(history, connect, stream, window, holds),
            "events": lambda: rates.events(store, connect, window),
            "bulk": lambda: rates.bulk_ingest(history, connect),
        }
        for place, name in enumerate(name for name in SERVER_ROWS if name in rows):
            if place:
                settle(connect)
            measurements[name]()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", choices=("sqlite", "postgresql"), default="postgresql")
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 100_000], metavar="DATASETS")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS, metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--seconds", type=float, default=15, help="how long the stream runs for a row")
    arguments = parser.parse_args()
    tune_process()
    print(f"{arguments.store}; {machine()}\n\n{HEADER}", flush=True)
    holds: dict[int, float] = {}
    for size in sorted(arguments.sizes):
        with loaded_store(arguments.store, size) as store:
            commands.measure(store, arguments.rows)
            if set(SERVER_ROWS) & set(arguments.rows):
                measure_server(store, arguments.rows, arguments.seconds, holds)


if __name__ == "__main__":
    main()
