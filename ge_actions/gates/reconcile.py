"""What a producer sent, against what its consumer has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ge_actions.gates.comparison import Comparison
from ge_actions.gates.files import plain_name
from ge_actions.gates.tables import Table, open_table, values_of
from ge_actions.values import Kind, Spelling, Unreadable, as_text

ISSUE, RECORDS = "issue", "records"


@dataclass(frozen=True)
class Reconciliation:
    checked: int
    issues: Any
    """A DataFrame: the key or group; `issue`, which is missing, duplicated, unexpected or altered; and `records`."""
    covered: Any
    """The producer's keys or groups."""
    to_send_again: Any
    """Those of them that are missing or altered; keys are as the producer wrote them."""

    @property
    def counts(self) -> dict[str, int]:
        return {issue: int(records) for issue, records in self.issues.groupby(ISSUE)[RECORDS].sum().items()}

    @property
    def error_rate(self) -> float:
        """From 0 to 1."""
        return sum(self.counts.values()) / self.checked if self.checked else 0.0


def reconcile(
    producer: Any,
    consumer: Any,
    *,
    key: Sequence[str] = (),
    by: Sequence[str] = (),
    columns: Sequence[str] | None = None,
    types: Mapping[str, Kind] = {},
    spelling: Spelling = Spelling(),  # noqa: B008 (frozen)
    multiline: Sequence[str] | None = None,
) -> Reconciliation:
    """Record by record with a `key`, by counts with `by`, and otherwise by the total count.

    `columns` are compared; by default all of the producer's.
    """
    if key and by:
        raise ValueError("give key to compare records, or by to compare counts, not both")
    sent, held = (open_table(side, [*key, *by, *(columns or ())], multiline=multiline) for side in (producer, consumer))
    if not key:
        return _by_counts(sent, held, by, types, spelling)
    keys = [sent.find(name) for name in key]
    names = [
        *keys,
        *(name for name in map(sent.find, sent.columns if columns is None else columns) if name not in keys),
    ]
    ours, theirs = (side.frame(list(map(side.find, names))).set_axis(names, axis=1) for side in (sent, held))
    pairs = {name: _compared(name, (sent, held), ours, theirs, types, spelling) for name in names}
    return _by_records(pairs, ours[keys])


def _compared(
    name: str, tables: tuple[Table, Table], ours: Any, theirs: Any, types: Mapping[str, Kind], spelling: Spelling
) -> Comparison:
    padded = {cell for table in tables for cell in table.padded.get(table.find(name), ())}
    kind = next((kind for column, kind in types.items() if plain_name(column) == plain_name(name)), None)
    return Comparison(ours[name], theirs[name], types.get(name, kind), spelling, padded)


def _by_counts(
    sent: Table, held: Table, by: Sequence[str], types: Mapping[str, Kind], spelling: Spelling
) -> Reconciliation:
    ours, theirs = (
        pd.DataFrame(side.tally(list(map(side.find, by))), columns=[*by, RECORDS], dtype=object)
        for side in (sent, held)
    )
    pairs = [_compared(name, (sent, held), ours, theirs, types, spelling).as_keys() for name in by]
    counts = Counter[tuple[Any, ...]](), Counter[tuple[Any, ...]]()
    for side, frame in enumerate((ours, theirs)):
        for *group, records in zip(*(values_of(pair[side]) for pair in pairs), frame[RECORDS]):
            counts[side][tuple(group)] += records
    rows = [(*group, "missing", records) for group, records in (counts[0] - counts[1]).items()]
    rows += [(*group, "unexpected", records) for group, records in (counts[1] - counts[0]).items()]
    issues, covered = pd.DataFrame(rows, columns=[*by, ISSUE, RECORDS]), pd.DataFrame([*counts[0]], columns=list(by))
    return Reconciliation(
        sum((counts[0] | counts[1]).values()), issues, covered, issues.loc[issues[ISSUE] == "missing", list(by)]
    )


def _by_records(pairs: dict[str, Comparison], sent_keys: Any) -> Reconciliation:
    """One pass numbers the keys of both sides. The rest is arithmetic on those numbers."""
    key = list(sent_keys.columns)
    keys = pd.DataFrame({name: pd.concat(pairs[name].as_keys(), ignore_index=True) for name in key})
    numbers = keys.groupby(key, sort=False, dropna=False).ngroup().to_numpy()
    size, border = int(numbers.max(initial=-1)) + 1, len(sent_keys)
    sent, held = (np.bincount(side, minlength=size) for side in (numbers[:border], numbers[border:]))
    # By number: its place in `keys`, the consumer's if it has one.
    place = np.empty(size, dtype=np.intp)
    place[numbers] = np.arange(len(numbers))
    if (sent > 1).any():
        example = ", ".join(map(str, keys.iloc[place[sent.argmax()]]))
        raise Unreadable(f"the key does not identify the producer's records: {example[:80]} is there twice")

    rows = np.flatnonzero(held[numbers[:border]] > 0)
    partners, altered = place[numbers[rows]] - border, np.zeros(size, dtype=bool)
    for name in pairs.keys() - key:
        altered[numbers[pairs[name].differing(rows, partners)]] = True

    # Of duplicates only one is compared, and deleting the right ones is the consumer's work.
    faults = {"missing": held == 0, "unexpected": sent == 0, "duplicated": held > 1, "altered": altered}
    faulty = np.flatnonzero(np.logical_or.reduce(list(faults.values())))
    names = np.select([flags[faulty] for flags in faults.values()], list(faults), "")
    records = np.maximum(held - sent, 1)[faulty]  # each copy too many is one
    issues = keys.iloc[place[faulty]].reset_index(drop=True).assign(**{ISSUE: names, RECORDS: records})
    wanting = ((held == 0) | (altered & (held == 1)))[numbers[:border]]
    checked = int(np.maximum(sent, held).sum())
    return Reconciliation(checked, issues, keys.iloc[:border], sent_keys[wanting].reset_index(drop=True))


def key_texts(frame: Any) -> list[str]:
    """Each row's key or group, the same from run to run."""
    columns = [map(as_text, values_of(frame[name])) for name in frame if name not in (ISSUE, RECORDS)]
    return ["\x1f".join(parts) for parts in zip(*columns)] if columns else [""] * len(frame)
