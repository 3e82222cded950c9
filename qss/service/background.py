"""Scoring runs in a thread of the server."""

import logging
import threading
import time

from qss.model.requests import ScoreRequest
from qss.service.core import Service
from qss.service.score import run

log = logging.getLogger(__name__)


class BackgroundScorer:
    """Runs soon after a change, and with a pull every `interval` seconds. A burst of changes makes one run."""

    def __init__(self, service: Service, interval: float = 60, settle: float = 0.2) -> None:
        self._service = service
        self._interval = interval
        self._settle = settle
        self._wanted = threading.Event()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name="scorer", daemon=True)

    def start(self) -> None:
        self._service.on_change = self._wanted.set
        self._wanted.set()
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._wanted.set()
        self._thread.join()

    def _work(self) -> None:
        next_pull = time.monotonic()
        while True:
            self._wanted.wait(max(next_pull - time.monotonic(), 0))
            if self._stopping.wait(self._settle):
                return
            self._wanted.clear()
            pull = time.monotonic() >= next_pull
            try:
                for error in run(self._service, ScoreRequest(pull=pull)).errors:
                    log.warning(error)
            except Exception:
                log.exception("the scoring run failed; the next one will try again")
            if pull:
                next_pull = time.monotonic() + self._interval
