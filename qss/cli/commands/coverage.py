"""`qss coverage`."""

from typing import Annotated

import typer

from qss.cli.backend import call, connect
from qss.cli.output import AsJson, Cell, heading, note, print_json, say, table
from qss.documents import operations as op
from qss.documents.coverage import Coverage, MissingCheck
from qss.model.limits import MAX_PAGE
from qss.model.times import time_text
from qss.model.words import count

commands = typer.Typer()

_SHOWN, _SHOWN_AS_JSON = 10, 1_000
_WORDS = {
    "checked_above": "made from checked columns",
    "suggested_above": "below an earlier one",
    "same_table": "beside an earlier one",
    "not_of_values": "no value can fail its check",
    "weightless": "its check has no weight",
    "skipped": "its check is skipped",
    "no_rows": "its check saw no rows",
    "stale": "its check is stale",
}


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
        say(f"Checks to add, most useful first ({_part(len(answer.items), answer.total)})")
        table(["dataset", "column", "protects", "reaches", "such as", ""], map(_cells, answer.items))
        say("Protects: the datasets reached. An important one counts 10 times, and a partly protected one a tenth.")
    else:
        say("No known column lacks a check.")
    if any(one.by_table for one in answer.items):
        say("By table: an edge has no column map, so a fault in any column is assumed to cross it.")
    if not all(one.confirmed for one in answer.items):
        say("Unconfirmed: a reader may take the column from another of its inputs.")
    if answer.columns_unknown:
        some = count(answer.columns_unknown, "dataset")
        say(f"{some} may have columns that nobody has named. `qss profile` would name them.")
    if answer.unowned:
        heading(f"Datasets that nobody owns ({_part(len(answer.unowned), answer.unowned_total)})")
        table(["dataset", "domain", "weight"], ([one.dataset, one.domain, one.weight] for one in answer.unowned))
    if answer.never_passed:
        heading(f"Checks that have never passed ({_part(len(answer.never_passed), answer.never_passed_total)})")
        rows = ([one.dataset, one.suite, one.check, one.status, time_text(one.time)] for one in answer.never_passed)
        table(["dataset", "suite", "check", "status", "last result"], rows)


def _cells(one: MissingCheck) -> list[Cell]:
    remarks = [f"{one.important:,} important"] * bool(one.important) + ["by table"] * one.by_table
    remarks += ["unconfirmed"] * (not one.confirmed)
    remarks += (_WORDS.get(word, word) for word in (one.lowered, *one.idle_checks) if word)
    example = next(iter(one.examples), "")
    return [one.dataset, one.column or "(any)", one.protects, one.reaches, example, "; ".join(remarks)]


def _part(shown: int, total: int) -> str:
    return f"{total:,}" if shown == total else f"{shown:,} of {total:,}"
