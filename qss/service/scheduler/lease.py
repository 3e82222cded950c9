"""One scoring run at a time, among any number of processes."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

from sqlalchemy import Connection

from qss.model.errors import Unavailable
from qss.service.core import Service
from qss.store.outcomes import scoring

LONGEST_WAIT_SECONDS = 1_800


class Lease:
    """The scoring lease. Entering waits for it; a thread renews it, so it lapses if its process dies or freezes."""

    def __init__(self, service: Service) -> None:
        self._service, self._holder = service, uuid.uuid4().hex
        self._done = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, name="lease", daemon=True)

    def __enter__(self) -> Self:
        deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        while not self._take():
            if self._service.shared.stopping.wait(0.1) or time.monotonic() > deadline:
                raise Unavailable("another scoring run holds the lease")
        self._renewer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_renewing()
        with suppress(Unavailable), self._service.store.write(locking=False) as db:
            scoring.release(db, self._holder)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Open a write transaction if the lease is still ours. Nobody can take the lease before it ends."""
        self._stop_renewing()
        with self._service.store.write(locking=False) as db:
            if not self._renew(db):
                raise Unavailable("this scoring run lost its lease to another, and stored nothing")
            yield db

    def _take(self) -> bool:
        with self._service.store.write(LONGEST_WAIT_SECONDS, locking=False) as db:
            now = self._service.clock()
            return scoring.lease(db, self._holder, now, now + self._service.lease)

    def _renew(self, db: Connection) -> bool:
        return scoring.renew(db, self._holder, self._service.clock() + self._service.lease)

    def _keep_renewing(self) -> None:
        while not self._done.wait(self._service.lease.total_seconds() / 4):
            with suppress(Unavailable), self._service.store.write(locking=False) as db:
                self._renew(db)

    def _stop_renewing(self) -> None:
        self._done.set()
        self._renewer.join()
