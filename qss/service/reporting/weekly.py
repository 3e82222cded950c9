"""Puts the weekly reports in the outbox. Each is built outside any write, and queued with the note that it was."""

import shlex
from datetime import timedelta

from ge_actions.identity import iso_time
from qss.alerts.reports import report_routes
from qss.alerts.routes import WEEKLY_REPORT
from qss.alerts.text import inert_lines
from qss.documents.period import PeriodReport, ReportQuery
from qss.model.markdown import code
from qss.reporting.markdown import headline, markdown
from qss.reporting.periods import LONGEST, SHORTEST, report_days
from qss.service.advice.column_coverage import renew_if_old
from qss.service.core import Service
from qss.service.reporting.report import report
from qss.service.scheduler.alerts import queue
from qss.store.mesh import policies
from qss.store.reporting import schedule
from qss.store.reporting.schedule import DueReport

CLAIMED_FOR = timedelta(minutes=15)
"""How long other processes leave a report to the one that began it, and so the wait after a failure."""


def send(service: Service, due: DueReport) -> None:
    """Build a report that is due and queue it, unless another process is at it."""
    now = service.clock()
    since = max(due.covered_until or due.due_at - timedelta(weeks=1), now - LONGEST + CLAIMED_FOR)
    if now - since < SHORTEST:  # the last one was late, and went out just before midnight
        return
    with service.store.write(locking=False) as db:
        is_ours = schedule.claim(db, due, now, now + CLAIMED_FOR)
    if not is_ours:
        return
    renew_if_old(service)
    built = report(service, ReportQuery(since=since, domain=due.domain or None))
    content = _content(built)
    # Before the write, since it may have to import apprise.
    routes = report_routes(service.snapshot().mesh.policy, due.domain, service.alerting.environment)
    with service.store.write() as db:
        if due.domain in report_days(policies.current(db)) and schedule.mark_sent(db, due, built.end):
            queue(db, routes, due.domain, WEEKLY_REPORT, content, built.end)


def _content(built: PeriodReport) -> dict[str, object]:
    words = ["qss", "report", f"--since={iso_time(built.start.replace(microsecond=0))}"]
    words += [f"--domain={built.domain}"] * bool(built.domain)
    # A message that has to be shortened keeps its last line.
    text = f"{markdown(built)}\n\n{code(shlex.join(words))}"
    whose = " ".join((built.domain or "all domains").split())
    return {
        "domain": built.domain,
        "title": inert_lines(f"[QSS] Weekly report for {whose}: {headline(built)}"),
        "text": inert_lines(text),
        "report": built.model_dump(mode="json"),
    }
