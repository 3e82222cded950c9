"""Scoring runs on Celery. A message only says "look at the store", so one that is lost or repeated does no harm."""

import logging
import signal
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from qss.model.errors import InvalidInput
from qss.redis_client import build_redis, redis_problem
from qss.service.core import Service
from qss.service.scheduler.background import BackgroundScorer
from qss.settings import Settings

log = logging.getLogger(__name__)

_TASK, _QUEUE, _ASKED = "qss.score", "qss", "qss:run-asked"
_LONGEST_REST = 1
"""In seconds, after a run."""


class RunQueue:
    def __init__(self, settings: Settings) -> None:
        self._redis, self._lease = build_redis(settings.redis_url), settings.lease
        from celery import Celery

        url = settings.redis_url.get_secret_value() if settings.redis_url else ""
        self._app = Celery("qss")
        self._app.conf.update(
            broker_read_url=url,  # unlike `broker_url`, these two win over a CELERY_BROKER_URL that is meant for others
            broker_write_url=url,
            broker_use_ssl=url.startswith("rediss:") and {"ssl_cert_reqs": ssl.CERT_REQUIRED},  # by default it is none
            task_default_queue=_QUEUE,
            task_ignore_result=True,
            broker_connection_max_retries=None,
            broker_transport_options={"socket_connect_timeout": 2, "socket_timeout": 10, "interval_max": 4},
            worker_enable_remote_control=False,
        )
        try:
            self._app.connection_for_write().get_transport_cls()
        except (KeyError, TypeError):
            raise InvalidInput("Celery cannot use QSS_REDIS_URL; give redis[s]://[USER:PASSWORD@]HOST:6379/0") from None
        self._wanted = threading.Event()

    def take_over(self, service: Service) -> None:
        """From now on a change asks the workers for a run, from a thread, so that no caller waits for Redis."""
        service.on_change, service.has_workers = self._wanted.set, True
        threading.Thread(target=self._keep_asking, name="queue", daemon=True).start()

    def work(self, service: Service, beat: Callable[[], None]) -> None:
        """Until SIGTERM. The scorer also looks by itself now and then, so it goes on while Redis is down."""
        from celery.worker import state
        from redis import RedisError

        scorer = BackgroundScorer(service, beat=beat)

        def run() -> None:
            with suppress(RedisError):
                self._redis.delete(_ASKED)  # first: a change that comes during this run needs another
            began = time.monotonic()
            scorer.run_once()
            # Under a stream of changes, runs would follow each other without a break, and keep the store busy.
            service.shared.stopping.wait(min(4 * (time.monotonic() - began), _LONGEST_REST))

        def stop(*_: object) -> None:
            service.shared.stopping.set()
            state.should_stop = 0

        self._app.task(name=_TASK)(run)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, stop)
        scorer.start()
        try:
            # Not `Worker`, which takes over the logs and prints past them.
            self._app.WorkController(pool="threads", concurrency=1, without_heartbeat=True).start()
        finally:
            scorer.stop()

    def _keep_asking(self) -> None:
        from kombu.exceptions import KombuError
        from redis import RedisError

        while self._wanted.wait():
            self._wanted.clear()
            try:
                if self._redis.set(_ASKED, 1, nx=True, ex=self._lease):  # a burst, from all replicas, makes one run
                    self._app.send_task(_TASK, retry=False, expires=self._lease.total_seconds())
            except (RedisError, KombuError, OSError) as error:
                log.warning(
                    "no scoring run was queued, so the workers will find the change later: %s", redis_problem(error)
                )
                time.sleep(1)


def score_after_changes(service: Service, settings: Settings) -> Callable[[], None]:
    """By the workers if there is a Redis, and otherwise in a thread. Returns the way to stop."""
    scorer = BackgroundScorer(service)
    if settings.redis_url:
        RunQueue(settings).take_over(service)
    else:
        scorer.start()
    return scorer.stop
