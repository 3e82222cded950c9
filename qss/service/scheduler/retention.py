"""Forget history that is older than the operator wants to keep."""

from datetime import timedelta

from qss.service.core import Service
from qss.store import retention
from qss.store.database import lock
from qss.store.outcomes import scoring

EVERY = timedelta(days=1)


def prune_when_due(service: Service) -> int:
    if service.retention is None:
        return 0
    now = service.clock()
    with service.store.read() as db:
        last = scoring.last_run(db).pruned_at
    if last and now - last < EVERY:
        return 0
    with service.store.write(locking=False) as db:
        scoring.note(db, pruned_at=now)
        scoring.note_cutoff(db, "pruned_before", now - service.retention)
    total = 0
    while not service.shared.stopping.is_set():
        with service.store.write(locking=False) as db:
            scoring.keep_runs_out(db)
            lock(db)
            removed = retention.prune_some(db, now - service.retention, now)
        if not removed:
            break
        total += removed
    return total
