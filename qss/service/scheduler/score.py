"""A whole run: pull, score, deliver. Each step goes ahead even if the one before it could not reach Atlas."""

import logging
import time
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from qss.documents.reports import ScoringReport
from qss.documents.requests import ScoreRequest
from qss.gate.context import GateContext
from qss.model.errors import Unavailable
from qss.service.core import Service
from qss.service.mesh import saving
from qss.service.mesh.last_run import LastRun
from qss.service.mesh.snapshots import Snapshot, build_snapshot
from qss.service.mesh.stored_scores import store_scores
from qss.service.scheduler.alerts import queue_alerts, track_incidents
from qss.service.scheduler.causes import CauseTracker
from qss.service.scheduler.column_maps import parse_needed
from qss.service.scheduler.deliver import deliver
from qss.service.scheduler.lease import Lease
from qss.service.scheduler.reports import keep_for_reports, queue_reports_when_due
from qss.service.scheduler.retention import prune_when_due
from qss.service.scheduler.review import Review
from qss.service.scheduler.suspects import Suspects
from qss.service.scheduler.thinning import thin_when_due
from qss.service.scheduler.write_back import is_publishing, queue_write_back
from qss.service.stewards.recovery import past_failures, settle
from qss.store.database import lock, revisions
from qss.store.mesh import changes, policies
from qss.store.outcomes import scoring
from qss.store.reporting import former_echoes
from qss.store.sources import atlas as atlas_store
from qss.views.domains import count_statuses

log = logging.getLogger(__name__)

LONGEST_QUIET = timedelta(hours=6)
"""The longest time without a real scoring run, so that a new release's rules reach the stored scores."""


class Scored(NamedTuple):
    snapshot: Snapshot
    report: ScoringReport
    quiet_until: datetime
    last_run: LastRun
    """Once the transaction has committed."""
    questions: int
    """How many it put to the gate."""


def run(service: Service, request: ScoreRequest) -> ScoringReport:
    pulled, errors = None, []
    if request.pull and service.atlas:
        from qss.service.scheduler.pull import catch_up

        try:
            pulled = catch_up(service)
        except Unavailable as error:
            errors.append(str(error))
    parse_needed(service, and_a_batch=True)
    report = score(service)
    errors += queue_reports_when_due(service)
    report.pull, report.delivery = pulled, deliver(service)
    report.errors = errors + report.delivery.errors
    report.pruned = prune_when_due(service)
    thin_when_due(service)
    return report


def score(service: Service) -> ScoringReport:
    with Lease(service) as lease:
        began = time.monotonic()
        if statuses := _statuses_if_nothing_is_new(service):
            with lease.transaction() as db:
                scoring.note(db, finished_at=service.clock())
            return ScoringReport(datasets=sum(statuses.values()), changed=0, statuses=statuses)
        service.snapshot()  # the slow part, outside any transaction
        with lease.transaction() as db:
            writes_seen = revisions(db).writes + 1  # with this run's own
            scored = score_within(service, db)
            last = {
                "finished_at": service.clock(),
                "seconds": time.monotonic() - began,
                "quiet_until": scored.quiet_until,
            }
            scoring.note(db, **last, statuses=scored.report.statuses, writes_seen=writes_seen)
        service.shared.last_run = scored.last_run
        _save_mesh_when_due(service, lease, scored)
    return scored.report


def score_within(service: Service, db: Connection) -> Scored:
    """Store the changed scores, with the incidents, holds and messages that follow, in the caller's transaction."""
    snapshot = service.snapshot()  # no other run can commit now, so none has stored anything newer
    mesh, now = snapshot.mesh, snapshot.now
    last = known if (known := service.shared.last_run) and known.line == snapshot.line else None
    changed, before, stored = store_scores(db, mesh, last and last.scores, now)
    causes = CauseTracker(db, snapshot, last.searched if last else {})
    roots = former_echoes.present_roots(db)
    incidents = track_incidents(service, db, snapshot, before, changed, causes)
    suspects = Suspects(db, snapshot, incidents.uncleared, last.reviewed.work if last else None)
    past = past_failures(db, mesh, incidents.uncleared, now)
    holds = Review(service, db, snapshot, last and last.reviewed, incidents.regrouped)
    former_echoes.note(db, roots, incidents.uncleared)

    lock(db)  # as late as can be: up to here, on PostgreSQL, results still come in and the gate still records
    queue_alerts(service, db, mesh.policy, incidents.alerts, now)
    holds.record(db)
    queue_write_back(service, db, mesh, now)
    settle(db, past, now)
    suspects.record(db)
    keep_for_reports(db, snapshot)
    changes.forget_old(db, snapshot.revisions.revision)

    only_read = service.atlas is not None and not is_publishing(service, atlas_store.state(db))
    statuses = count_statuses(mesh, np.flatnonzero(mesh.listed))
    report = ScoringReport(
        datasets=sum(statuses.values()), changed=len(changed), statuses=statuses, only_read_atlas=only_read
    )
    due = [now if holds.changes else incidents.due_at, _next_change(service.gate_context(db, snapshot))]
    last_run = LastRun(snapshot.line, stored, holds.reviewed, causes.searched)
    return Scored(snapshot, report, min(filter(None, due)), last_run, holds.asked)


def _save_mesh_when_due(service: Service, lease: Lease, scored: Scored) -> None:
    shared, snapshot = service.shared, scored.snapshot
    is_too_soon = shared.saved_at is not None and time.monotonic() - shared.saved_at < saving.SECONDS_BETWEEN
    if is_too_soon or snapshot.mesh.graph.size < saving.SMALLEST:
        return
    with service.store.read() as db:
        if saving.is_stored(db) and not saving.is_due(snapshot, shared.work_when_saved, scored.questions):
            return
    last_run: LastRun | None = scored.last_run
    if snapshot.growth > saving.GROWTH_FOR_A_FRESH_BUILD:
        with service.store.read() as db:
            snapshot, last_run = build_snapshot(db, policies.current(db), service.clock()), None
    content = saving.packed(saving.Saved(snapshot, last_run))
    shared.work_when_saved, shared.saved_at = snapshot.work if last_run else 0, time.monotonic()
    try:
        with lease.transaction() as db:
            saving.save(db, snapshot.mesh.policy, snapshot.revisions.revision, content)
    except Unavailable as error:  # the run itself has been stored
        log.warning("the mesh was not saved: %s", error)
        return
    if last_run is None:
        with shared.lock:
            shared.snapshot = snapshot


def _statuses_if_nothing_is_new(service: Service) -> dict[str, int] | None:
    """The last run's status counts if nothing can have changed, or else None. With Atlas set, it is always None."""
    with service.store.read() as db:
        last, count = scoring.last_run(db), revisions(db).writes
        if service.atlas or last.writes_seen != count or not last.quiet_until or service.clock() >= last.quiet_until:
            return None
        is_small = sum((last.statuses or {}).values()) < saving.SMALLEST
        return last.statuses if is_small or saving.is_stored(db) else None


def _next_change(context: GateContext) -> datetime:
    """When time alone could next change a score or a hold."""
    now, policy, pulled_at = context.now, context.mesh.policy, context.pulled_at
    ends = [release.expires_at for release in context.releases]
    ends += [pulled_at and pulled_at + policy.rules(domain).max_pull_age for domain in (None, *policy.domains)]
    ageing = datetime.fromtimestamp(min(context.mesh.qualities.review_at, (now + LONGEST_QUIET).timestamp()), UTC)
    return min([ageing, *(end for end in ends if end and end >= now)])
