"""Runs `qss` in a process of its own, without paying each time for the import of its libraries.

That import is most of a command's time. So one process imports them, and each command is a fork of it. Of QSS it holds
only what every command imports first, so a command still loads the rest in its own order.
"""

import atexit
import gc
import json
import os
import runpy
import socket
import subprocess
import sys
import tempfile
import threading
from functools import cache
from importlib import import_module
from pathlib import Path

_LIBRARIES = (
    "alembic.command",
    "numpy",
    "requests",
    "rich.progress",
    "rich.table",
    "scipy.sparse.csgraph",
    "sqlalchemy.dialects.postgresql",
    "sqlalchemy.dialects.sqlite",
    "yaml",
)
_STREAMS = ("stdin", "stdout", "stderr")


def run_afresh(arguments, **options):
    return subprocess.run([sys.executable, "-m", "qss", *arguments], capture_output=True, text=True, **options)


def run(arguments, **options):
    """As `run_afresh`, to which it leaves whatever a fork could do differently."""
    if options.keys() - {"cwd", "input"} or threading.current_thread() is not threading.main_thread():
        return run_afresh(arguments, **options)
    # Python and the libraries read the environment as they load, so another environment gets another parent.
    channel = _parent(frozenset(pair for pair in os.environ.items() if not pair[0].startswith(("QSS_", "PYTEST_"))))
    with tempfile.TemporaryDirectory() as folder:
        stdin, stdout, stderr = (Path(folder, name) for name in _STREAMS)
        stdin.write_text(options.get("input") or "")
        cwd = str(Path(options.get("cwd") or ".").resolve())
        job = {"arguments": arguments, "environment": dict(os.environ), "cwd": cwd, "streams": folder}
        print(json.dumps(job), file=channel, flush=True)
        return subprocess.CompletedProcess(arguments, int(channel.readline()), stdout.read_text(), stderr.read_text())


@cache
def _parent(environment):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        parent = subprocess.Popen(
            [sys.executable, "-m", __name__, str(theirs.fileno())],
            env=dict(environment),
            cwd=Path(__file__).parents[1],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
        )
        channel = ours.makefile("rw")
    atexit.register(lambda: (channel.close(), parent.wait()))
    return channel


def _serve(channel):
    """Fork for each job, and answer with its exit status. Returns the job in the fork, and None after the last."""
    import_module("qss.cli.main").tune_process()
    for library in _LIBRARIES:
        import_module(library)
    gc.freeze()
    for line in channel:
        if not (fork := os.fork()):
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1]), file=channel, flush=True)
    return None


def _become(job):
    for number, name in enumerate(_STREAMS):
        with Path(job["streams"], name).open("w" if number else "r") as stream:
            os.dup2(stream.fileno(), number)
    os.environ.clear()
    os.environ.update(job["environment"])
    os.chdir(job["cwd"])
    sys.argv[1:] = job["arguments"]
    runpy.run_module("qss", run_name="__main__")


if __name__ == "__main__":
    with socket.socket(fileno=int(sys.argv[1])) as theirs, theirs.makefile("rw") as channel:
        job = _serve(channel)
    if job:
        _become(job)
