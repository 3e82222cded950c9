"""`qss suggest`."""

from pathlib import Path
from typing import Annotated

import typer

from qss.cli.backend import call, connect
from qss.cli.commands.reading import DatasetId
from qss.cli.output import AsJson, note, print_json
from qss.documents import operations as op
from qss.model.words import count

commands = typer.Typer()


@commands.command()
def suggest(
    dataset: DatasetId,
    tool: Annotated[
        str | None, typer.Option("--format", metavar="gx|dbt", help="A GX suite's JSON, the default, or dbt's YAML.")
    ] = None,
    column: Annotated[str | None, typer.Option(help="Only the checks on this column.")] = None,
    batch: Annotated[
        str, typer.Option(metavar="table|day", help="What the suite will run on. A day's rows get tighter checks.")
    ] = "table",
    tool_version: Annotated[
        str | None, typer.Option(metavar="N.N", help="Write for this release of GX or dbt, not for the newest.")
    ] = None,
    into: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Add the tests to its entry in this dbt properties file, or project folder."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write the checks that a dataset's profiles, consumers and contracts call for. Remarks go to standard error.

    Example: qss suggest sales.orders --format gx > orders.json
    """
    tool = (tool or ("dbt" if into else "gx")).strip().lower()
    if into and tool == "gx":
        raise typer.BadParameter("--into is for --format dbt")
    asked = {"format": tool, "column": column, "batch": batch, "tool_version": tool_version}
    answer = call(connect(), op.SUGGEST, id=dataset, **asked)
    outcome = f"Suggested {count(len(answer.suggestions), 'check')} for {answer.dataset}."
    if into:
        from qss.cli.dbt_properties import add_tests

        outcome = add_tests(into, answer, tool_version) if answer.suggestions else outcome
    if as_json:
        print_json(answer)
    elif not into:
        typer.echo(answer.file.encode(), nl=False)
    for remark in filter(None, [outcome, *answer.remarks, None if into else answer.placement]):
        note(remark)
