"""`qss atlas`."""

from pathlib import Path
from typing import Annotated

import typer

from qss.cli import render
from qss.cli.backend import call, connect
from qss.cli.commands.reading import present
from qss.cli.output import AsJson, note, say
from qss.documents import operations as op
from qss.documents.reports import PruneReport, SetupReport
from qss.model.errors import QssError
from qss.model.outbox import DEFAULT_URL
from qss.model.words import count
from qss.settings import read_settings

commands = typer.Typer(help="Work with the Apache Atlas at QSS_ATLAS_URL.", no_args_is_help=True)

DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would be done, and do nothing.")]


@commands.command()
def setup(dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Install or upgrade the type definitions, and let this store write to Atlas from now on.

    Example: qss atlas setup --dry-run
    """

    def draw(report: SetupReport) -> None:
        for change in report.changes:
            say(f"{'done' if report.applied else 'would'}: {change}")
        if not report.changes:
            say("The types are up to date.")

    backend = connect()
    report = call(backend, op.ATLAS_SETUP, dry_run=dry_run)
    if report.applied:
        note(f"Wrote to {backend.location}, which now publishes to {report.atlas}; `qss doctor` checks the privileges")
    present(report, as_json, draw)


@commands.command()
def pull(
    full: Annotated[bool, typer.Option("--full", help="Read everything, as happens once an hour.")] = False,
    as_json: AsJson = False,
) -> None:
    """Read the datasets, lineage and results that changed.

    Example: qss atlas pull --full
    """
    backend = connect()
    report = call(backend, op.ATLAS_PULL, full=full)
    note(f"Wrote to {backend.location}")
    present(report, as_json, render.pull)


@commands.command()
def prune(
    older_than: Annotated[str, typer.Option(metavar="DURATION", help="The age from which results go.")] = "90d",
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Delete old results in Atlas. Current evidence stays there, and the store keeps them all.

    Example: qss atlas prune --older-than 30d
    """

    def draw(report: PruneReport) -> None:
        verb = "Deleted" if report.applied else "Would delete"
        say(f"{verb} {count(report.pruned, 'result')} in Atlas; {report.kept:,} of that age must stay.")

    present(call(connect(), op.ATLAS_PRUNE, older_than=older_than, dry_run=dry_run), as_json, draw)


@commands.command()
def overlay(
    webapp: Annotated[Path | None, typer.Argument(metavar="[FOLDER]", help="Atlas's server/webapp/atlas.")] = None,
    url: Annotated[str | None, typer.Option(help="Where people reach our page; QSS_PUBLIC_URL by default.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take it out again.")] = False,
    only_print: Annotated[bool, typer.Option("--print", help="Print the script, for a reverse proxy.")] = False,
) -> None:
    """Show the scores in Atlas's own lineage view, by adding a script to its unpacked web application.

    Example: qss atlas overlay /opt/atlas/server/webapp/atlas --url https://qss.example.com
    """
    from qss.atlas import overlay

    if only_print == (webapp is not None):
        raise typer.BadParameter("give either the folder or --print")
    if webapp is None:
        typer.echo(overlay.script(), nl=False)
        return
    url = url or read_settings().public_url or DEFAULT_URL
    try:
        changed = overlay.remove(webapp) if remove else overlay.install(webapp, url)
    except OSError as error:
        raise QssError(f"cannot change {error.filename}: {error.strerror}") from None
    for file in changed:
        note(f"{'Removed' if not file.exists() else 'Wrote to'} {file}")
    say(("It is removed." if changed else "It was not installed.") if remove else f"Its links lead to {url}.")
