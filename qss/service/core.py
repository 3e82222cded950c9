"""The Service object, which gives every use case the store, the clock, the caller and the mesh."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from pydantic import SecretStr
from sqlalchemy import Connection

from qss.gate.context import GateContext
from qss.model.access import Caller
from qss.model.errors import QssError
from qss.model.outbox import Alerting
from qss.model.sign_on import SignOn
from qss.model.sources.intake import Records
from qss.service.advice.kept_survey import KeptSurvey
from qss.service.mesh import saving
from qss.service.mesh.last_run import LastRun
from qss.service.mesh.name_index import NameIndex
from qss.service.mesh.past_anomalies import recent_bad_day
from qss.service.mesh.snapshots import Snapshot, build_snapshot
from qss.service.producers.group_commit import GroupCommit
from qss.store import audit
from qss.store.database import Revisions, Store
from qss.store.mesh import policies
from qss.store.outcomes import incidents

if TYPE_CHECKING:
    from qss.atlas.server import Atlas


class Kafka(NamedTuple):
    """Where `qss consume` reads."""

    servers: str
    topics: list[str]
    group: str


@dataclass
class _Shared:
    snapshot: Snapshot | None = None
    work_when_saved: int = 0
    saved_at: float | None = None
    last_run: LastRun | None = None
    events: GroupCommit[Records, QssError | None] = field(default_factory=GroupCommit)
    coverage: KeptSurvey = field(default_factory=KeptSurvey)
    stopping: threading.Event = field(default_factory=threading.Event)
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass
class Service:
    """What a use case works with. Each API request gets a copy with its own caller; the copies share the mesh."""

    store: Store
    clock: Callable[[], datetime] = lambda: datetime.now(UTC)
    atlas: "Atlas | None" = None
    kafka: Kafka | None = None
    redis_url: SecretStr | None = None
    alerting: Alerting = field(default_factory=Alerting)
    sign_on: SignOn | None = None
    lease: timedelta = timedelta(seconds=30)
    """How long a process that has died keeps others from scoring."""
    retention: timedelta | None = None
    thin_after: timedelta | Literal["never"] | None = None
    checkpoints: Path | None = None
    has_workers: bool = False
    """Whether `on_change` leaves scoring to other processes."""
    caller: Caller = field(default_factory=lambda: Caller("qss"))
    on_change: Callable[[], None] = lambda: None
    """Called after a commit that leaves scores or messages behind. A server starts a scoring run."""
    shared: _Shared = field(default_factory=_Shared, repr=False)

    @contextmanager
    def reading(self) -> Iterator[tuple[Connection, Snapshot]]:
        """The store and the mesh as they are at this moment, and in step with each other."""
        with ExitStack() as stack:
            # The transaction starts under the lock, so it is never older than the snapshot that it builds on.
            with self.shared.lock:
                db = stack.enter_context(self.store.read())
                snapshot = self.shared.snapshot = self._take_snapshot(db)
            yield db, snapshot

    def snapshot(self) -> Snapshot:
        with self.reading() as (_, snapshot):
            return snapshot

    def name_index(self, committed: Revisions) -> NameIndex:
        """For a writer that has the lock, and found the store at these revisions."""
        snapshot = self.shared.snapshot
        if snapshot is None or snapshot.revisions.structure_key != committed.structure_key:
            snapshot = self.snapshot()
        return NameIndex(snapshot.mesh.catalog, committed.revision)

    def gate_context(self, db: Connection, snapshot: Snapshot) -> GateContext:
        """Build the gate context for a snapshot. It can be used for as long as `db` is open."""
        return GateContext(
            snapshot.mesh,
            snapshot.now,
            atlas_is_set=self.atlas is not None,
            pulled_at=snapshot.notes.pulled_at,
            unreadable_results=snapshot.notes.unreadable,
            releases=[release for release in snapshot.notes.releases if release.stands(snapshot.now)],
            incident_on=cache(partial(incidents.open_on, db)),
            assumed=snapshot.contamination.assumed,
            trace=cache(snapshot.tracer(db).trace) if snapshot.knows_builds else None,
            recent_bad_day=partial(recent_bad_day, db, snapshot),
        )

    def audit(self, db: Connection, action: str, subject: str, detail: str = "", reason: str | None = None) -> None:
        audit.record(db, self.clock(), self.caller.name, action, subject, detail, reason)

    def _take_snapshot(self, db: Connection) -> Snapshot:
        """From this process's last one if it can be; else from the saved one; else from the rows."""
        shared, now = self.shared, self.clock()
        if shared.snapshot and (snapshot := shared.snapshot.up_to_date(db, now)):
            return snapshot
        shared.snapshot = None  # to make room
        if loaded := saving.load(db, now):
            saved, snapshot = loaded
            shared.work_when_saved, shared.last_run = saved.snapshot.work if saved.last_run else 0, saved.last_run
            return snapshot
        shared.work_when_saved, shared.saved_at = 0, None
        return build_snapshot(db, policies.current(db), now)
