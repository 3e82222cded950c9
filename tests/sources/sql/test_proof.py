"""Column maps, held against DuckDB: a change to a column must show nowhere but where the map says that it feeds."""

from contextlib import closing

import pytest

from qss.model.columns import ColumnMap
from qss.sources.sql import constructs, read_sql
from qss.sources.sql.dialects import DIALECTS
from qss.sources.sql.parsing import parse
from tests.sources.sql import examples as examples
from tests.sources.sql.engines import DuckDB
from tests.sources.sql.proof import faults, generated, proven_by, readings, schema, trial
from tests.sources.sql.test_sql import MAPS


@pytest.fixture(scope="module")
def duck():
    with closing(DuckDB()) as engine:
        yield engine


def test_duckdb_executes_all_that_is_listed_for_it(duck):
    assert constructs.CORE - proven_by(duck, examples.CORE) == set()
    assert constructs.DUCKDB - constructs.CORE - proven_by(duck, examples.DUCKDB) == set()


def test_no_dialect_allows_what_no_engine_executes():
    """The service tests execute the examples for PostgreSQL and Spark."""
    executed = {
        construct
        for dialect, own in examples.OWN.items()
        for sql in own + (examples.CORE if dialect in ("duckdb", "postgres") else [])
        for construct in parse(sql, DIALECTS[dialect]).constructs
    }
    assert {name: rules.constructs - executed for name, rules in DIALECTS.items()} == {name: set() for name in DIALECTS}


def test_generated_queries(duck):
    found = trial(duck, generated("duckdb", 250))
    assert {sql: some for sql, some in found.items() if some} == {}
    assert len(found) > 140


def test_the_maps_that_are_written_out(duck):
    assert trial(duck, MAPS) == {sql: [] for sql in MAPS}


@pytest.mark.parametrize("dialect", ["hive", "spark", "trino", "snowflake", "bigquery", "redshift"])
def test_another_grammar_finds_the_same_columns_in_the_core(dialect):
    compared = 0
    for sql in examples.CORE:
        sql = sql.replace('"', "").replace("CATALOG.", "").replace("SCHEMA.", "")
        if theirs := read_sql(sql, dialect, schema):
            compared += 1
            assert theirs.maps == read_sql(sql, "postgres", schema).maps, sql
    assert compared > 0.85 * len(examples.CORE)


@pytest.mark.parametrize(
    "feeds",
    [{"a": ["a"], "b": ["b"]}, {"a": ["a"], "b": ["b"], "c": ["b"]}, {"a": ["b"], "b": ["b"], "c": ["*"]}],
    ids=["an unread filter", "a filter that feeds one output", "the wrong output"],
)
def test_a_map_that_is_too_narrow_is_caught(duck, feeds):
    sql = "select a, b from t where c > 2"
    narrow = readings(sql, "duckdb")[0]._replace(maps={"t": ColumnMap(feeds, True)})
    assert faults(duck, sql, [narrow])
