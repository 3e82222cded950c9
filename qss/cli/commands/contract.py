"""`qss contract`."""

from pathlib import Path
from typing import Annotated

import typer

from qss.cli import render
from qss.cli.backend import call, connect
from qss.cli.commands.reading import present
from qss.cli.files import display_name, read_file
from qss.cli.output import AsJson, exit_on
from qss.documents import operations as op

commands = typer.Typer(help="Judge a data contract's promises.", no_args_is_help=True)


@commands.command()
def check(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="In the Open Data Contract Standard, v3.")],
    dataset: Annotated[str | None, typer.Option(metavar="ID", help="The dataset of its only table.")] = None,
    names: Annotated[
        list[str] | None, typer.Option("--map", metavar="NAME=ID", help="The dataset of one table. Repeatable.")
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 3 too if a term cannot be judged.")] = False,
    as_json: AsJson = False,
) -> None:
    """Say whether each promise is kept, and store nothing. Exit 3 if one is broken.

    Example: qss contract check contracts/orders.odcs.yaml
    """
    upload = {"content": read_file(file), "filename": display_name(file), "dataset": dataset, "map": names}
    report = call(connect(), op.CHECK_CONTRACT, **upload)
    present(report, as_json, render.contract)
    if report.broken or (strict and report.not_judged):
        raise typer.Exit(3)
    exit_on(report.unmatched)
