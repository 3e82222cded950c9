"""Start QSS on a loaded store as its operators would, and wait until each process has its mesh."""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import partial

from benchmarks.mesh import documents
from benchmarks.mesh.history import name_of
from benchmarks.mesh.stores import LoadedStore
from benchmarks.timing import Client, qss, running, served

Connect = Callable[[], Client]


@contextmanager
def serving(store: LoadedStore) -> Iterator[Connect]:
    """One `qss serve` on SQLite; on PostgreSQL, two API processes and a worker."""
    token = qss(store.settings, "token", "create", "benchmark", "--role", "producer", "--domain", "*").strip()
    with ExitStack() as stack:
        if store.postgres:
            stack.enter_context(running(store.settings, "worker"))
        port = stack.enter_context(served(store.settings, "--processes", "2" if store.postgres else "1"))
        connect = partial(Client, port, token)
        # Without something new, the scorer would not load its mesh until the measurements had begun.
        connect()("POST /results", json.dumps(documents.result(name_of(store.history.size - 1), datetime.now(UTC))))
        settle(connect)
        yield connect


def settle(connect: Connect) -> None:
    """Wait until all that was sent is scored, and has reached each API process."""
    job = json.loads(connect()("POST /scores/calculate", '{"pull": false}'))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: connect()(f"GET /datasets/{name_of(0)}/quality"), range(64)))
    while job["state"] != "done":
        time.sleep(0.2)
        job = json.loads(connect()(f"GET /scores/jobs/{job['id']}"))
