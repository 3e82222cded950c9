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
        typer.Option(metavar="PATH", help="Add the checks to this GX suite, dbt properties file or dbt project."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write the checks that a dataset's profiles, consumers and contracts call for. Remarks go to standard error.

    Example: qss suggest sales.orders --format gx > orders.json
    """
    tool = tool or ("dbt" if into and into.suffix.lower() != ".json" else "gx")
    asked = {"format": tool, "column": column, "batch": batch, "tool_version": tool_version}
    answer = call(connect(), op.SUGGEST, id=dataset, **asked)
    outcome = f"Suggested {count(len(answer.suggestions), 'check')} for {answer.dataset}."
    if into and answer.suggestions:
        from qss.cli.check_files import add_checks

        outcome = add_checks(into, answer, tool_version)
    if as_json:
        print_json(answer)
    elif not into:
        typer.echo(answer.file.encode(), nl=False)
    for remark in filter(None, [outcome, *answer.remarks, None if into else answer.placement]):
        note(remark)
