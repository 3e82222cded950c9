"""Incidents, and what stewards decide about them."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer

from qss.cli import render
from qss.cli.backend import call, collect, connect
from qss.cli.commands.reading import DatasetId, present
from qss.cli.commands.why import draw_causes
from qss.cli.commands.writing import rescore
from qss.cli.output import AsJson, Cell, Limit, cell_text, coloured, heading, note, say, table
from qss.documents import operations as op
from qss.documents.failures import held_words
from qss.documents.stewardship import AuditEntry, DecisionView, IncidentSummary, IncidentView, Recovery, told_words
from qss.model.limits import MAX_PAGE
from qss.model.times import time_text
from qss.model.words import listed

commands = typer.Typer()

Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the record.")]
OptionalReason = Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the record.")]
IncidentId = Annotated[str, typer.Argument(metavar="INCIDENT", help="Its number, or the dataset that has it.")]


@commands.command()
def incidents(
    incident: Annotated[str | None, typer.Argument(metavar="[INCIDENT]", help="Show this one in full.")] = None,
    cleared: Annotated[bool, typer.Option("--all", help="Include those that have cleared.")] = False,
    domain: Annotated[str | None, typer.Option(help="Only those with a failure in this domain.")] = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List incidents, one per root cause, or show one with its echoes, reach and timeline.

    Example: qss incidents 7
    """
    if incident:
        present(call(connect(), op.INCIDENT, id=incident), as_json, _draw_incident)
    else:
        rows = collect(op.INCIDENTS, limit, cleared=cleared, domain=domain)
        present(rows, as_json, draw_incidents, "No incidents.")


@commands.command()
def recovery(incident: IncidentId, as_json: AsJson = False) -> None:
    """List the datasets that were built from an incident's bad data, in the order to rebuild them.

    Example: qss recovery 7
    """

    def draw(plan: Recovery) -> None:
        say(coloured("", f"Incident {plan.incident}: {plan.dataset}"), f"  {plan.state}; {plan.remaining:,} to rebuild")
        rows = (
            (one.step, one.dataset, coloured(one.state), ", ".join(one.owners) or one.domain, ", ".join(one.waits_for))
            for one in plan.items
        )
        if plan.items:
            table(["step", "dataset", "state", "owners", "waits for"], rows)
        if plan.next_offset:
            say(f"and {plan.total - plan.next_offset:,} more")
        if incremental := [one.dataset for one in plan.items if one.full_refresh]:
            say(f"An increment leaves the bad rows in place, so refresh in full: {', '.join(incremental)}")
        for one in (one for one in plan.items if one.remedy):
            say(f"{one.dataset}: {one.remedy}")
        if plan.warning:
            say(coloured("degraded", "Warning: "), plan.warning)

    present(call(connect(), op.RECOVERY, id=incident, limit=MAX_PAGE), as_json, draw)


@commands.command()
def close(incident: IncidentId, reason: Reason, as_json: AsJson = False) -> None:
    """Stop waiting for an incident's rebuilds: what was built from the bad data counts as clean.

    Example: qss close 7 --reason 'the rows were corrected in place'
    """
    _decide(op.CLOSE, as_json, id=incident, reason=reason)


