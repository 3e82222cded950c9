"""A whole run: pull, score, deliver. Each step goes ahead even if the one before it could not reach Atlas."""

import numpy as np
from sqlalchemy import Connection

from qss.model.documents import ScoringReport
from qss.model.errors import Unavailable
from qss.model.requests import ScoreRequest
from qss.scoring.domains import count_statuses
from qss.service.alerts import track_incidents
from qss.service.core import Service
from qss.service.deliver import deliver
from qss.service.holds import review_holds
from qss.service.snapshots import Snapshot
from qss.service.write_back import is_publishing, queue_write_back
from qss.store import atlas as atlas_store
from qss.store import scores


def run(service: Service, request: ScoreRequest) -> ScoringReport:
    pulled, errors = None, []
    if request.pull and service.atlas:
        from qss.service.pull import catch_up

        try:
            pulled = catch_up(service)
        except Unavailable as error:
            errors.append(str(error))
    report = score(service)
    report.pull, report.delivery = pulled, deliver(service)
    report.errors = errors + report.delivery.errors
    return report


def score(service: Service) -> ScoringReport:
    service.snapshot()  # the slow part, before the lock
    with service.store.write() as db:
        return score_within(service, db)[1]


def score_within(service: Service, db: Connection) -> tuple[Snapshot, ScoringReport]:
    """Store the changed scores, with the incidents, holds and messages that follow, in the caller's transaction."""
    snapshot = service.snapshot()  # nobody else can write now, so a slow run cannot store what is out of date
    mesh, now = snapshot.mesh, snapshot.now
    listed = np.flatnonzero(mesh.listed)
    current, stored = mesh.published(listed), scores.stored(db)
    unchanged = {score.dataset for score in current if stored.get(score.dataset) == score}
    changed = [score for score in current if score.dataset not in unchanged]
    scores.save(db, changed, list(stored.keys() - unchanged), snapshot.revisions.revision, now)
    track_incidents(service, db, mesh, stored, changed, now)
    review_holds(db, mesh, service.circumstances(db, snapshot))
    queue_write_back(service, db, mesh, now)
    only_read = service.atlas is not None and not is_publishing(service, atlas_store.state(db))
    statuses = count_statuses(mesh, listed)
    return snapshot, ScoringReport(
        datasets=len(current), changed=len(changed), statuses=statuses, only_read_atlas=only_read
    )
