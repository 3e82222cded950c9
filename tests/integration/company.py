"""QSS's own processes, as a company runs them."""

import json
import os
import signal
import subprocess
import sys

import requests
from sqlalchemy import text

from tests.servers import eventually, free_port
from tests.world import World


class Company:
    """`world` looks at their store from outside."""

    def __init__(self, folder, database_url):
        self.folder, self._processes = folder, []
        self.world = World(database_url)
        self.world.now = None

    def start(self, *arguments, **settings):
        log = self.folder / f"{len(self._processes)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [sys.executable, "-m", "qss", *map(str, arguments)],
                env=os.environ | settings,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        process.log = log
        self._processes.append(process)
        return process

    def serve(self, port=None, **settings):
        port = port or free_port()
        process = self.start("serve", "--port", port, **settings)
        process.port, process.url = port, f"http://127.0.0.1:{port}"
        eventually(lambda: requests.get(f"{process.url}/readyz").ok, tolerating=requests.ConnectionError)
        return process

    def close(self):
        for process in self._processes:
            kill(process)
            print(process.args[3:], process.log.read_text()[-3000:])
        self.world.service.store.close()


def kill(process):
    """With its children, as when a machine is lost."""
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def stop(process):
    process.terminate()
    return process.wait(30)


def logged(process):
    return [json.loads(line) for line in process.log.read_text().splitlines()]


def writers_waiting(world):
    """How many of PostgreSQL's sessions wait for a lock."""
    query = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
    with world.service.store.read() as db:
        return db.scalar(text(query))
