"""`qss dbt build`: dbt without the models that are held."""

import shlex
from contextlib import suppress
from functools import cache
from typing import Annotated

import typer

from qss.cli.backend import Backend, call, connect
from qss.cli.commands.gate import OnError
from qss.cli.dbt.arguments import Arguments
from qss.cli.dbt.excluding import IfUnreachable, explain, names, without_an_answer
from qss.cli.dbt.options import Program, Source
from qss.cli.dbt.project import DbtProject
from qss.cli.dbt.selection import Selection
from qss.cli.output import note
from qss.documents.dbt import HeldModels
from qss.documents.operations import DBT_HELD, DBT_REBUILD
from qss.model.errors import QssError, Unavailable
from qss.model.words import count

commands = typer.Typer()

_SOME_FAILED = 1
"""dbt's exit status when it ran to the end, and a model or a test failed."""


@commands.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
def build(
    given: Annotated[list[str] | None, typer.Argument(metavar="[ARGS]...", help="For `dbt build`.")] = None,
    source: Source = None,
    on_error: IfUnreachable = OnError.HOLD,
    catch_up: Annotated[
        bool, typer.Option("--catch-up", help="Run dbt again for the models that the run has freed.")
    ] = False,
    program: Program = "dbt",
) -> None:
    """Run `dbt build` without the held models, then ingest what it wrote.

    The output and the exit status are dbt's, and our remarks go to standard error. If QSS cannot be asked, dbt does
    not run, and the exit status is 3.

    Example: qss dbt build --select tag:nightly --target prod
    """
    arguments, backend = Arguments(given or []), cache(connect)
    project = DbtProject(program, arguments, source)
    try:
        held, selection = _ask(backend(), project, arguments)
    except Unavailable as error:
        without_an_answer(error, on_error)
        held, selection = HeldModels(), Selection(project, arguments, [])
    explain("Leaving out", held)
    status = project.run(["build", *selection.without(_selectors(held))])

    left_out = selection.takes(_selectors(held))
    while project.report(backend) and (now := _ask_again(backend(), project)):
        freed = left_out - _selectors(now).keys()
        if not (catch_up and freed and status <= _SOME_FAILED):
            _say_what_changed(backend(), project, held, now, freed)
            break
        note(f"Catching up on {names(freed)}.")
        left_out -= freed
        status = max(status, project.run(["build", *selection.only(freed, _selectors(now))]))
    raise typer.Exit(status)


def _ask(backend: Backend, project: DbtProject, arguments: Arguments) -> tuple[HeldModels, Selection]:
    """What is held, by the project as it is in the folder now."""
    held = call(backend, DBT_HELD, project=project.name)
    if not held.any_critical:
        return held, Selection(project, arguments, [])
    # A model that is new or edited since the last run may read what is blocked.
    selection = Selection(project, arguments, project.listing(arguments))
    try:
        if project.ingest(backend, project.new_artifacts()).files:
            held = call(backend, DBT_HELD, project=project.name)
            # An edited model, and its children, count as reading every column until they are compiled.
            project.ingest(backend, selection.compile(_selectors(held)))
        held = call(backend, DBT_HELD, project=project.name, record=True)
    except Unavailable as error:  # an outage does not lift the holds that were just given
        if not held.models:
            raise
        note(f"New and edited models were not asked about: {error}")
    return held, selection


def _ask_again(backend: Backend, project: DbtProject) -> HeldModels | None:
    try:
        return call(backend, DBT_HELD, project=project.name, record=True)
    except QssError as error:
        note(f"Cannot tell what is held now: {error}")
        return None


def _say_what_changed(
    backend: Backend, project: DbtProject, before: HeldModels, now: HeldModels, freed: set[str]
) -> None:
    if freed:
        note(f"No longer held, and left for the next run: {names(freed)}.")
    if (_selectors(now), _causes(now)) != (_selectors(before), _causes(before)):
        explain("Held now", now)
    if before.models:
        with suppress(QssError):  # it is only a hint, and dbt's exit status must stand
            plan = call(backend, DBT_REBUILD, project=project.name)
            if exposed := len({dataset for command in plan.commands for dataset in command.datasets}):
                command = ["qss", "dbt", "rebuild", "--run", *[f"--source={project.source}"] * bool(project.source)]
                note(f"`{shlex.join(command)}` cleans what was built from the bad data: {count(exposed, 'model')}.")


def _selectors(held: HeldModels) -> dict[str, str]:
    return {model.unique_id: model.selector for model in held.models}


def _causes(held: HeldModels) -> set[tuple[str, str | None]]:
    return {(reason.code, reason.cause) for reason in held.reasons}
