"""Scoring runs that are asked for. A job is kept in the store, so it outlives Redis, a replica or a worker."""

import uuid

from qss.documents.reports import ScoringJob
from qss.documents.requests import ScoreRequest
from qss.documents.stewardship import Named
from qss.model.errors import NotFound
from qss.service.core import Service
from qss.service.scheduler.score import run
from qss.store.outcomes import scoring


def calculate(service: Service, request: ScoreRequest) -> ScoringJob:
    if not service.has_workers:
        return ScoringJob(id=None, state="done", report=run(service, request))
    id_ = uuid.uuid4().hex
    with service.store.write(locking=False) as db:
        scoring.add_job(db, id_, request.pull, service.clock())
    service.on_change()
    return ScoringJob(id=id_, state="queued", report=None)


def show(service: Service, request: Named) -> ScoringJob:
    with service.store.read() as db:
        job = scoring.job(db, request.id)
    if job is None:
        raise NotFound(f"no scoring job has the id {request.id!r}")
    return job


def work_off(service: Service) -> None:
    """Finish all waiting scoring jobs with a single run."""
    with service.store.read() as db:
        waiting = scoring.open_jobs(db)
    if waiting:
        report = run(service, ScoreRequest(pull=any(waiting.values())))
        with service.store.write(locking=False) as db:
            scoring.finish_jobs(db, list(waiting), report, service.clock())
