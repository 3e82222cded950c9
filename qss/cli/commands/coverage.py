"""`qss coverage`."""

from typing import Annotated

import typer

from qss.advice.coverage.wording import NO_GAPS, footnotes, part_of, remarks
from qss.cli.backend import call, connect
from qss.cli.output import AsJson, Cell, heading, note, print_json, say, table
from qss.documents import operations as op
from qss.documents.coverage import Coverage, MissingCheck
from qss.model.limits import MAX_PAGE
from qss.model.times import time_text

commands = typer.Typer()

_SHOWN, _SHOWN_AS_JSON = 10, 1_000


@commands.command()
def coverage(
    domain: Annotated[str | None, typer.Option(help="Only this domain's datasets.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, max=MAX_PAGE, help="The length of each list: 10, or 1,000 as JSON.")
    ] = None,
    as_json: AsJson = False,
    full: Annotated[
        bool, typer.Option("--full", help="With `--json`: an object that has the other two lists as well.")
    ] = False,
) -> None:
    """List the checks to add next, the datasets that nobody owns, and the checks that have never passed.

    Example: qss coverage --domain risk
    """
    answer = call(connect(), op.COVERAGE, domain=domain, limit=limit or (_SHOWN_AS_JSON if as_json else _SHOWN))
    if not as_json:
        draw_coverage(answer)
        return
    print_json(answer if full else answer.items)
    if limit is None and len(answer.items) < answer.total:
        note(f"These are the first {len(answer.items):,} of {answer.total:,}; see --limit and --domain.")


def draw_coverage(answer: Coverage) -> None:
    if answer.items:
        say(f"Checks to add, most useful first ({part_of(len(answer.items), answer.total)})")
        table(["dataset", "column", "protects", "reaches", "such as", ""], map(_cells, answer.items))
    else:
        say(NO_GAPS)
    for footnote in footnotes(answer):
        say(footnote)
    if answer.unowned:
        heading(f"Datasets that nobody owns ({part_of(len(answer.unowned), answer.unowned_total)})")
        table(["dataset", "domain", "weight"], ([one.dataset, one.domain, one.weight] for one in answer.unowned))
    if answer.never_passed:
        heading(f"Checks that have never passed ({part_of(len(answer.never_passed), answer.never_passed_total)})")
        rows = ([one.dataset, one.suite, one.check, one.status, time_text(one.time)] for one in answer.never_passed)
        table(["dataset", "suite", "check", "status", "last result"], rows)


def _cells(one: MissingCheck) -> list[Cell]:
    example = next(iter(one.examples), "")
    return [one.dataset, one.column or "(any)", one.protects, one.reaches, example, "; ".join(remarks(one))]
