"""`qss report`."""

from typing import Annotated

import typer

from qss.cli.backend import call, connect
from qss.cli.output import AsJson, print_json, say
from qss.documents import operations as op

commands = typer.Typer()


@commands.command()
def report(
    since: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Such as 30d, or a date; 7d unless given.")
    ] = None,
    domain: Annotated[str | None, typer.Option(help="Only this domain, and the holds that it caused.")] = None,
    limit: Annotated[int | None, typer.Option(help="The length of each list; 10 unless given.")] = None,
    as_json: AsJson = False,
) -> None:
    """Summarise a period as Markdown: incidents, holds, unreliable checks, coverage and falling trust.

    Example: qss report --since 30d --domain risk
    """
    answer = call(connect(), op.REPORT, since=since, domain=domain, limit=limit)
    if as_json:
        print_json(answer)
        return
    from qss.reporting.markdown import markdown

    for line in markdown(answer).split("\n"):
        say(line)
