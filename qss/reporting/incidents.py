"""A period's incidents: how many there were, and how long they took to acknowledge and to clear."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from statistics import median

from qss.documents.period import Durations, IncidentCounts, IncidentFigures, IncidentLine, Top
from qss.model.decisions import Decision, Incident
from qss.reporting.periods import Period


def incident_figures(
    period: Period, incidents: Sequence[Incident], decisions: Iterable[Decision], domain: str | None, limit: int
) -> IncidentFigures:
    """`incidents` are every domain's that were open, or were found, at any time in the period."""
    ours = [one for one in incidents if domain in (None, one.domain)]
    current = [one for one in ours if not one.cleared_at or one.cleared_at >= period.start]
    roots = [one for one in current if not one.echo_of]
    cleared, still_open = [one for one in roots if one.cleared_at], [one for one in roots if not one.cleared_at]

    decided = defaultdict[int | None, list[Decision]](list)
    for decision in sorted(decisions, key=lambda one: one.time):
        decided[decision.incident].append(decision)
    acknowledged_at = {one.id: time for one in roots if (time := _first_acknowledged(decided[one.id]))}
    unacknowledged = [one for one in roots if one.id not in acknowledged_at]
    # From `opened_at`: nobody can acknowledge a failure before its result has come in.
    answered = [
        _seconds(one.opened_at, time) for one in roots if (time := acknowledged_at.get(one.id)) and time >= period.start
    ]
    unanswered = [_seconds(one.opened_at, period.end) for one in unacknowledged if one.pages and not one.cleared_at]

    def lasted(incident: Incident) -> float:
        return _seconds(incident.failed_at, incident.cleared_at or period.end)

    echoes = Counter(one.echo_of for one in incidents)
    longest = sorted(roots, key=lambda one: (one.cleared_at is not None, not one.pages, -lasted(one), one.id))
    lines = [
        IncidentLine(
            id=one.id,
            dataset=one.dataset,
            domain=one.domain,
            failed_at=one.failed_at,
            acknowledged_at=acknowledged_at.get(one.id),
            cleared_at=one.cleared_at,
            seconds=lasted(one),
            echoes=echoes[one.id],
        )
        for one in longest[:limit]
    ]
    return IncidentFigures(
        root_causes=_counts(period, roots),
        echoes=_counts(period, [one for one in current if one.echo_of]),
        backfilled=sum(not one.echo_of for one in ours) - len(roots),
        to_acknowledge=_durations(answered, unanswered),
        cleared_unacknowledged=sum(one.pages and one.cleared_at is not None for one in unacknowledged),
        only_warnings=sum(not one.pages for one in unacknowledged),
        to_clear=_durations([*map(lasted, cleared)], [*map(lasted, still_open)]),
        cleared_by_decision=sum(_was_waived(one, decided[one.id]) for one in cleared),
        longest=Top[IncidentLine](items=lines, total=len(roots)),
    )


def _counts(period: Period, incidents: Sequence[Incident]) -> IncidentCounts:
    opened = sum(one.failed_at >= period.start for one in incidents)
    cleared = sum(one.cleared_at is not None for one in incidents)
    return IncidentCounts(
        from_before=len(incidents) - opened, opened=opened, cleared=cleared, still_open=len(incidents) - cleared
    )


def _first_acknowledged(decisions: Iterable[Decision]) -> datetime | None:
    return next((one.time for one in decisions if one.kind == "ack" and not one.revoked_at), None)


def _was_waived(incident: Incident, decisions: Iterable[Decision]) -> bool:
    waivers = (one for one in decisions if one.kind in ("override", "close", "accept"))
    return any(incident.cleared_at and one.stands(incident.cleared_at) for one in waivers)


def _durations(finished: Sequence[float], waiting: Sequence[float]) -> Durations:
    return Durations(
        count=len(finished),
        median_seconds=median(finished) if finished else None,
        worst_seconds=max(finished, default=None),
        waiting=len(waiting),
        longest_wait_seconds=max(waiting, default=None),
    )


def _seconds(start: datetime, end: datetime) -> float:
    """Never below 0, which a producer's fast clock could bring about."""
    return max((end - start).total_seconds(), 0)
