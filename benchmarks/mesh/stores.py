"""Temporary stores that hold the benchmark mesh, with the servers that each kind needs."""

import multiprocessing
import shutil
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from benchmarks.mesh.history import History
from benchmarks.mesh.load import load
from benchmarks.mesh.receiver import receiving_alerts
from qss.cli.main import tune_process
from qss.store.database import Store
from tests.servers import Postgres, Redis

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class LoadedStore:
    history: History
    url: str
    other_settings: dict[str, str]
    postgres: Postgres | None

    @property
    def settings(self) -> dict[str, str]:
        return self.other_settings | {"QSS_DATABASE_URL": self.url}

    @contextmanager
    def copy(self) -> Iterator["LoadedStore"]:
        """A copy of the store, which nothing may have open. It has no Redis, so it leaves the original no cache."""
        settings = {name: value for name, value in self.other_settings.items() if name != "QSS_REDIS_URL"}
        with tempfile.TemporaryDirectory() as folder:
            if self.postgres:
                url = self.postgres.new_database(copy_of=self.url)
                self.postgres.execute("CHECKPOINT")
            else:
                url = f"sqlite:///{shutil.copy(self.url.removeprefix('sqlite:///'), folder)}"
            yield replace(self, url=url, other_settings=settings)
            if self.postgres:
                self.postgres.drop(url)


@contextmanager
def loaded_store(kind: str, size: int) -> Iterator[LoadedStore]:
    """A store of the kind `sqlite` or `postgresql`, filled and not yet scored."""
    with ExitStack() as stack:
        settings, postgres = stack.enter_context(receiving_alerts()), None
        if kind == "postgresql":
            postgres = stack.enter_context(Postgres())
            url = postgres.new_database()
            settings["QSS_REDIS_URL"] = stack.enter_context(Redis()).url
        else:
            url = f"sqlite:///{Path(stack.enter_context(tempfile.TemporaryDirectory()), 'qss.db')}"
        history = History(size, datetime.now(UTC))
        in_a_new_process(_fill, url, history)
        if postgres:
            postgres.execute("CHECKPOINT")
        yield LoadedStore(history, url, settings, postgres)


def in_a_new_process(work: Callable[..., Answer], *arguments: object) -> Answer:
    """Keeps this process small. Linux counts a parent's peak memory as the start of its child's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), tune_process) as pool:
        return pool.submit(work, *arguments).result()


def _fill(url: str, history: History) -> None:
    with closing(Store(url)) as store:
        load(store, history)
