"""An answer about coverage in words, for the command line and the page."""

from collections.abc import Iterator

from qss.documents.coverage import Coverage, MissingCheck
from qss.model.words import count

NO_GAPS = "No known column lacks a check."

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


def remarks(one: MissingCheck) -> list[str]:
    found = [f"{one.important:,} important"] * bool(one.important) + ["by table"] * one.by_table
    found += ["unconfirmed"] * (not one.confirmed)
    return found + [_WORDS.get(word, word) for word in (one.lowered, *one.idle_checks) if word]


def footnotes(answer: Coverage) -> Iterator[str]:
    """What the list of missing checks means, and what it may leave out."""
    if answer.items:
        yield "Protects: the datasets reached. An important one counts 10 times, and a partly protected one a tenth."
    if any(one.by_table for one in answer.items):
        yield "By table: an edge has no column map, so a fault in any column is assumed to cross it."
    if not all(one.confirmed for one in answer.items):
        yield "Unconfirmed: a reader may take the column from another of its inputs."
    if answer.columns_unknown:
        some = count(answer.columns_unknown, "dataset")
        yield f"{some} may have columns that nobody has named. `qss profile` would name them."


def part_of(shown: int, total: int) -> str:
    return f"{total:,}" if shown == total else f"{shown:,} of {total:,}"
