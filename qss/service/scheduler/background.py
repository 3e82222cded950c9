"""Scoring, pulling and delivering that nobody waits for: in a server without workers, and in a worker."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from qss.documents.requests import PullRequest
from qss.model.errors import QssError
from qss.service.core import Service
from qss.service.producers import validations
from qss.service.scheduler.column_maps import parse_needed, parse_rest
from qss.service.scheduler.deliver import Channel, drain, ready_channels
from qss.service.scheduler.jobs import work_off
from qss.service.scheduler.reports import queue_reports_when_due
from qss.service.scheduler.retention import prune_when_due
from qss.service.scheduler.score import score
from qss.service.scheduler.thinning import thin_when_due
from qss.store.sources import atlas as atlas_store

log = logging.getLogger(__name__)

PULL_EVERY = timedelta(minutes=1)
GRACE_SECONDS = 8


class BackgroundScorer:
    """Scores in the background, soon after it is woken and twice in each lease. A burst of changes makes one run."""

    def __init__(self, service: Service, settle: float = 0.2, beat: Callable[[], None] = lambda: None) -> None:
        self._service, self._settle, self._beat = service, settle, beat
        self._wanted, self._stopping = threading.Event(), service.shared.stopping
        self._errands: dict[str, threading.Thread] = {}
        self._one_at_a_time = threading.Lock()
        self._pulled_at = -PULL_EVERY.total_seconds()

    def start(self) -> None:
        self._service.on_change = self._wanted.set
        self._wanted.set()
        self._send_off("scorer", self._work)

    def stop(self) -> None:
        """Stop, waiting briefly for running work. Another process redoes what is cut off, once its lease lapses."""
        self._stopping.set()
        self._wanted.set()
        deadline = time.monotonic() + GRACE_SECONDS
        for thread in list(self._errands.values()):
            thread.join(max(deadline - time.monotonic(), 0))

    def run_once(self) -> None:
        with self._one_at_a_time:
            _logging_errors(self._score_and_deliver)

    def _work(self) -> None:
        rest = self._settle
        while True:
            self._wanted.wait(self._service.lease.total_seconds() / 2)
            if self._stopping.wait(rest):
                return
            self._wanted.clear()
            self._beat()
            began = time.monotonic()
            self.run_once()
            # A run keeps requests waiting, so under a stream of changes it takes a fifth of the time at most.
            rest = max(self._settle, 4 * (time.monotonic() - began) * self._wanted.is_set())

    def _score_and_deliver(self) -> None:
        parse_needed(self._service)
        began, report = time.monotonic(), score(self._service)
        if report.changed:
            figures = {"datasets": report.datasets, "changed": report.changed}
            log.info("scored", extra=figures | {"seconds": round(time.monotonic() - began, 3)})
        for name, channel in ready_channels(self._service).items():
            self._send_off(f"deliver to {name}", partial(self._drain, name, channel))
        self._send_off("column maps", partial(parse_rest, self._service))
        self._send_off("jobs", partial(work_off, self._service))
        self._send_off("validations", partial(validations.work_off, self._service))
        if self._service.atlas and time.monotonic() - self._pulled_at > PULL_EVERY.total_seconds():
            self._send_off("pull", self._pull)
        self._send_off("reports", partial(queue_reports_when_due, self._service))
        self._send_off("thin", partial(thin_when_due, self._service))
        if self._service.retention:
            self._send_off("prune", partial(prune_when_due, self._service))

    def _pull(self) -> None:
        from qss.service.scheduler.pull import pull

        self._pulled_at = time.monotonic()
        with self._service.store.read() as db:
            by_anyone = atlas_store.state(db).pulled_at
        if not by_anyone or not timedelta() <= self._service.clock() - by_anyone < PULL_EVERY:
            pull(self._service, PullRequest())

    def _drain(self, name: str, channel: Channel) -> None:
        for error in drain(self._service, name, channel).errors:
            log.warning(error, extra={"destination": name})

    def _send_off(self, name: str, work: Callable[[], object]) -> None:
        """Start work in a thread, unless it is still running, so that a slow Atlas or receiver delays no alert."""
        if name not in self._errands or not self._errands[name].is_alive():
            thread = threading.Thread(target=_logging_errors, args=[work], name=name, daemon=True)
            thread.start()
            self._errands[name] = thread


def _logging_errors(work: Callable[[], object]) -> None:
    try:
        work()
    except QssError as error:
        log.warning(error)
    except Exception:
        log.exception("background work failed; the next run will try again")
