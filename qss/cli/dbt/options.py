"""The options that several `qss dbt` commands take."""

from collections.abc import Sequence
from typing import Annotated

import typer

from qss.cli.dbt.arguments import Arguments
from qss.cli.dbt.project import find_project, project_name

Source = Annotated[
    str | None, typer.Option(metavar="NAME", help="The project's name in the store, as in `qss ingest --source`.")
]
Program = Annotated[str, typer.Option("--dbt", metavar="PROGRAM", help="The dbt to run.")]


def which_project(source: str | None, dbt_arguments: Sequence[str] = ()) -> dict[str, str | None]:
    """The fields of a `ProjectQuery`: the named project, else the one that dbt would take, else all."""
    folder = None if source else find_project(Arguments(dbt_arguments))
    return {"source": source, "project": project_name(folder) if folder else None}
