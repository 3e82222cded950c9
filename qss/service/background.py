"""Scoring runs in a thread of the server."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from qss.model.errors import QssError
from qss.model.requests import PullRequest
from qss.service.core import Service
from qss.service.deliver import Channel, drain, ready_channels
from qss.service.score import score

log = logging.getLogger(__name__)


class BackgroundScorer:
    """Runs soon after a change, and with a pull every `interval` seconds. A burst of changes makes one run."""

    def __init__(self, service: Service, interval: float = 60, settle: float = 0.2) -> None:
        self._service = service
        self._interval = interval
        self._settle = settle
        self._wanted = threading.Event()
        self._stopping = threading.Event()
        self._pulling = threading.Lock()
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
        next_pull, rest = time.monotonic(), self._settle
        while True:
            self._wanted.wait(max(next_pull - time.monotonic(), 0))
            if self._stopping.wait(rest):
                return
            self._wanted.clear()
            pull = time.monotonic() >= next_pull
            if pull and self._service.atlas:
                self._in_a_thread(self._pull)
            began = time.monotonic()
            _logging_errors(self._score_and_deliver)
            # A run keeps writers waiting, so under a stream of changes it takes a quarter of the time at most.
            rest = max(self._settle, 3 * (time.monotonic() - began) * self._wanted.is_set())
            if pull:
                next_pull = time.monotonic() + self._interval

    def _pull(self) -> None:
        from qss.service.pull import pull

        if self._pulling.acquire(blocking=False):
            try:
                pull(self._service, PullRequest())
            finally:
                self._pulling.release()

    def _score_and_deliver(self) -> None:
        score(self._service)
        for name, channel in ready_channels(self._service).items():
            self._in_a_thread(partial(self._drain, name, channel))

    def _drain(self, name: str, channel: Channel) -> None:
        for error in drain(self._service, name, channel).errors:
            log.warning(error)

    def _in_a_thread(self, work: Callable[[], None]) -> None:
        """So that neither a slow Atlas nor a slow receiver delays the next alert. A destination has its lease."""
        threading.Thread(target=_logging_errors, args=[work], daemon=True).start()


def _logging_errors(work: Callable[[], None]) -> None:
    try:
        work()
    except QssError as error:
        log.warning(error)
    except Exception:
        log.exception("background work failed; the next run will try again")
