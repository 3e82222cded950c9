"""One table in each place that can be measured, and the metrics worked out in plain Python."""

import csv
import math
import sqlite3
import statistics
import uuid
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from random import Random

import duckdb
import psycopg
import pytest

from ge_actions.profiling.measuring import measure
from qss.documents.monitors import SentProfiles

FIRST_DAY = date(2026, 3, 9)
TYPES = {
    "id": "bigint",
    "day": "date",
    "at": "timestamp",
    "amount": "double precision",
    "price": "decimal(12, 2)",
    "paid": "boolean",
    "city": "varchar",
    "key": "uuid",
    "nothing": "varchar",
}
FAMILIES = {
    **dict.fromkeys(("id", "amount", "price"), "number"),
    **dict.fromkeys(("day", "at"), "date/time"),
    **dict.fromkeys(("city", "key"), "text"),
    "paid": "boolean",
    "nothing": "",
}
_CITIES = ["Köln", "KÖLN", "köln", "ÅÄÖ", "ωμέγα", "東京", "Area 51", "n/a", "N/A", "Unknown", "-", 'it\'s, "so"', None]
_PLACEHOLDERS = {"n/a", "N/A", "Unknown", "-"}


def orders():
    chance, rows = Random(1), []
    for number in range(240):
        at = datetime.combine(FIRST_DAY, datetime.min.time()) + timedelta(minutes=30 * number)
        amount = chance.choice([None, 0.0, -2.5, math.inf, *(chance.lognormvariate(5, 2) for _ in range(8))])
        price, paid = chance.randrange(10_000) / 100, chance.choice([True, False, None])
        key = str(uuid.UUID(int=chance.getrandbits(128)))
        rows.append((2**62 + number, at.date(), at, amount, price, paid, chance.choice(_CITIES), key, None))
    return rows + rows[::20]


def expected(rows):
    columns = {name: _metrics(FAMILIES[name], [row[at] for row in rows]) for at, name in enumerate(TYPES)}
    return len(rows), pytest.approx(1 - len(set(rows)) / len(rows)), columns


def _metrics(family, cells):
    values = [cell for cell in cells if cell is not None]

    def share(holds):
        return sum(map(holds, values)) / len(values)

    exact, rounded = {"null_share": 1 - len(values) / len(cells)}, {}
    if values:
        exact["distinct_share"] = len(set(values)) / len(values)
    if family in ("number", "boolean"):
        exact["zero_share"] = share(lambda value: value == 0)
    if family == "number":
        logs = [math.log(abs(value)) for value in values if value and math.isfinite(value)]
        exact["negative_share"] = share(lambda value: value < 0)
        rounded["level"] = pytest.approx(math.exp(statistics.mean(logs)), rel=5e-3)
        rounded["spread"] = pytest.approx(statistics.stdev(logs), rel=5e-4, abs=1e-5)
    if family == "text":
        exact |= {"upper_share": share(str.isupper), "lower_share": share(str.islower)}
        exact["digit_share"] = share(lambda text: any(map(str.isdigit, text)))
        exact["placeholder_share"] = share(_PLACEHOLDERS.__contains__)
        rounded["length"] = pytest.approx(statistics.mean(map(len, values)), rel=5e-4)
    return family, {name: pytest.approx(value) for name, value in exact.items()} | rounded


def found(batch):
    return batch["rows"], batch["duplicate_share"], {c["name"]: (c["type"], c["metrics"]) for c in batch["columns"]}


def batches(source, **options):
    body = measure(source, "orders", **options).body
    SentProfiles.model_validate(body)
    return body["batches"]


def columns_of(source, **options):
    (batch,) = batches(source, **options)
    return found(batch)[2]


def rows_by_day(source, by="day", **options):
    return {batch["time"][:10]: batch["rows"] for batch in batches(source, by=by, **options)}


def today():
    return datetime.now(UTC).date()


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _literal(value):
    if value is None or isinstance(value, bool):
        return str(value).replace("None", "NULL")
    return "'" + str(value).replace("'", "''") + "'"


class Engine:
    """Makes tables. `source` is what a user would then give."""

    def __init__(self, folder):
        self.folder = folder

    def create(self, types, rows, table="orders"):
        self.run(
            f"CREATE TABLE {quoted(table)} ({', '.join(f'{quoted(name)} {kind}' for name, kind in types.items())})"
        )
        if rows:
            self.insert(table, rows)
        return self.source

    def insert(self, table, rows):
        values = ", ".join(f"({', '.join(map(_literal, row))})" for row in rows)
        self.run(f"INSERT INTO {quoted(table)} VALUES {values}")


class DuckDb(Engine):
    @property
    def source(self):
        return f"duckdb:///{self.folder}/shop.duckdb"

    def run(self, sql):
        with duckdb.connect(self.folder / "shop.duckdb") as db:
            db.execute(sql)


class Parquet(Engine):
    def create(self, types, rows, table="orders"):
        self.source = self.folder / "orders.parquet"
        with duckdb.connect() as db:
            self.run = db.execute
            super().create(types, rows, table)
            db.table(table).write_parquet(str(self.source))
        return self.source


class Csv(Engine):
    def create(self, types, rows, table="orders"):
        with (self.folder / "orders.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([list(types), *rows])
        return self.folder / "orders.csv"


class Sqlite(Engine):
    @property
    def source(self):
        return f"sqlite:///{self.folder}/shop.db"

    def run(self, sql):
        with closing(sqlite3.connect(self.folder / "shop.db")) as db:
            db.executescript(sql)

    def insert(self, table, rows):
        plain = [[str(cell) if isinstance(cell, date) else cell for cell in row] for row in rows]
        with closing(sqlite3.connect(self.folder / "shop.db")) as db, db:
            db.executemany(f"INSERT INTO {quoted(table)} VALUES ({', '.join('?' * len(rows[0]))})", plain)


class Postgres(Engine):
    def __init__(self, url):
        self.source = url

    def run(self, sql):
        with psycopg.connect(self.source) as db:
            db.execute(sql)
