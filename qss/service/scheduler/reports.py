"""A scoring run's part in the report: it keeps the history of coverage, and sends the weekly reports."""

import logging

from sqlalchemy import Connection

from qss.reporting.periods import report_days
from qss.reporting.trends import dataset_shares
from qss.service.core import Service
from qss.service.mesh.snapshots import Snapshot
from qss.store.reporting import coverage_history, schedule

log = logging.getLogger(__name__)


def keep_for_reports(db: Connection, snapshot: Snapshot) -> None:
    """In a run that has something new. A new policy always makes one."""
    schedule.follow(db, report_days(snapshot.mesh.policy), snapshot.now)
    if coverage_history.is_news(db, "datasets", shares := dataset_shares(snapshot.mesh, snapshot.now)):
        coverage_history.save(db, "datasets", shares)


def queue_reports_when_due(service: Service) -> list[str]:
    """After any run, since a quiet week has a report too. Returns the errors, none of which stops the run."""
    with service.store.read(consistent=False) as db:
        reports = schedule.due(db, service.clock())
    errors = []
    for due in reports:
        if service.shared.stopping.is_set():
            break
        try:
            from qss.service.reporting.weekly import send  # few runs need it

            send(service, due)
        except Exception as error:
            whose = due.domain or "all domains"
            errors.append(f"the weekly report for {whose} failed, and will be tried again: {error}")
            log.exception(errors[-1])
    return errors
