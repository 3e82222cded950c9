"""The command that cleans what an incident has exposed."""

import shlex
from itertools import groupby
from typing import Annotated

import typer

from qss.cli.backend import Backend, call, connect
from qss.cli.commands.gate import HELD
from qss.cli.dbt.arguments import Arguments
from qss.cli.dbt.options import Program, Source, which_project
from qss.cli.dbt.project import DbtProject
from qss.cli.output import AsJson, fail, note, print_json, say
from qss.documents.dbt import RebuildCommands
from qss.documents.operations import DBT_REBUILD
from qss.model.errors import NotFound
from qss.model.words import listed

commands = typer.Typer()

_SHOWN = 10
"""Of the datasets that have one kind of obstacle."""


@commands.command()
def rebuild(
    incident: Annotated[
        str | None, typer.Argument(metavar="[INCIDENT]", help="Its number or its dataset. By default, all.")
    ] = None,
    run: Annotated[bool, typer.Option("--run", help="Run the commands, and ingest after each.")] = False,
    extra: Annotated[
        str, typer.Option("--with", metavar="ARGS", help="More arguments for each command, such as '--threads 8'.")
    ] = "",
    source: Source = None,
    program: Program = "dbt",
    as_json: AsJson = False,
) -> None:
    """Print the dbt commands that clean what was built from bad data, one a line, in order.

    What they cannot clean goes to standard error, with its owner. With --run, the exit status is that of a dbt that
    fails, or 3 if a table still has bad data.

    Example: qss dbt rebuild --run
    """
    try:
        more = shlex.split(extra)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--with") from None
    if run and as_json:
        raise typer.BadParameter("give --run or --json, not both")
    if run:
        _run(incident, more, source, program)
        return
    plan = _plan(connect(), incident, which_project(source, more))
    if as_json:
        print_json(plan)
        return
    several = len({command.project for command in plan.commands}) > 1
    for command in plan.commands:
        say(shlex.join([program, *command.arguments, *more]), f"  # in {command.project}" * several)
    if plan.commands:
        note("Stop if one fails, and run `qss ingest target/` after each. With --run, that is done for you.")
    _remark(plan, "Nothing has to be rebuilt.")


def _plan(backend: Backend, incident: str | None, project: dict[str, str | None]) -> RebuildCommands:
    plan = call(backend, DBT_REBUILD, incident=incident, **project)
    if not plan.projects:  # it may be the wrong store, so "nothing to rebuild" would be a guess
        raise NotFound(f"{backend.location} does not know this dbt project; see `qss dbt build`")
    return plan


def _run(incident: str | None, more: list[str], source: str | None, program: str) -> None:
    """The plan is made again after each command, so that no model runs on what a test has just found."""
    project, backend, done = DbtProject(program, Arguments(more), source), connect(), set[str]()
    query = {"source": source, "project": project.name}
    plan = _plan(backend, incident, query)
    while plan.commands:
        command = plan.commands[0]
        if done.issuperset(command.datasets):
            fail(f"the rebuild has not cleaned {listed(command.datasets)}; `qss show` says why")
            raise typer.Exit(HELD)
        note(f"Running {shlex.join([program, *command.arguments, *more])}")
        status, is_reported = project.run([*command.arguments, *more]), project.report(lambda: backend)
        if status or not is_reported:
            raise typer.Exit(status or 1)
        done.update(command.datasets)
        plan = _plan(backend, str(plan.incident) if plan.incident else incident, query)
    _remark(plan, "All is clean." if done else "Nothing has to be rebuilt.")
    if _leaves_bad_data(plan):
        raise typer.Exit(HELD)


def _leaves_bad_data(plan: RebuildCommands) -> bool:
    return any(one.obstacle not in ("warning", "unreported") for one in plan.uncleaned)


def _remark(plan: RebuildCommands, if_nothing: str) -> None:
    if not plan.commands and not _leaves_bad_data(plan):
        note(if_nothing)
    for _, group in groupby(plan.uncleaned, lambda one: one.obstacle):
        alike = list(group)
        for one in alike[:_SHOWN]:
            note(one.message)
        if len(alike) > _SHOWN:
            note(f"And {len(alike) - _SHOWN:,} more like those; see --json.")
