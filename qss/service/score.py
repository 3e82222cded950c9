"""A scoring run: store the scores that have changed."""

import numpy as np

from qss.model.documents import ScoringReport
from qss.model.requests import Request
from qss.scoring.domains import count_statuses
from qss.service.core import Service
from qss.store import scores
from qss.store.database import revisions


def score(service: Service, _: Request | None = None) -> ScoringReport:
    snapshot = service.snapshot()
    mesh, revision = snapshot.mesh, snapshot.revisions.revision
    listed = np.flatnonzero(mesh.listed)
    current = mesh.published(listed)
    changed = []
    with service.store.write() as db:
        if revisions(db).scored_revision <= revision:  # else a run that began later has finished first
            stored = scores.stored(db)
            unchanged = {score.dataset for score in current if stored.get(score.dataset) == score}
            changed = [score for score in current if score.dataset not in unchanged]
            scores.save(db, changed, list(stored.keys() - unchanged), revision, snapshot.now)
    return ScoringReport(datasets=len(current), changed=len(changed), statuses=count_statuses(mesh, listed))
