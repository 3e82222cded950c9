"""Time one `qss` command in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from typing import Any, NamedTuple

from benchmarks.timing import product_environment

_IMPORT = "import time:"


class Timed(NamedTuple):
    seconds: float
    after_imports: float
    """The seconds less those that Python reports for imports, early or late."""
    megabytes: float
    answer: dict[str, Any]


def timed(settings: dict[str, str], *arguments: str, status: int = 0) -> Timed:
    command = [sys.executable, "-X", "importtime", "-m", "qss", *arguments, "--json"]
    with tempfile.TemporaryFile("w+") as printed, tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, env=product_environment(settings), stdout=printed, stderr=log)
        _, ended, usage = os.wait4(process.pid, 0)
        elapsed, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(ended)
        printed.seek(0)
        log.seek(0)
        answer, lines = printed.read(), log.readlines()
    if process.returncode != status:
        said = "".join(line for line in lines if not line.startswith(_IMPORT))
        raise SystemExit(f"qss {' '.join(arguments)} ended with {process.returncode}, not {status}\n{said}")
    own_times = (line.removeprefix(_IMPORT).partition("|")[0].strip() for line in lines if line.startswith(_IMPORT))
    importing = sum(int(text) for text in own_times if text.isdigit()) / 1e6
    return Timed(elapsed, elapsed - importing, usage.ru_maxrss / 1024, json.loads(answer))


def first_run(settings: dict[str, str], size: int) -> Timed:
    run = timed(settings, "score")
    if run.answer["changed"] != size or not run.answer["delivery"]["delivered"]:
        raise SystemExit(f"the first run did not write every score and send its alerts: {run.answer}")
    return run
