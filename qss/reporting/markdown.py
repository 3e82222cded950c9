"""The report as Markdown. It has lists and no tables, so that it reads as well in a terminal, a mail or a chat."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from qss.documents import period as doc
from qss.documents.coverage import NeverPassed
from qss.model.markdown import code, text
from qss.model.times import time_text
from qss.model.words import count, listed

Item = TypeVar("Item")

_LONGEST_REASON = 200
_WHAT_HOLDS_COUNT = (
    "Only jobs that asked the gate (as `qss dbt build` does), or whose domain has a hold webhook, are counted."
)
_ENDINGS = {
    "fixed": "by a fix",
    "revoked": "by a decision that was later revoked",
    "reconfigured": "by a new policy or a retirement",
    "unfixed": "with no pass of the failing check",
}


def markdown(report: doc.PeriodReport) -> str:
    return "\n\n".join(filter(None, _paragraphs(report)))


def headline(report: doc.PeriodReport) -> str:
    """The report in a few words, for a subject line."""
    roots, held = report.incidents.root_causes, report.holds.enforced.hours
    figures = f"{count(roots.opened, 'incident')} opened, {roots.still_open:,} open, {_hours(held)} held"
    return f"{figures} ({count(len(report.caveats), 'caveat')})" if report.caveats else figures


def _paragraphs(report: doc.PeriodReport) -> Iterator[str]:
    yield f"# Data quality in {code(report.domain) if report.domain else 'all domains'}"
    yield f"From {time_text(report.start)} to {time_text(report.end)}."
    yield from (f"> {caveat.message}" for caveat in report.caveats)
    on_record = report.incidents.longest.total + report.holds.enforced.holds + report.holds.not_enforced.holds
    if report.coverage and not report.coverage.datasets and not on_record:
        return

    yield "## Incidents"
    yield _figures(_incident_figures(report.incidents))
    yield from _list("Open or longest", report.incidents.longest, _incident)

    yield "## Holds on its jobs" if report.domain else "## Holds"
    yield _WHAT_HOLDS_COUNT
    yield from _holds(report.holds)
    if report.holds_caused:
        yield "## Holds that it caused in other domains"
        yield from _holds(report.holds_caused)

    if not (report.flapping and report.never_passed and report.coverage and report.trust):
        yield "## Scores"
        yield "This domain has opted out of scoring, so its checks, coverage and trust are not shown."
        return
    yield "## Checks"
    yield from _list("Flapping", report.flapping, _flapping, "No check flapped.")
    yield from _list("Never passed", report.never_passed, _never_passed, "Every current check has passed before.")
    yield "## Coverage"
    yield _figures(_coverage(report.coverage))
    yield "## Trust"
    yield from _trust(report.trust)


def _incident_figures(figures: doc.IncidentFigures) -> Iterator[str]:
    yield f"Root causes: {_counts(figures.root_causes)}"
    yield f"Echoes: {_counts(figures.echoes)}"
    if figures.backfilled:
        yield f"Not counted: {count(figures.backfilled, 'root cause')} found in this period, but over before it"
    if not figures.longest.total:
        return
    never = figures.cleared_unacknowledged + figures.to_acknowledge.waiting
    yield _sentences(
        f"Time to acknowledge: {_durations(figures.to_acknowledge, 'acknowledged')}",
        never and f"Never acknowledged: {never:,}, with {_waiting(figures.to_acknowledge)}",
        figures.only_warnings and f"Left out: {figures.only_warnings:,} with only warnings",
    )
    yield _sentences(
        f"Time to clear: {_durations(figures.to_clear, 'cleared')}",
        figures.cleared_by_decision and f"Cleared by a steward's decision: {figures.cleared_by_decision:,}",
        figures.to_clear.waiting and f"Left out: {_waiting(figures.to_clear)}",
    )


def _counts(counts: doc.IncidentCounts) -> str:
    if not counts.opened + counts.from_before:
        return "none"
    began = f"{counts.opened:,} opened, {counts.from_before:,} from before"
    return f"{began}; {counts.cleared:,} cleared, {counts.still_open:,} still open"


def _durations(times: doc.Durations, done: str) -> str:
    if times.median_seconds is None or times.worst_seconds is None:
        return f"none was {done} in this period"
    return f"median {_span(times.median_seconds)}, worst {_span(times.worst_seconds)}, of {times.count:,} {done}"


def _waiting(times: doc.Durations) -> str:
    if times.longest_wait_seconds is None:
        return "none still open"
    return f"{times.waiting:,} still open, for {'up to ' * (times.waiting > 1)}{_span(times.longest_wait_seconds)}"


def _incident(one: doc.IncidentLine) -> str:
    facts = [f"{'cleared after' if one.cleared_at else 'open for'} {_span(one.seconds)}"]
    facts += ["not acknowledged"] * (one.acknowledged_at is None)
    facts += [f"{one.echoes:,} {'echo' if one.echoes == 1 else 'echoes'}"] * bool(one.echoes)
    return f"{code(one.dataset)} (incident {one.id}): {', '.join(facts)}"


def _holds(figures: doc.HoldFigures) -> Iterator[str]:
    lines = [f"Held: {_totals(figures.enforced)}"]
    if ended := [f"{number:,} {_ENDINGS.get(how, how)}" for how, number in figures.endings if number]:
        lines.append(f"Ended: {', '.join(ended)}")
    if figures.lifted_share is not None:
        part = f"{figures.lifted:,} of {figures.lifted + figures.endings.fixed:,} ({figures.lifted_share:.0%})"
        lines.append(f"Lifted by a steward and not by a fix, the measure of false holds: {part}")
    if figures.not_enforced.holds:
        lines.append(f"Not enforced, and in no other figure: {_totals(figures.not_enforced)}")
    yield _figures(lines)
    yield from _list("Held longest", figures.longest, _held_job)
    yield from _list("Decisions that ended holds", figures.decisions, _decision)


def _totals(totals: doc.HoldTotals) -> str:
    if not totals.holds:
        return "nothing on record"
    holds = f"{count(totals.holds, 'hold')} on {count(totals.jobs, 'job')}"
    return f"{_hours(totals.hours)} in {holds}; {totals.still_open:,} still open"


def _held_job(one: doc.HeldJob) -> str:
    names = listed(map(code, one.datasets))
    job = names if one.is_job else f"{code(one.consumer) if one.consumer else 'A job'} reading {names}"
    causes = f", by {listed(map(code, one.causes))}" if one.causes else ""
    return f"{job}: {_hours(one.hours)}{' so far' * one.still_open}{causes}"


def _decision(one: doc.LiftingDecision) -> str:
    reason = one.reason if len(one.reason) <= _LONGEST_REASON else f"{one.reason[:_LONGEST_REASON]}..."
    what = f"{one.kind} {one.id} by {code(one.actor)}{', later revoked,' * one.revoked}"
    return f"{code(one.dataset)}: {what} ended {count(one.holds, 'hold')}. Reason: {text(reason)}"


def _check(one: doc.FlappingCheck | NeverPassed) -> str:
    unnamed = [code(column) for column in one.columns if column not in one.check]
    return f"{code(one.check)}{f' of {listed(unnamed)}' if unnamed else ''} on {code(one.dataset)}"


def _flapping(one: doc.FlappingCheck) -> str:
    last = "failed" if one.failing else "passed"
    return f"{_check(one)}: {one.changes:,} changes in {one.runs:,} runs; the last {last}"


def _never_passed(one: NeverPassed) -> str:
    return f"{_check(one)}: {one.status} at {time_text(one.time)}"


def _coverage(figures: doc.CoverageFigures) -> Iterator[str]:
    if now := figures.of_datasets.now:
        part = f"{figures.scored:,} of {figures.datasets:,} ({now.share:.1%})"
        yield f"Datasets with a score: {part}; {_change(now, figures.of_datasets.earlier)}"
    if now := figures.of_columns.now:
        is_current = figures.of_datasets.now and now.as_of >= figures.of_datasets.now.as_of
        when = "" if is_current else f" at {time_text(now.as_of)}"
        yield f"Columns checked: {now.share:.1%}{when}; {_change(now, figures.of_columns.earlier)}"
    else:
        yield "Columns checked: no figure from this period; `qss coverage` works one out"


def _change(now: doc.Share, earlier: doc.Share | None) -> str:
    if earlier is None:
        return "no earlier figure"
    then, when = f"{earlier.share:.1%}", f"{earlier.as_of:%Y-%m-%d}"
    if then == f"{now.share:.1%}":
        return f"the same as on {when}"
    return f"{'up' if now.share > earlier.share else 'down'} from {then} on {when}"


def _trust(figures: doc.TrustFigures) -> Iterator[str]:
    if not figures.compared:
        yield "No earlier figure: none of the datasets with a score had one when the period began."
        return
    yield from _list("Falling", figures.falling, _falling, f"Not falling ({count(figures.compared, 'domain')}).")
    if figures.not_compared:
        yield f"No earlier figure for {count(figures.not_compared, 'more domain')}."


def _falling(one: doc.DomainTrust) -> str:
    fell = f"{one.fell:,} of {count(one.compared, 'dataset')} fell"
    return f"{code(one.domain)}: from {one.earlier:.2f} to {one.now:.2f}; {fell}"


def _list(title: str, top: doc.Top[Item], line: Callable[[Item], str], if_empty: str = "") -> Iterator[str]:
    if not top.total:
        yield if_empty
        return
    rest = top.total - len(top.items)
    yield f"{title} ({top.total:,}):"
    yield "\n".join(f"- {one}" for one in [*map(line, top.items), *[f"and {rest:,} more"] * bool(rest)])


def _figures(lines: Iterable[str]) -> str:
    """With another bullet than the lists, whose ends are the first to go when a message is shortened."""
    return "\n".join(f"* {line}" for line in lines)


def _sentences(*parts: str | int) -> str:
    return ". ".join(str(part) for part in parts if part)


def _hours(hours: float) -> str:
    return _span(hours * 3_600) if 0 < hours < 1 else f"{hours:,.1f} h".replace(".0 h", " h")


def _span(seconds: float) -> str:
    """In the largest unit that gives at least 2."""
    for unit, size in (("d", 86_400), ("h", 3_600)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{seconds / 60:.0f} min" if seconds >= 120 else f"{seconds:.0f} s"
