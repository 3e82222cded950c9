"""A QSS of the notebook's own, with an empty store, which ends with the notebook."""

import atexit
import os
import shlex
import subprocess
import sys
import tempfile

_QSS = [sys.executable, "-m", "qss"]


def start() -> None:
    """Sets QSS_URL, which the action and the commands then use."""
    folder = tempfile.mkdtemp()
    for name in [name for name in os.environ if name.startswith("QSS_")]:
        del os.environ[name]
    os.environ.update(QSS_DATABASE_URL=f"sqlite:///{folder}/qss.db", QSS_SPOOL_DIR=folder, GX_ANALYTICS_ENABLED="false")
    server = subprocess.Popen([*_QSS, "serve", "--port", "0"], stderr=subprocess.PIPE, text=True)
    atexit.register(server.terminate)
    os.environ["QSS_URL"] = server.stderr.readline().split()[-1]
    print(f"The page is at {os.environ['QSS_URL']}/ui/")


def qss(command: str, status: int = 0) -> None:
    """Runs a command, which must end with this status: 3 is a hold."""
    done = subprocess.run([*_QSS, *shlex.split(command)], capture_output=True, text=True)
    print(done.stdout)
    if done.returncode != status:
        raise RuntimeError(f"`qss {command}` ended with {done.returncode}, not {status}: {done.stderr}")
