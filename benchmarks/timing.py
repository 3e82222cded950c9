"""What the benchmarks share."""

import http.client
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import requests

from tests.servers import eventually, free_port

REPEATS = 5

_QSS = [sys.executable, "-m", "qss"]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def machine() -> str:
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"


def product_environment(settings: dict[str, str]) -> dict[str, str]:
    ignored = ("QSS_", "PYTHONDONTWRITEBYTECODE")  # an installed package has its bytecode
    return {name: value for name, value in os.environ.items() if not name.startswith(ignored)} | settings


def qss(settings: dict[str, str], *arguments: str) -> str:
    return subprocess.check_output([*_QSS, *arguments], env=product_environment(settings), text=True)


@contextmanager
def running(settings: dict[str, str], *arguments: str) -> Iterator[None]:
    with subprocess.Popen([*_QSS, *arguments], env=product_environment(settings)) as process:
        try:
            yield
        finally:
            process.terminate()


@contextmanager
def served(settings: dict[str, str], *options: str) -> Iterator[int]:
    """`qss serve` as users run it. Yields its port."""
    port = free_port()
    with running(settings, "serve", "--port", str(port), *options):
        eventually(lambda: requests.get(f"http://127.0.0.1:{port}/readyz").ok, tolerating=requests.ConnectionError)
        yield port


class Client:
    """Light, since it shares the cores with the server."""

    def __init__(self, port: int, token: str = "") -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self._headers = {"Authorization": f"Bearer {token}"}

    def __call__(self, route: str, body: str | None = None) -> bytes:
        self._connection.request(*route.split(), body, self._headers)
        answer = self._connection.getresponse()
        if (said := answer.read()) and answer.status >= 300:
            raise SystemExit(said)
        return said
