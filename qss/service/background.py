"""Scoring runs in a thread of the server."""

import logging
import threading

from qss.service.core import Service
from qss.service.score import score

log = logging.getLogger(__name__)


class BackgroundScorer:
    """Runs soon after a change, and every `interval` seconds, since evidence also ages. A burst makes one run."""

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
        while True:
            self._wanted.wait(self._interval)
            if self._stopping.wait(self._settle):
                return
            self._wanted.clear()
            try:
                score(self._service)
            except Exception:
                log.exception("the scoring run failed; the next one will try again")
