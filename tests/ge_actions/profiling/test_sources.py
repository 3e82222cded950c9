import sqlite3
import subprocess
import sys
from contextlib import closing

import duckdb
import pytest
import sqlalchemy

from ge_actions import CannotProfile
from ge_actions.profiling.measuring import measure
from tests.ge_actions.profiling import engines
from tests.ge_actions.profiling.engines import batches, columns_of, rows_by_day

NAMES = ['a "b"', "it's", "a.b", "100%", "%s", "%(x)s", ":x", "{x}", "$x", "?", "a\\", "東京", "select", "t", "x; --"]


def test_a_columns_name_stays_a_name(engine):
    source = engine.create({**dict.fromkeys(NAMES, "integer"), 'the "day" %': "date"}, [(*range(15), "2026-03-09")])
    columns = columns_of(source, by='the "day" %')
    assert [name for name in NAMES if columns[name][1]["zero_share"]] == NAMES[:1]


def test_a_tables_name_stays_a_name(database):
    name = "".join(NAMES[:-3])
    assert batches(database.create({"x": "integer"}, [(1,)], name), table=name)[0]["rows"] == 1


def test_an_unknown_table_or_column_is_named_with_what_there_is(database):
    source = database.create({"day": "date"}, [("2026-03-09",)])
    with pytest.raises(CannotProfile, match="has no table 'ordres'; the nearest: 'orders'"):
        batches(source, table="ordres")
    with pytest.raises(CannotProfile, match="table 'orders' has no column 'when'; it has 'day'"):
        batches(source, by="when")
    assert rows_by_day(source, "DAY", table='"Orders"') == {"2026-03-09": 1}


def test_a_datasets_id_finds_its_table_and_no_other_schemas():
    with duckdb.connect() as db:
        db.execute("CREATE SCHEMA a; CREATE SCHEMA b; CREATE TABLE a.x AS SELECT 1; CREATE TABLE b.x AS FROM range(2)")
        db.execute("CREATE TABLE y AS FROM range(3)")
        ids = ["a.x", "duckdb://host/shop.b.x", "sales.y@prod"]
        assert [measure(db, one).body["batches"][0]["rows"] for one in ids] == [1, 2, 3]
        with pytest.raises(CannotProfile, match=r"no table 'a\.y', so name one with --table"):
            measure(db, "a.y")
        with pytest.raises(CannotProfile, match="'x' fits several tables"):
            measure(db, "x")


@pytest.mark.parametrize("source", ["{}", "sqlite:///{}", "duckdb:///{}"])
def test_a_missing_file_is_named_and_not_made(tmp_path, source):
    with pytest.raises(CannotProfile, match=r"cannot read .*/shop\.db: "):
        batches(source.format(tmp_path / "shop.db"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.parquet", b"PAR1\x15" + bytes(40), "cut off"),
        ("a.parquet", b"a,b\n1,2\n", "not a Parquet file"),
        ("a.db", b"SQLite format 3\0" + b"x" * 200, "not a database"),
        ("a.xlsx", b"PK\x03\x04\x14\x00\x06\x00", "not a CSV or Parquet file"),
        ("a.json", b'{"name": "x", "age": 3}\n', "not a CSV or Parquet file"),
        ("a.csv.gz", b"\x1f\x8b\x08", "cut off"),
        ("a.csv", b"", "it is empty"),
    ],
)
def test_an_unreadable_file_is_named_with_the_cause(tmp_path, name, content, problem):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(CannotProfile, match=f"{name}: .*{problem}"):
        batches(tmp_path / name)


def test_a_folder_or_pattern_of_parquet_is_one_table_and_a_file_is_only_itself(tmp_path):
    folder = tmp_path / "it's [1]"
    with duckdb.connect() as db:
        rows = db.sql("SELECT DATE '2026-03-09' + (i % 2)::int AS day, i FROM range(5) t(i)")
        rows.write_parquet(str(folder), partition_by=["day"])
    (folder / "_SUCCESS").touch()
    assert rows_by_day(folder) == rows_by_day(f"{tmp_path}/*/*/*.parquet") == {"2026-03-09": 3, "2026-03-10": 2}
    assert list(columns_of(next(folder.glob("*/*.parquet")))) == ["i"]

    (folder / "_delta_log").mkdir()
    with pytest.raises(CannotProfile, match="Delta or Iceberg"):
        batches(folder)


def test_duckdb_downloads_no_extension():
    from ge_actions.profiling.sources.duck import connect

    with connect() as db:
        assert db.execute("SELECT current_setting('autoinstall_known_extensions')").fetchone() == (False,)


def test_sqlite_is_read_through_a_path_a_connection_or_an_engine(tmp_path):
    url = engines.Sqlite(tmp_path).create({"x": "integer"}, [(1,), (2,)])
    engine = sqlalchemy.create_engine(url)
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        assert batches(url) == batches(tmp_path / "shop.db") == batches(connection) == batches(engine)
    engine.dispose()


@pytest.mark.services
def test_a_callers_transaction_is_seen_and_goes_on(pg):
    engine = sqlalchemy.create_engine(pg.source.replace(":", "+psycopg:", 1))
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE orders AS SELECT 0 AS x; CREATE VIEW bad AS SELECT 1 / x FROM orders")
        assert batches(connection)[0]["rows"] == 1
        with pytest.raises(CannotProfile, match="table 'bad': the database raised DivisionByZero"):
            batches(connection, table="bad")
        connection.exec_driver_sql("INSERT INTO orders VALUES (1)")
    assert batches(engine)[0]["rows"] == 2
    engine.dispose()


def test_only_profiling_pays_for_its_libraries():
    code = "import sys, qss.cli.main; sys.exit(bool({'duckdb', 'sqlalchemy', 'jinja2'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
