import math
from itertools import groupby

import duckdb
import pandas as pd
import pytest
import sqlalchemy

from ge_actions import CannotProfile
from ge_actions.profiling.sources import servers
from ge_actions.profiling.sources.portable import PortableDatabase
from tests.ge_actions.profiling import engines
from tests.ge_actions.profiling.engines import TYPES, batches, columns_of, expected, found, orders


def test_every_engine_gives_the_numbers_that_python_does(engine):
    rows = orders()
    source = engine.create(TYPES, rows)
    assert [found(batch) for batch in batches(source)] == [expected(rows)]

    days = groupby(sorted(rows, key=lambda row: row[1]), key=lambda row: row[1])
    wanted = {f"{day}T00:00:00+00:00": expected(list(of_day)) for day, of_day in days}
    assert {batch["time"]: found(batch) for batch in batches(source, by="at")} == wanted


def test_a_parquet_file_and_a_dataframe_give_them_too(tmp_path):
    file = engines.Parquet(tmp_path).create(TYPES, orders())
    assert [found(batch) for batch in batches(file)] == [expected(orders())]

    frame = pd.DataFrame(orders(), columns=list(TYPES))
    assert [found(batch) for batch in batches(frame)] == [expected(orders())]
    assert len(batches(frame.set_index("at"), by="at")) == 5


def test_nan_is_null_and_the_two_zeros_are_one(engine):
    source = engine.create({"x": "double precision"}, [(math.nan,), (0.0,), (-0.0,), (-math.inf,)])
    shares = {"null_share": 1 / 4, "distinct_share": 2 / 3, "zero_share": 2 / 3, "negative_share": 1 / 3}
    assert found(batches(source)[0]) == (4, 1 / 4, {"x": ("number", shares)})


def test_an_empty_table_has_columns_and_no_metrics(engine):
    assert batches(engine.create({"a": "integer", "b": "varchar"}, [])) == [
        {"rows": 0, "columns": [{"name": name, "type": "", "metrics": {}} for name in "ab"]}
    ]


def test_a_mean_of_four_values_is_left_out_and_one_of_five_is_rounded():
    frame = pd.DataFrame({"x": [123_456] * 5, "word": ["abc"] * 5})
    assert not any({"level", "spread", "length"} & metrics.keys() for _, metrics in columns_of(frame[:4]).values())
    assert columns_of(frame)["x"][1]["level"] == 123_000


def test_the_smallest_integer_has_a_size(database):
    assert columns_of(database.create({"x": "bigint"}, [(-(2**63),)] * 5))["x"][1]["level"] == 9.22e18


def test_duckdb_tells_values_of_any_type_apart():
    kinds = {
        "hugeint": [2**126, 2**126 + 1],
        "bignum": [10**40, 10**41],
        "integer[]": ["[1]", "[1, 2]"],
        "struct(a integer)": ["{a: 1}", "{a: 2}"],
        "map(text, integer)": ["{a=1}", "{a=2}"],
        "enum('A', 'b')": ["A", "b"],
        "varchar collate nocase": ["A", "a"],
        "json": ["[1]", "{}"],
        "interval": ["1 day", "2 days"],
        "timestamp_ns": ["2026-01-01", "2026-01-02"],
    }
    with duckdb.connect() as db:
        for kind, (first, second) in kinds.items():
            db.execute(f"CREATE OR REPLACE TABLE orders (x {kind})")
            db.execute("INSERT INTO orders VALUES ($1), ($1), ($2), (NULL)", [str(first), str(second)])
            rows, duplicates, columns = found(batches(db)[0])
            assert (rows, duplicates, columns["x"][1]["distinct_share"]) == (4, 1 / 4, 2 / 3), kind


