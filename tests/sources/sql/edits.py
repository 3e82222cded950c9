"""Hold outlines against what DuckDB returns, for generated queries and small edits of them.

A longer run than the tests make: python -m tests.sources.sql.edits QUERIES
"""

import re
import sys
from collections import Counter
from contextlib import closing, suppress
from random import Random

from qss.sources.sql import read_sql
from qss.sources.sql.outlines import outline_sql
from tests.sources.sql.engines import TABLES, DuckDB, Refused
from tests.sources.sql.proof import generated

EDITS = 6
_KNOWN = {table: list(columns) for table, columns in TABLES.items()}
_ALIKE = [list("abcd"), list("xyz"), list("1234"), ["sum", "min", "max"], ["left", "right", "full"], ["<=", "<>", ">"]]
_SWAPS = {word: some for some in _ALIKE for word in some}


def edited(sql, chance):
    tokens = re.findall(r"\w+|[<=>]+|.", sql, re.DOTALL)
    if places := [place for place, token in enumerate(tokens) if token in _SWAPS]:
        place = chance.choice(places)
        tokens[place] = chance.choice([word for word in _SWAPS[tokens[place]] if word != tokens[place]])
    return "".join(tokens)


def outline(sql, known):
    found = outline_sql(sql, "duckdb", lambda name: name, known)
    if found.rows and (reading := read_sql(sql, "duckdb", known.get)):
        assert outline_sql(sql, "duckdb", lambda name: name, known, reading=reading) == found, sql
    return found


def values(engine, sql):
    names, rows = engine.result(sql)
    return {name.lower(): Counter(repr(row[place]) for row in rows) for place, name in enumerate(names)}


def claims(engine, sql, chance):
    """Each claim about a query and its edits, as (what, whether it is true, the queries)."""
    known = chance.choice([_KNOWN, {}])
    before, old = outline(sql, known), values(engine, sql)
    for column, copied in before.copies.items():
        source = values(engine, f"select * from {copied.dataset}").get(copied.column, Counter())
        yield "copied", old[column] == source if copied.keeps_rows else old[column].keys() <= source.keys(), sql
    for other in (edited(sql, chance) for _ in range(EDITS if before.rows else 0)):
        after = outline(other, known)
        if after.rows == before.rows:
            with suppress(Refused):
                new = values(engine, other)
                for column, _ in before.columns.items() & after.columns.items():
                    yield "unchanged", old[column] == new[column], f"{column} of\n{sql}\n{other}"


def trial(count):
    """How many claims of each kind were made, and the false ones."""
    made, false, chance = Counter(), [], Random(1)
    with closing(DuckDB()) as engine:
        for sql in generated("duckdb", count):
            with suppress(Refused):
                for what, is_true, queries in claims(engine, sql, chance):
                    made[what] += 1
                    false += [] if is_true else [f"{what}: {queries}"]
    return made, false


if __name__ == "__main__":
    made, false = trial(int(sys.argv[1]))
    print(*false, f"{dict(made)}, {len(false)} false", sep="\n\n")
