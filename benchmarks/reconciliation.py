"""Reconciling record by record, beside a bare pandas merge: python -m benchmarks.reconciliation [ROWS]"""

import statistics
import sys
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.timing import REPEATS, machine, seconds
from ge_actions.gates import reconcile


def sides(rows: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The consumer has them in another order, and a thousandth each missing, duplicated, unexpected and altered."""
    chance, some = np.random.default_rng(1), rows // 1000
    ids = chance.permutation(rows * 3)[: rows + some]
    every = pd.DataFrame({"id": ids, "amount": chance.random(len(ids)), "region": chance.choice([*"abcdef"], len(ids))})
    every["reference"], every["booked"] = "T-" + every["id"].astype(str), pd.to_datetime(ids, unit="s")
    held = pd.concat([every[some:], every[some : 2 * some]], ignore_index=True)
    held.loc[some : 2 * some - 1, "amount"] += 1
    return every[:rows], held.sample(frac=1, random_state=1).reset_index(drop=True)


def main(rows: int) -> None:
    sent, held = sides(rows)
    print(f"{rows:,} rows; {machine()}\n\n| key | merge | reconcile | ratio | target |\n|---|---|---|---|---|")
    retyped = held.astype({"id": "Int64", "amount": "Float64", "reference": object, "booked": "datetime64[ns]"})
    cases = {
        "an integer": (["id"], held),
        "text": (["reference"], held),
        "an integer and text": (["id", "region"], held),
        "an integer, with other pandas types": (["id"], retyped),
    }
    for name, (key, held) in cases.items():
        if set(reconcile(sent, held, key=key).counts.values()) != {rows // 1000}:
            raise SystemExit("it did not find what was put in")
        works = partial(sent.merge, held, on=key), partial(reconcile, sent, held, key=key)
        bare, ours = (statistics.median(seconds(work) for _ in range(REPEATS)) for work in works)
        print(f"| {name} | {bare:.2f} s | {ours:.2f} s | {ours / bare:.1f} | 3 |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
