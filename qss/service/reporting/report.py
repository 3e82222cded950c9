"""Answers `qss report`: reads a period's records, and has `qss.reporting` work out the figures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
from sqlalchemy import Connection

from qss.advice.coverage.facts import members
from qss.documents.period import HoldFigures, PeriodReport, ReportQuery
from qss.incidents.lifecycle import as_of, nodes_of
from qss.model.decisions import Decision, Incident
from qss.reporting import trends
from qss.reporting.caveats import Horizon, caveats
from qss.reporting.holds import TAKES_EFFECT_WITHIN, RecordedHold, hold_figures
from qss.reporting.incidents import incident_figures
from qss.reporting.periods import Period
from qss.reporting.trends import ShareTrend
from qss.scoring.mesh import Mesh
from qss.service.advice.column_coverage import Figures, at_hand
from qss.service.core import Service
from qss.service.reporting.checks import flapping_checks, never_passed_checks, was_failing
from qss.store.mesh import decisions as decision_store
from qss.store.outcomes import incidents as incident_store
from qss.store.reporting import coverage_history, former_echoes, records


def report(service: Service, query: ReportQuery) -> PeriodReport:
    mesh = service.snapshot().mesh
    domain, limit = query.domain and mesh.find_domain(query.domain), query.limit
    Period.since(query.since, service.clock())  # refused before the slow part
    columns = at_hand(service, mesh)
    with service.reading() as (db, snapshot):
        mesh, period = snapshot.mesh, Period.since(query.since, snapshot.now)
        decisions, incidents = decision_store.every(db), _incidents(db, mesh, period)
        held, caused = _holds(db, mesh, period, decisions, domain, limit)

        flapping = never_passed = coverage = trust = None
        if not domain or mesh.policy.rules(domain).scoring:
            flapping = flapping_checks(db, mesh, period, incidents, domain, limit)
            never_passed = never_passed_checks(db, snapshot, domain, limit)
            coverage = trends.coverage_figures(mesh, period, domain, *_coverage_trends(db, mesh, period, columns))
            trust = trends.trust_figures(mesh, records.trust_since(db, period.start), domain, limit)
        horizon = _with_settings(records.horizon(db), service, period)
    return PeriodReport(
        start=period.start,
        end=period.end,
        domain=domain,
        scored_at=horizon.last_scored_at,
        caveats=caveats(period, horizon, coverage, _untracked(mesh, incidents, domain)),
        incidents=incident_figures(period, incidents, decisions, domain, limit),
        holds=held,
        holds_caused=caused,
        flapping=flapping,
        never_passed=never_passed,
        coverage=coverage,
        trust=trust,
    )


def _present_domains(mesh: Mesh) -> Callable[[str], str | None]:
    """A dataset's history goes with it when a policy gives it to another domain."""

    @cache
    def domain_of(dataset: str) -> str | None:
        fits = mesh.catalog.fits(dataset)
        return mesh.catalog[min(fits)].domain if len(fits) == 1 else None

    return domain_of


def _incidents(db: Connection, mesh: Mesh, period: Period) -> list[Incident]:
    roots, domain_of = former_echoes.roots(db), _present_domains(mesh)
    stored = (as_of(mesh, one, period.end) for one in incident_store.since(db, period.start))
    return [
        replace(one, domain=domain_of(one.dataset) or one.domain, echo_of=one.echo_of or _former_root(one, roots))
        for one in stored
    ]


def _former_root(incident: Incident, roots: Mapping[int, int]) -> int | None:
    """One that fails again is a root cause after all."""
    return roots.get(incident.id) if incident.clearing_since else None


def _holds(
    db: Connection, mesh: Mesh, period: Period, decisions: Sequence[Decision], domain: str | None, limit: int
) -> tuple[HoldFigures, HoldFigures | None]:
    """Those on the domain, and those on others that it caused."""
    changes = records.reconfigurations_since(db, period.start - TAKES_EFFECT_WITHIN)
    domain_of, failed = _present_domains(mesh), cache(partial(was_failing, db, mesh))

    def figures(holds: list[RecordedHold]) -> HoldFigures:
        return hold_figures(period, holds, decisions, changes, failed, limit)

    if domain is None:
        return figures([*records.holds_since(db, period.start)]), None
    held, caused = [], []
    for hold in records.holds_since(db, period.start):
        owners = {*map(domain_of, hold.datasets)} - {None} if hold.is_job or not hold.consumer else set()
        if domain in (owners or {hold.consumer}):
            held.append(hold)
        elif any(domain_of(cause.dataset) == domain for cause in hold.causes):
            caused.append(hold)
    return figures(held), figures(caused)


def _coverage_trends(db: Connection, mesh: Mesh, period: Period, columns: Figures) -> tuple[ShareTrend, ShareTrend]:
    time = columns.as_of or period.end
    # Beside itself, a figure from before the period would seem to show that nothing has changed.
    of_columns = trends.column_shares(mesh, columns.shares, time) if time > period.start else None
    return (
        ShareTrend(trends.dataset_shares(mesh, period.end), coverage_history.at(db, "datasets", period.start)),
        ShareTrend(of_columns, coverage_history.at(db, "columns", period.start)),
    )


def _with_settings(horizon: Horizon, service: Service, period: Period) -> Horizon:
    """An earlier release did not note how far it had pruned."""
    if service.retention and not horizon.pruned_before:
        return horizon._replace(pruned_before=period.end - service.retention)
    return horizon


def _untracked(mesh: Mesh, incidents: Sequence[Incident], domain: str | None) -> int:
    """How many datasets fail and have no incident yet."""
    failing = mesh.failures.failing & ~mesh.forgotten & members(mesh, domain)
    failing[nodes_of(mesh, incidents)] = False
    return int(np.count_nonzero(failing))