@pytest.mark.services
def test_postgres_tells_values_of_any_type_apart(pg):
    pg.run("CREATE TYPE mood AS ENUM ('A', 'b'); CREATE DOMAIN size AS integer; CREATE DOMAIN small AS size")
    pg.run("CREATE TYPE pair AS (a integer, b json)")
    kinds = {
        "json": ("other", "[1]", "{}"),
        "point": ("other", "(1,2)", "(2,1)"),
        "json[]": ("other", "{1}", "{2}"),
        "pair": ("other", "(1,1)", "(,)"),
        "bytea": ("other", "a", "b"),
        "mood": ("text", "A", "b"),
        "char(5)": ("text", "a", "b"),
        "small": ("number", 1, 2),
        "money": ("number", 1, 2),
        "numeric": ("number", "1e400", "-Infinity"),
        "real": ("number", 1, 2),
    }
    rows = [[kind[at] for kind in kinds.values()] for at in (1, 1, 2)]
    count, duplicates, columns = found(batches(pg.create({kind: kind for kind in kinds}, rows))[0])
    assert (count, duplicates) == (3, 1 / 3)
    assert {name: (family, metrics["distinct_share"]) for name, (family, metrics) in columns.items()} == {
        name: (family, 2 / 3) for name, (family, *_) in kinds.items()
    }


@pytest.mark.services
def test_postgres_in_the_c_locale_knows_the_case_of_all_letters(postgres):
    postgres.execute("CREATE DATABASE plain_c TEMPLATE template0 LOCALE 'C' ENCODING 'UTF8'")
    source = engines.Postgres(postgres.url("plain_c")).create({"city": "text"}, [("ÅÄÖ",), ("ωμέγα",)])
    metrics = columns_of(source)["city"][1]
    assert (metrics["upper_share"], metrics["lower_share"]) == (0.5, 0.5)


def test_sqlite_shows_text_among_numbers_on_the_day_that_has_it(tmp_path):
    rows = [("2026-03-09", 1), ("2026-03-09", "n/a"), ("2026-03-10", 2), ("2026-03-10", "12 EUR"), ("2026-03-10", 2.0)]
    first, second = batches(engines.Sqlite(tmp_path).create({"day": "", "x": ""}, rows), by="day")
    assert (first["columns"][1]["type"], first["columns"][1]["metrics"]["null_share"]) == ("number", 0.5)
    assert second["columns"][1]["type"] == "number and text"


@pytest.mark.parametrize(
    ("kind", "width"), [("DuckDb", 60), ("Sqlite", 520), pytest.param("Postgres", 1_600, marks=pytest.mark.services)]
)
def test_a_wide_table_is_measured_whole(request, tmp_path, kind, width):
    engine = request.getfixturevalue("pg") if kind == "Postgres" else getattr(engines, kind)(tmp_path)
    types = {"day": "date"} | {f"c{at}": "smallint" for at in range(1, width)}
    rows = [("2026-03-09", *[1] * (width - 2), last) for last in (0, 0, 1, 2)]
    count, duplicates, columns = found(batches(engine.create(types, rows), by="day")[0])
    assert (count, duplicates, len(columns), columns[f"c{width - 1}"][1]["zero_share"]) == (4, 0.25, width, 0.5)


def test_a_table_wider_than_a_profile_is_refused(tmp_path):
    source = engines.Csv(tmp_path).create({f"c{at}": "" for at in range(2_001)}, [[1] * 2_001])
    with pytest.raises(CannotProfile, match="has 2,001 columns"):
        batches(source)


@pytest.mark.services
def test_postgres_reads_the_table_in_one_query_that_cannot_write(pg):
    pg.create(TYPES, orders())
    engine, queries = sqlalchemy.create_engine(pg.source.replace(":", "+psycopg:", 1)), []
    sqlalchemy.event.listen(engine, "before_cursor_execute", lambda *event: queries.append(event[2]))
    batches(engine, by="at")
    assert sum('FROM "public"."orders"' in query for query in queries) == 1

    pg.run("CREATE SEQUENCE counter; CREATE VIEW counting AS SELECT nextval('counter')")
    with pytest.raises(CannotProfile, match="ReadOnlySqlTransaction"):
        batches(engine, table="counting")
    engine.dispose()


@pytest.mark.services
def test_the_query_for_other_databases_gives_the_same_numbers_on_postgres(pg, monkeypatch):
    pg.create(TYPES | {"key": "varchar"}, orders())
    wanted = [{**batch, "duplicate_share": None} for batch in batches(pg.source, by="at")]
    monkeypatch.setattr(servers, "PostgresDatabase", lambda fetch, name: PortableDatabase(fetch.args[0], fetch, name))
    assert [{"duplicate_share": None, **batch} for batch in batches(pg.source, by="at")] == wanted
