"""`qss profile` on a Parquet file, beside one DuckDB query for the same numbers.

python -m benchmarks.profiling [--rows 10000000]
"""

import argparse
import math
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

import duckdb

from benchmarks.timing import machine, qss, seconds
from ge_actions.profiling.dialects import PLACEHOLDERS
from ge_actions.profiling.measuring import measure

TARGET = 2
REPEATS = 3

_ORDERS = """
    SELECT i AS id,
        TIMESTAMP '2025-01-01' + to_seconds(i * 365 * 86400 // {rows}) AS ordered_at,
        (hash(i, 1) % 200000)::integer AS customer,
        (hash(i, 2) % 6)::integer AS quantity,
        CASE WHEN hash(i, 3) % 50 > 0 THEN round(exp(hash(i, 4) % 7000 / 1000), 2) END AS amount,
        hash(i, 5) % 10 > 0 AS paid,
        ['DE', 'FR', 'SE', 'US', 'n/a'][(1 + hash(i, 6) % 5)::integer] AS country,
        'SKU-' || hash(i, 7) % 50000 AS product
    FROM range({rows}) AS t(i)"""
_NUMBERS, _TEXTS = ("id", "customer", "quantity", "amount"), ("country", "product")
_COLUMNS = (*_NUMBERS, *_TEXTS, "paid", "ordered_at")


def hand_written(file: Path, by_day: bool) -> str:
    """It knows the table, so it has no guards for NaN, infinity, collations or padding."""
    placeholders = ", ".join(f"'{text}'" for text in PLACEHOLDERS)
    measures = {"rows": "count(*)", "duplicate_share": f"1 - count(DISTINCT hash({', '.join(_COLUMNS)})) / count(*)"}
    for x in _COLUMNS:
        measures[f"{x}.null_share"] = f"1 - count({x}) / count(*)"
        measures[f"{x}.distinct_share"] = f"count(DISTINCT {x}) / count({x})"
    for x in _NUMBERS:
        measures[f"{x}.zero_share"] = f"avg(({x} = 0)::integer)"
        measures[f"{x}.negative_share"] = f"avg(({x} < 0)::integer)"
        measures[f"{x}.level"] = f"exp(avg(ln(abs(nullif({x}, 0)))))"
        measures[f"{x}.spread"] = f"stddev(ln(abs(nullif({x}, 0))))"
    for x in _TEXTS:
        measures[f"{x}.length"] = f"avg(length({x}))"
        measures[f"{x}.upper_share"] = f"avg(({x} = upper({x}) AND {x} <> lower({x}))::integer)"
        measures[f"{x}.lower_share"] = f"avg(({x} = lower({x}) AND {x} <> upper({x}))::integer)"
        measures[f"{x}.digit_share"] = f"avg(regexp_matches({x}, '[0-9]')::integer)"
        measures[f"{x}.placeholder_share"] = f"avg((lower({x}) IN ({placeholders}))::integer)"
    measures["paid.zero_share"] = "avg((NOT paid)::integer)"
    selected = ", ".join(f'{sql} AS "{name}"' for name, sql in measures.items())
    return f"SELECT {selected} FROM '{file}'" + " GROUP BY ordered_at::date ORDER BY ordered_at::date" * by_day


def answer(query: str) -> list[dict[str, float]]:
    with duckdb.connect() as db:
        db.execute("SET enable_progress_bar = false")
        rows = db.execute(query).fetchall()
        return [dict(zip((column[0] for column in db.description), row, strict=True)) for row in rows]


def check_same_numbers(file: Path, by: str | None) -> None:
    batches = measure(file, "orders", by=by).body["batches"]
    for batch, theirs in zip(batches, answer(hand_written(file, bool(by))), strict=True):
        ours = {name: batch[name] for name in ("rows", "duplicate_share")}
        ours |= {f"{one['name']}.{name}": value for one in batch["columns"] for name, value in one["metrics"].items()}
        is_close = partial(math.isclose, rel_tol=5e-3, abs_tol=1e-5)  # levels are rounded
        if ours.keys() != theirs.keys() or not all(is_close(ours[name], theirs[name]) for name in ours):
            raise SystemExit(f"the numbers differ:\n{ours}\n{theirs}")


def compare(file: Path, by: str | None) -> bool:
    """The two take turns. Each run of the command has a new store, and is timed from start to exit."""
    check_same_numbers(file, by)
    queries, commands = [], []
    for run in range(REPEATS):
        settings = {"QSS_DATABASE_URL": f"sqlite:///{file.parent}/{by}-{run}.db"}
        arguments = ["profile", str(file), "--dataset", "orders", *(["--by", by] if by else [])]
        queries.append(seconds(partial(answer, hand_written(file, bool(by)))))
        commands.append(seconds(partial(qss, settings, *arguments)))
    query, command = statistics.median(queries), statistics.median(commands)
    print(f"| {'by day' if by else 'whole'} | {query:.1f} s | {command:.1f} s | {command / query:.2f} |", flush=True)
    return command <= TARGET * query


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    rows = parser.parse_args().rows
    print(f"{rows:,} rows, DuckDB {duckdb.__version__}, {machine()}. Median of {REPEATS}.\n")
    print(f"| batches | the query | `qss profile` | ratio, at most {TARGET} |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "orders.parquet")
        duckdb.sql(_ORDERS.format(rows=rows)).write_parquet(str(file))
        met = [compare(file, by) for by in (None, "ordered_at")]
    sys.exit(0 if all(met) else "The target was missed.")


if __name__ == "__main__":
    main()
