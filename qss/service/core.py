"""What every use case works with."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from qss.scoring.gaps import Gaps
from qss.service.snapshots import Snapshot, take_snapshot
from qss.store import atlas as atlas_store
from qss.store.database import Store

if TYPE_CHECKING:
    from qss.atlas.server import Atlas


@dataclass
class Service:
    store: Store
    clock: Callable[[], datetime] = lambda: datetime.now(UTC)
    atlas: "Atlas | None" = None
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

    def gaps(self, db: Connection, snapshot: Snapshot) -> Gaps:
        pulled_at, unreadable = atlas_store.state(db).pulled_at, atlas_store.unreadable(db)
        return Gaps.of(snapshot.mesh, snapshot.now, self.atlas is not None, pulled_at, unreadable)
