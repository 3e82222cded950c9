"""`qss outbox`."""

from typing import Annotated

import typer

from qss.cli import render
from qss.cli.backend import call, collect, connect
from qss.cli.commands.reading import present
from qss.cli.output import AsJson, Cell, Limit, exit_on, note, table
from qss.documents import operations as op
from qss.documents.reports import DestinationView, MessageView
from qss.model.times import time_text

commands = typer.Typer()


@commands.callback(invoke_without_command=True)
def totals(context: typer.Context, as_json: AsJson = False) -> None:
    """Show what was written for each destination, and what became of it.

    Example: qss outbox --json
    """

    def cells(one: DestinationView) -> list[Cell]:
        paused = f"paused until {time_text(one.paused_until)}: {one.error}" if one.paused_until else ""
        return [one.name, one.written, one.delivered, one.pending, one.dead, paused]

    def draw(rows: list[DestinationView]) -> None:
        table(["destination", "written", "delivered", "pending", "dead", ""], map(cells, rows))

    if context.invoked_subcommand is None:
        present(call(connect(), op.OUTBOX).destinations, as_json, draw, "Nothing has been written to the outbox.")


@commands.command("list")
def list_messages(
    dead: Annotated[bool, typer.Option("--dead", help="Only those that were given up on.")] = False,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List the messages that have not been delivered.

    Example: qss outbox list --dead
    """

    def cells(one: MessageView) -> list[Cell]:
        state = "dead" if one.dead else f"due {time_text(one.due_at)}"
        return [one.id, one.destination, one.kind, one.about, state, one.attempts, one.error or ""]

    def draw(rows: list[MessageView]) -> None:
        table(["message", "destination", "kind", "about", "state", "attempts", "last error"], map(cells, rows))

    present(collect(op.MESSAGES, limit, dead=dead), as_json, draw, "No such message.")


@commands.command()
def retry(
    messages: Annotated[list[int] | None, typer.Argument(metavar="[MESSAGE]...", help="All by default.")] = None,
    destination: Annotated[str | None, typer.Option(help="Only those for this destination.")] = None,
    as_json: AsJson = False,
) -> None:
    """Send messages again now, dead letters too.

    Example: qss outbox retry --destination atlas
    """
    backend = connect()
    report = call(backend, op.RETRY, messages=messages, destination=destination)
    note(f"Wrote to {backend.location}")
    present(report, as_json, render.delivery)
    exit_on(report.errors)
