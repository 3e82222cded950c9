"""`qss dbt exclude`, and the words for held models."""

from collections.abc import Iterable
from typing import Annotated

import typer

from qss.cli.backend import call, connect
from qss.cli.commands.gate import HELD, OnError
from qss.cli.dbt.options import Source, which_project
from qss.cli.output import AsJson, fail, note, print_json, say
from qss.documents.dbt import HeldModels
from qss.documents.operations import DBT_HELD
from qss.model.errors import Unavailable
from qss.model.limits import MAX_CAUSES
from qss.model.sources.dbt_models import name_in
from qss.model.words import listed

commands = typer.Typer()

IfUnreachable = Annotated[OnError, typer.Option(help="Whether dbt may run when QSS cannot be asked.")]


@commands.command()
def exclude(source: Source = None, on_error: IfUnreachable = OnError.HOLD, as_json: AsJson = False) -> None:
    """Print the selectors of the models whose jobs are held, on one line; nothing if none is.

    Exits 3 if QSS cannot be asked. A bare --exclude is an error in dbt, so leave it out when there is nothing:
    held=$(qss dbt exclude) && dbt build ${held:+--exclude="$held"}

    Example: qss dbt exclude --source shop-prod
    """
    try:
        held = call(connect(), DBT_HELD, **which_project(source))
    except Unavailable as error:
        without_an_answer(error, on_error)
        held = HeldModels()
    else:
        if not held.projects:
            note("The store does not know this dbt project, so nothing in it is held; see `qss dbt build`.")
    if as_json:
        print_json(held)
    elif held.models:
        explain("Held", held)
        say(" ".join(dict.fromkeys(model.selector for model in held.models)))


def without_an_answer(error: Unavailable, on_error: OnError) -> None:
    if on_error is OnError.HOLD:
        fail(f"cannot tell what is held: {error}. With --on-error allow, dbt would run every model")
        raise typer.Exit(HELD)
    note(f"Cannot tell what is held, so nothing is left out: {error}")


def explain(what: str, held: HeldModels) -> None:
    if held.models:
        note(f"{what}: {names(model.unique_id for model in held.models)}.")
    for reason in held.reasons[:MAX_CAUSES]:
        note(f"  [{reason.code}] {reason.message}" + f" Incident {reason.incident}." * bool(reason.incident))
    if held.skipped_tests:
        note(f"  dbt also leaves out the tests that read them: {listed(held.skipped_tests)}.")


def names(unique_ids: Iterable[str]) -> str:
    return listed(map(name_in, sorted(unique_ids)))
