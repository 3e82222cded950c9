"""Column maps, held against PostgreSQL and Spark."""

from contextlib import closing, suppress

import pytest

from qss.sources.sql import constructs
from tests.sources.sql import examples as examples
from tests.sources.sql.engines import PostgreSQL, Refused, Spark
from tests.sources.sql.proof import generated, proven_by, trial

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def engine(postgres):
    with closing(PostgreSQL(postgres.new_database())) as engine:
        yield engine


def test_postgresql_executes_all_that_is_listed_for_it(engine):
    assert constructs.POSTGRES - proven_by(engine, examples.CORE + examples.POSTGRES) == set()


def test_generated_queries(engine):
    found = trial(engine, generated("postgres", 250))
    assert {sql: some for sql, some in found.items() if some} == {}
    assert len(found) > 160


def test_every_function_that_reads_a_row_after_a_dot_is_refused(engine):
    candidates = """select distinct proname from pg_proc join pg_type on pg_type.oid = proargtypes[0]
                    where typtype = 'p' and pronargs - pronargdefaults = 1"""
    read_the_row = set()
    for (name,) in engine.execute(candidates)[1]:
        with suppress(Refused):
            sql = f'select t."{name}" from t'
            if engine.result(sql) != engine.result(sql, {("t", "a")}):
                read_the_row.add(name)
    assert "to_json" in read_the_row
    assert read_the_row - constructs.ROW_FUNCTIONS == set()


def test_spark_executes_what_hive_adds_to_the_core(tmp_path):
    with closing(Spark(tmp_path)) as spark:
        assert constructs.HIVE - constructs.CORE - proven_by(spark, examples.SPARK) == set()
