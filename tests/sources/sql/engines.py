"""Real engines with three small tables, any of whose columns can be swapped for other values."""

import json
import re
import subprocess
from pathlib import Path
from random import Random

import duckdb
import psycopg
import requests

ROWS = 12
NUMBERS = ["1", "2", "3", "4"] * 2 + ["null"]
TEXTS = ["'ab,c'", "'Ba'", "' a,b '", "'c1'", "'a'"]
DATES = ["date '2020-01-31'", "date '2021-06-15'", "date '2021-06-20'", "date '2023-11-02'"]
TABLES = {
    "t": dict.fromkeys(["a", "b", "c", "day"], NUMBERS),
    "u": dict.fromkeys(["a", "b", "d"], NUMBERS),
    "v": {"i": NUMBERS[:4], "j": NUMBERS[:4], "s": TEXTS, "p": TEXTS, "e": DATES, "f": DATES}
    | {"day": ["'day'", "'month'", "'year'"]},
}
COLUMNS = frozenset((table, column) for table, columns in TABLES.items() for column in columns)


class Refused(Exception):
    """The engine did not run the statement."""


class Engine:
    """Each table is a view that picks, for each column, one of the two versions that are stored."""

    dialect = schema = catalog = ""
    new_table = "create table o (x int, y int)"

    def __init__(self):
        chance, self._changed = Random(1), {}
        for table, columns in TABLES.items():
            names = ", ".join(f"{column}_{version}" for column in columns for version in (0, 1))
            rows = (", ".join(chance.choice(some) for some in columns.values() for _ in (0, 1)) for _ in range(ROWS))
            values = ", ".join(f"({row})" for row in rows)
            self.store(f"{table}_both", f"select * from (values {values}) as both_versions({names})")

    def store(self, name, query):
        self.execute(f"create table {name} as {query}")

    def result(self, sql, changed=frozenset()):
        """The column names and rows that a query returns, or that a statement leaves in `o` or `o_view`."""
        for table, columns in TABLES.items():
            picked = ", ".join(f"{column}_{int((table, column) in changed)} as {column}" for column in columns)
            if self._changed.get(table) != picked:
                self.execute(f"create or replace view {table} as select {picked} from {table}_both")
                self._changed[table] = picked
        sql = sql.replace("SCHEMA.", f"{self.schema}.").replace("CATALOG.", f"{self.catalog}.")
        if not (writes := re.search(r"\b(create|insert) ", sql)):
            return self.execute(sql)
        kind, name = ("view", "o_view") if "o_view" in sql else ("table", "o")
        self.execute(f"drop {kind} if exists {name}")
        if writes[1] == "insert":
            self.execute(self.new_table)
        self.execute(sql)
        return self.execute(f"select * from {name}")

    def execute(self, sql):
        try:
            cursor = self.db.execute(sql)
            return ([column[0] for column in cursor.description], cursor.fetchall()) if cursor.description else None
        except (duckdb.Error, psycopg.Error) as error:
            raise Refused(error) from None

    def close(self):
        self.db.close()


class DuckDB(Engine):
    dialect, catalog, schema = "duckdb", "memory", "main"

    def __init__(self):
        # One thread, so that ties fall the same way each time.
        self.db = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
        super().__init__()


class PostgreSQL(Engine):
    dialect, schema = "postgres", "public"

    def __init__(self, url):
        self.db = psycopg.connect(url, autocommit=True, prepare_threshold=None, options="-c jit=off")
        self.catalog = self.db.info.dbname
        super().__init__()


class Spark(Engine):
    dialect = "spark"
    new_table = "create table o (x int, y int) using parquet partitioned by (y)"

    def __init__(self, folder):
        root = Path(__file__).parents[3]
        command = [root / ".venv-spark/bin/python", root / "tests/integration/spark_sql.py"]
        self._process = subprocess.Popen(command, cwd=folder, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        super().__init__()

    def store(self, name, query):
        self.execute(f"create view {name} as {query}")

    def execute(self, sql):
        if not sql.startswith(("create or replace view o_view", "create view o_view")):
            sql = re.sub(r"^(create (or replace )?)view", r"\1temporary view", sql)  # much faster
        print(json.dumps(sql), file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline())
        if isinstance(answer, str):
            raise Refused(answer)
        return answer

    def close(self):
        self._process.communicate()


class Trino(Engine):
    """A running server that has an empty catalog `memory`."""

    dialect, catalog, schema = "trino", "memory", "default"

    def __init__(self, url):
        self._url, self.db = url, requests.Session()
        self.db.headers.update({"X-Trino-User": "qss", "X-Trino-Catalog": "memory", "X-Trino-Schema": "default"})
        super().__init__()

    def store(self, name, query):
        self.execute(f"create or replace view {name} as {query}")

    def execute(self, sql):
        pages = [self.db.post(f"{self._url}/v1/statement", data=sql).json()]
        while "nextUri" in pages[-1]:
            pages.append(self.db.get(pages[-1]["nextUri"]).json())
        if "error" in pages[-1]:
            raise Refused(pages[-1]["error"]["message"])
        names = [column["name"] for column in pages[-1].get("columns", ())]
        return names, [row for page in pages for row in page.get("data", ())]
