"""What the benchmarks share."""

import os
import platform
import time
from collections.abc import Callable
from pathlib import Path

REPEATS = 5


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def machine() -> str:
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"


def product_environment(store: Path) -> dict[str, str]:
    ignored = ("QSS_", "PYTHONDONTWRITEBYTECODE")  # an installed package has its bytecode
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ignored)}
    return kept | {"QSS_DATABASE_URL": f"sqlite:///{store}"}
