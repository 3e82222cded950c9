"""The work that goes on while a server is measured: runs, profiles, new tables, and results that fail for a while."""

import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count
from random import Random

from benchmarks.mesh import documents
from benchmarks.mesh.history import History, Table, id_of, name_of
from benchmarks.timing import Client

RUNS_A_SECOND = 5
NEW_TABLE_EVERY = 10
FAILURE_EVERY = 20
MENDED_AFTER = 25
"""How many runs later a table that failed is built again, and passes."""


class Stream:
    """Runs begin on schedule however slow the server is, as a company's jobs do."""

    def __init__(self, history: History, connect: Callable[[], Client]) -> None:
        self._connect, self._runs = connect, _runs(history)

    @contextmanager
    def flowing(self) -> Iterator[None]:
        """Send runs while the block lasts. It fails unless the server has accepted each of them."""
        stop = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            sending = pool.submit(self._send_until, stop)
            try:
                yield
            finally:
                stop.set()
            sending.result()

    def _send_until(self, stop: threading.Event) -> None:
        sent, start = list[Future[None]](), time.monotonic()
        with ThreadPoolExecutor(16) as pool:
            while not stop.wait(start + len(sent) / RUNS_A_SECOND - time.monotonic()):
                sent.append(pool.submit(self._send, *next(self._runs)))
        for one in sent:
            one.result()

    def _send(self, table: Table, failing_check: int | None) -> None:
        call = self._connect()
        call("POST /api/v1/lineage", json.dumps(documents.event(table, str(uuid.uuid4()), datetime.now(UTC))))
        profile = documents.batch(datetime.now(UTC), table.anomaly)
        call("POST /profiles", json.dumps({"dataset": id_of(table.name), "batches": [profile]}))
        if table.checked:
            answer = call("POST /results", json.dumps(documents.result(table.name, datetime.now(UTC), failing_check)))
            if json.loads(answer)["results"] != 1:
                raise SystemExit(f"the stream's result for {table.name} was not stored")


def _runs(history: History) -> Iterator[tuple[Table, int | None]]:
    """Each run's table, and the check that then fails."""
    chance, to_mend = Random(history.seed), dict[int, Table]()
    for number in count():
        table = history.any_job(chance)
        if number in to_mend:
            yield to_mend.pop(number), None
        elif number % NEW_TABLE_EVERY == 0:
            yield table._replace(name=name_of(history.size + number // NEW_TABLE_EVERY)), None
        elif number % FAILURE_EVERY == 1:
            while not table.checked or table.fate != "sound":
                table = history.any_job(chance)
            to_mend[number + MENDED_AFTER] = table
            yield table, table.weak_check
        else:
            yield table, None