@commands.command()
def override(
    dataset: DatasetId,
    reason: Reason,
    checks: Annotated[
        list[str] | None, typer.Option("--check", metavar="NAME", help="Only this check. Repeatable.")
    ] = None,
    duration: Annotated[
        str | None, typer.Option("--for", metavar="DURATION", help="Cover later results too, for this long.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Count a dataset's failed checks as passed, for every consumer, until a newer result replaces them.

    Example: qss override risk.exposure --check 'total in range' --for 12h --reason 'year-end volumes'
    """
    _decide(op.OVERRIDE, as_json, id=dataset, checks=checks, duration=duration, reason=reason)


@commands.command()
def accept(
    dataset: DatasetId,
    reason: Reason,
    metric: Annotated[str | None, typer.Option(help="Only the anomalies in this metric.")] = None,
    column: Annotated[str | None, typer.Option(help="Only those on this column.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say that a dataset's open anomalies are normal. They end, and its monitors learn from them.

    Example: qss accept sales.orders --metric rows --reason 'two new countries'
    """
    _decide(op.ACCEPT, as_json, id=dataset, metric=metric, column=column, reason=reason)


@commands.command()
def reject(dataset: DatasetId, reason: Reason, as_json: AsJson = False) -> None:
    """Refuse a dataset's failed batch. The hold stays, and its domain's routes and owners are asked for a new one.

    Example: qss reject reference.fx_rates --reason 'rates are inverted'
    """
    _decide(op.REJECT, as_json, id=dataset, reason=reason)


@commands.command()
def release(
    incident: IncidentId,
    consumer: Annotated[str, typer.Option(metavar="DOMAIN", help="The domain that may go on.")],
    duration: Annotated[str, typer.Option("--for", metavar="DURATION", help="For how long.")],
    reason: Reason,
    as_json: AsJson = False,
) -> None:
    """Let one consumer go on despite an incident, its root and their present echoes. No score changes.

    Example: qss release 7 --consumer reporting --for 4h --reason 'this return uses no yen'
    """
    _decide(op.RELEASE, as_json, id=incident, consumer=consumer, duration=duration, reason=reason)


@commands.command()
def ack(incident: IncidentId, reason: OptionalReason = None, as_json: AsJson = False) -> None:
    """Say that an incident is being dealt with. Reminders stop, unless it gets worse.

    Example: qss ack 7
    """
    _decide(op.ACK, as_json, id=incident, reason=reason)


@commands.command()
def revoke(
    decision: Annotated[str, typer.Argument(metavar="DECISION", help="Its number; see `qss decisions`.")],
    reason: OptionalReason = None,
    as_json: AsJson = False,
) -> None:
    """Undo a decision.

    Example: qss revoke 12 --reason 'the totals were wrong after all'
    """
    _decide(op.REVOKE, as_json, id=decision, reason=reason)


@commands.command()
def decisions(
    ended: Annotated[bool, typer.Option("--all", help="Include those that no longer apply.")] = False,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List the stewards' decisions that are in force.

    Example: qss decisions --all
    """

    def cells(one: DecisionView) -> list[Cell]:
        return [one.id, one.kind, one.dataset, one.domain, one.actor, _until(one), one.reason]

    def draw(rows: list[DecisionView]) -> None:
        table(["decision", "kind", "dataset", "for", "by", "lasts", "reason"], map(cells, rows))

    present(collect(op.DECISIONS, limit, ended=ended), as_json, draw, "No decisions.")


@commands.command()
def audit(limit: Limit = None, as_json: AsJson = False) -> None:
    """Show who decided or changed what, newest first.

    Example: qss audit --limit 20
    """

    def draw(rows: list[AuditEntry]) -> None:
        cells = (
            [time_text(one.time), one.actor, one.action, one.subject, one.reason or "", one.detail] for one in rows
        )
        table(["time", "who", "did", "to", "why", "detail"], cells)

    present(collect(op.AUDIT, limit), as_json, draw, "The audit log is empty.")


def draw_incidents(rows: Sequence[IncidentSummary]) -> None:
    def cells(one: IncidentSummary) -> list[Cell]:
        troubles = [*one.failing_checks, *(f"anomaly ({message})" for message in one.anomalies)]
        failing = ", ".join(troubles[:2]) + ", ..." * (len(troubles) > 2) + " [blocking]" * one.blocking
        if troubles and one.likely_cause not in (None, one.dataset) and not one.echo_of:
            failing += f"; look first at {one.likely_cause}"
        if one.blocking_echoes:
            failing = "; ".join(filter(None, [failing, f"an echo blocks: {listed(one.blocking_echoes, most=2)}"]))
        return [
            one.id,
            one.dataset,
            one.state,
            time_text(one.opened_at),
            one.own_score,
            len(one.echoes),
            one.reach,
            failing,
        ]

    table(["incident", "dataset", "state", "opened", "own", "echoes", "reach", "failing"], map(cells, rows))


def _draw_incident(view: IncidentView) -> None:
    echo = f", an echo of incident {view.echo_of}" if view.echo_of else ""
    say(coloured("", f"Incident {view.id}: {view.dataset}"), f"  {view.state}{echo}")
    if view.clears_at:
        say(f"it clears at {time_text(view.clears_at)}, unless a check fails again")
    say(f"own score {cell_text(view.own_score)}, owned by {', '.join(view.owners) or view.domain}")
    say(
        f"reaches {view.reach:,}: ",
        ", ".join(f"{name} {number:,}" for name, number in view.reach_by_domain.items()) or "-",
    )
    if view.mailed:
        say(f"mailed {listed(view.mailed)}")
    render.failures(view.failures)
    if view.held.total:
        heading("Held")
        say("  ", held_words(view.held))
    if view.holds:
        heading("Those that have asked, and were held")
        render.holds(view.holds)
    if more := view.hold_count - len(view.holds):
        say(f"and {more:,} more: qss holds --incident {view.echo_of or view.id}")
    if view.next_steps:
        heading("What to run")
        for step in view.next_steps:
            say(f"  {step.when} {step.command}")
    draw_causes(view.why)
    heading("Its group, the furthest upstream first")
    draw_incidents(view.causes)
    if view.affected:
        heading("Below a threshold")
        render.datasets(view.affected)
    heading("Timeline")
    table(
        ["time", "what", "by", ""],
        ([time_text(one.time), one.kind, one.actor or "", one.detail] for one in view.timeline),
    )


def _decide(operation: op.Operation[Any, DecisionView], as_json: bool, **arguments: Any) -> None:
    def draw(one: DecisionView) -> None:
        checks = f" ({', '.join(one.checks[:5])})" * bool(one.checks)
        say(f"Decision {one.id}: {one.kind} of {one.dataset}{checks} for {one.domain}, {_until(one)}.")
        if one.kind == "release":
            say(f"It covers the whole group of incident {one.incident}: the root cause, and its present echoes.")
        if one.repeated:
            say("It was already on the record, so nothing has changed.")
        if one.told is not None:
            say(told_words(one.told, one.domain))

    backend = connect()
    decision = call(backend, operation, **arguments)
    rescore(backend)
    note(f"Wrote to {backend.location}")
    present(decision, as_json, draw)


def _until(one: DecisionView) -> str:
    if one.revoked_at or not one.in_force:
        return "revoked" if one.revoked_at else "ended"
    if one.expires_at:
        return f"until {time_text(one.expires_at)}"
    lasts = {"ack": "until it worsens or clears", "close": "for good", "accept": "for good"}
    return lasts.get(one.kind, "until a newer result")
