"""What every use case works with."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime

from sqlalchemy import Connection

from qss.service.snapshots import Snapshot, take_snapshot
from qss.store.database import Store


@dataclass
class Service:
    store: Store
    clock: Callable[[], datetime] = lambda: datetime.now(UTC)
    on_change: Callable[[], None] = lambda: None
    """Called after a commit that leaves the stored scores behind. A server starts a scoring run."""

    _latest: Snapshot | None = field(default=None, init=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False)

    @contextmanager
    def reading(self) -> Iterator[tuple[Connection, Snapshot]]:
        """The store and the mesh as they are at this moment, and in step with each other."""
        with ExitStack() as stack:
            # The transaction starts under the lock, so it is never older than the snapshot that it builds on.
            with self._lock:
                db = stack.enter_context(self.store.read())
                snapshot = self._latest = take_snapshot(db, self.clock(), self._latest)
            yield db, snapshot

    def snapshot(self) -> Snapshot:
        with self.reading() as (_, snapshot):
            return snapshot
