"""`qss why`."""

from typing import Annotated

import typer

from qss.cli.backend import call, connect
from qss.cli.commands.reading import DatasetId, present
from qss.cli.output import AsJson, coloured, heading, say
from qss.documents import operations as op
from qss.documents.causes import Why

commands = typer.Typer()

_SHOWN_SUSPECTS = 20


@commands.command()
def why(
    dataset: DatasetId,
    column: Annotated[str | None, typer.Option(help="Only this column, even if no check on it fails.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say where a dataset's fault most likely began, with the evidence, and what else may have it.

    Example: qss why finance.revenue
    """

    def draw(answer: Why) -> None:
        say(coloured("", answer.dataset))
        for symptom in answer.symptoms:
            say(f"  {symptom}")
        draw_causes(answer)

    present(call(connect(), op.WHY, id=dataset, column=column), as_json, draw)


def draw_causes(answer: Why) -> None:
    for number, cause in enumerate(answer.causes, 1):
        columns = f" ({', '.join(cause.columns)})" if cause.columns else ""
        heading(f"{number}. {cause.certainty.capitalize()} cause: {cause.dataset}{columns}")
        for sentence in (*cause.evidence, f"Ask: {', '.join(cause.owners) or f'the {cause.domain} domain'}"):
            say(f"  {sentence}")
    if answer.suspects:
        heading("Suspects, also built from a suspected cause")
        for suspect in answer.suspects[:_SHOWN_SUSPECTS]:
            say(f"  {suspect}")
        if (more := answer.suspect_count - _SHOWN_SUSPECTS) > 0:
            say(f"  and {more:,} more; see --json")
    if answer.notices:
        say()
    for notice in answer.notices:
        say(notice)
