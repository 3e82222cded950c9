"""Hold column maps against what an engine returns.

A longer run than the tests make: python -m tests.sources.sql.proof duckdb|postgres|spark|URL-of-Trino QUERIES
"""

import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, closing, suppress

from qss.model.columns import WHOLE
from qss.sources.sql import read_sql
from qss.sources.sql.dialects import DIALECTS
from qss.sources.sql.parsing import parse
from tests.servers import Postgres
from tests.sources.sql.engines import COLUMNS, TABLES, DuckDB, PostgreSQL, Refused, Spark, Trino
from tests.sources.sql.examples import CORE, MODERN, OWN
from tests.sources.sql.generator import Generator


def schema(table):
    return list(TABLES.get(table.rpartition(".")[2], ()))


def readings(sql, dialect):
    """With the tables' columns known, and unknown."""
    return list(filter(None, [read_sql(sql, dialect, schema), read_sql(sql, dialect)]))


def faults(engine, sql, some):
    """What the engine does that one of these readings rules out.

    For each output, every column that is said not to feed it is changed at once. That includes all unread columns.
    """
    names, before = engine.result(sql)
    names, found, tried = [name.lower() for name in names], [], {frozenset(): before}
    for reading in some:
        if WHOLE not in reading.columns and reading.columns != names:
            found.append(f"the columns are {names}, not {reading.columns}")
        maps = {table.rpartition(".")[2]: one.feeds for table, one in reading.maps.items()}
        free = [
            frozenset(one for one in COLUMNS if not {name, WHOLE} & set(maps.get(one[0], {}).get(one[1], ())))
            for name in names
        ]
        for changed in dict.fromkeys(free):
            if changed not in tried:
                tried[changed] = engine.result(sql, changed)[1]
            kept = [at for at, columns in enumerate(free) if changed <= columns]
            if _projected(before, kept) != _projected(tried[changed], kept):
                found.append(f"{[names[at] for at in kept]} changed with {sorted(changed)}")
    return found


def _projected(rows, kept):
    return Counter(repr([row[at] for at in kept]) for row in rows)


def proven_by(engine, examples):
    """The constructs in these statements. Each must have a map, return rows, and agree with the engine."""
    constructs = set()
    for sql in examples:
        assert (some := readings(sql, engine.dialect)), f"no map: {sql}"
        assert engine.result(sql)[1], f"no rows: {sql}"
        assert faults(engine, sql, some) == [], sql
        constructs |= parse(sql, DIALECTS[engine.dialect]).constructs
    return constructs


def generated(dialect, count):
    return [Generator(seed, dialect).statement() for seed in range(count)]


def trial(engine, statements):
    """The faults of each statement that has a map and that the engine runs."""
    found = {}
    for sql in statements:
        if some := readings(sql, engine.dialect):
            with suppress(Refused):
                found[sql] = faults(engine, sql, some)
    return found


def _engine(name, stack):
    if name == "duckdb":
        return DuckDB()
    if name == "postgres":
        return PostgreSQL(stack.enter_context(Postgres(durable=False)).new_database())
    return Spark(stack.enter_context(tempfile.TemporaryDirectory())) if name == "spark" else Trino(name)


def main(name, count):
    with ExitStack() as stack, closing(_engine(name, stack)) as engine:
        wrong, written = 0, list(dict.fromkeys(CORE + MODERN + OWN[engine.dialect]))
        for kind, statements in ("examples", written), ("queries", generated(engine.dialect, count)):
            found = trial(engine, statements)
            for sql in filter(found.get, found):
                print(sql, *found[sql], sep="\n    ")
                wrong += 1
            print(f"{len(found):,} of {len(statements):,} {kind} had a map and ran", flush=True)
    print(f"{wrong} maps were wrong")
    return wrong > 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], int(sys.argv[2])))
