"""Which rows go on, and which are set aside. None is lost: rows in = passed + collapsed + quarantined."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ge_actions.gates.contract import IngestionContract
from ge_actions.gates.tables import REASON, open_table, values_of

# Not a signed number. An apostrophe that was there gets another, so that taking one away is always right.
_FORMULA = re.compile(r"(?=['=@\t\r]|[+-](?![\d.,' ]*$))")


class Counts(NamedTuple):
    rows_in: int
    passed: int
    collapsed: int
    quarantined: int
    marked: int = 0
    """Of those that passed."""


@dataclass(frozen=True)
class Screening:
    """DataFrames of the kind that was given; for a SQL batch, SQLAlchemy queries."""

    passed: Any
    quarantined: Any
    counts: Counts


def screen(data: Any, key: Sequence[str] = (), mark: bool = False, multiline: Sequence[str] | None = None) -> Screening:
    """Collapse exact duplicates, and set aside the rows that the key does not identify, or `mark` them in place."""
    key = [key] if isinstance(key, str) else key
    table = open_table(data, key, multiline=multiline)
    judged = table.with_reasons([table.find(name) for name in key])
    by_reason = {row[0]: row[1] for row in judged.tally([REASON])}
    rows_in, distinct, fine = table.count(), sum(by_reason.values()), by_reason.get(None, 0)
    passed, quarantined = judged.split()
    if mark:
        return Screening(judged.data, None, Counts(rows_in, distinct, rows_in - distinct, 0, distinct - fine))
    return Screening(passed, quarantined, Counts(rows_in, fine, rows_in - distinct, distinct - fine))


def screen_chunk(text: Any, contract: IngestionContract, mark: bool) -> Screening:
    """The rows that pass have their types. Those set aside keep their text, to be corrected."""
    text = text.reset_index(drop=True)
    typed, faults = text.reindex(columns=list(contract.columns)), pd.Series([None] * len(text), dtype=object)
    for name, kind in contract.columns.items():
        values = values_of(typed[name])
        meanings = contract.spelling.convert(values, kind, name)
        typed[name] = pd.Series(list(map(meanings.get, values)), dtype=object)
        # Only after an override. The steward has accepted the chunk, and these rows still cannot be stored.
        if name in contract.mandatory:
            faults[typed[name].isna()] = f"{name} is empty"
        faults[[value is not None and value not in meanings for value in values]] = f"{name} is not a valid {kind}"
    rest = screen(typed[faults.isna()], contract.key, mark)
    if not mark:
        faults[rest.quarantined.index] = rest.quarantined[REASON]
    quarantined = text.assign(**{REASON: faults})[faults.notna()]
    counts = rest.counts._replace(rows_in=len(text), quarantined=len(quarantined))
    return Screening(rest.passed.reset_index(drop=True), quarantined, counts)


def write_rows(frame: Any, path: Path) -> None:
    """For a spreadsheet, in which no cell must run as a formula."""
    path.parent.mkdir(parents=True, exist_ok=True)
    guarded = _each_text(frame, lambda text: f"'{text}" if _FORMULA.match(text) else text)
    guarded.to_csv(path, index=False, encoding="utf-8-sig")


def restore_rows(frame: Any) -> Any:
    """What `write_rows` wrote, as it was before."""
    rows = frame.drop(columns=REASON, errors="ignore")
    return _each_text(rows, lambda text: text[1:] if text[0] == "'" and _FORMULA.match(text[1:]) else text)


def _each_text(frame: Any, change: Any) -> Any:
    changed = {name: [change(v) if isinstance(v, str) else v for v in values_of(frame[name])] for name in frame}
    return pd.DataFrame(changed, dtype=object)
