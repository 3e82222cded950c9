"""A whole run: pull, score, deliver. Each step goes ahead even if the one before it could not reach Atlas."""

import numpy as np

from qss.model.documents import ScoringReport
from qss.model.errors import Unavailable
from qss.model.requests import ScoreRequest
from qss.scoring.domains import count_statuses
from qss.service.core import Service
from qss.service.deliver import deliver
from qss.service.write_back import is_publishing, queue_write_back
from qss.store import atlas as atlas_store
from qss.store import scores
from qss.store.database import revisions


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
    """Store the scores that changed, and what must leave because of them, in one transaction."""
    snapshot = service.snapshot()
    mesh, revision = snapshot.mesh, snapshot.revisions.revision
    listed = np.flatnonzero(mesh.listed)
    current = mesh.published(listed)
    report = ScoringReport(datasets=len(current), changed=0, statuses=count_statuses(mesh, listed))
    with service.store.write() as db:
        report.only_read_atlas = service.atlas is not None and not is_publishing(service, atlas_store.state(db))
        if revisions(db).scored_revision > revision:
            return report  # a run that began later has finished first
        stored = scores.stored(db)
        unchanged = {score.dataset for score in current if stored.get(score.dataset) == score}
        changed = [score for score in current if score.dataset not in unchanged]
        scores.save(db, changed, list(stored.keys() - unchanged), revision, snapshot.now)
        report.changed = len(changed)
        queue_write_back(service, db, mesh, snapshot.now)
    return report
