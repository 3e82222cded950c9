"""Column maps from SQL. Each is also held against DuckDB: a change to a column must show nowhere but where it feeds."""

import duckdb
import pytest

from qss.formats.sql import read_sql

MAPS = {
    "select a, b + c as s, 1 as one from t": "t: a>a b>s c>s",
    'SELECT "A" AS X FROM main.T WHERE b > 1': "main.t: a>x b>*",
    "select count(*) as n from t": "t:",
    "select a, sum(b) as s from t group by 1 having max(c) > 1": "t: a>* b>s c>*",
    "select a + 1 as k, sum(b) as s from t group by all": "t: a>* b>s",
    "select a + 1 as k, sum(b) as s from t group by k": "t: a>* b>s k>*",
    "select t.a, u.d from t join u on t.b = u.b": "t: a>a b>*; u: b>* d>d",
    "select a, d from t left join u using (b)": "t: a>a b>* d>d; u: a>a b>* d>d",
    "with s as (select * from t), r as (select a as x from s where c > 1) select * from r": "t: a>x c>*",
    "select x from (select a, b from t) as s(x, y)": "t: a>x",
    "select a from t where exists (select * from u where u.b = t.b)": "t: a>a b>*; u: b>*",
    "select t.a, (select max(d) from u where u.b = t.b) as m from t": "t: a>a b>m d>m; u: b>m d>m",
    "select t.a from t where t.b in (select u.d from u)": "t: a>a b>*; u: d>*",
    "select a, b from t union all select d, 0 from u": "t: a>a b>b; u: d>a",
    "select x from (select a as x, b from t union select d, b from u) s": "t: a>* b>*; u: b>* d>*",
    "select a from (select distinct a, b from t) s": "t: a>* b>*",
    "select a, rank() over (order by b) as r from t": "t: a>a b>r",
    "select a from t qualify rank() over (partition by b order by c) = 1": "t: a>a b>* c>*",
    "select a from t order by b, c limit 2": "t: a>a b>* c>*",
    "select a + 1 as x, x * 2 as y from t": "t: a>x,y x>y",
    "select t.a, x.y from t, unnest([t.b, 1]) as x(y)": "t: a>a b>*",
    "select t.a, r.i from range(3) as r(i) join t on t.b = r.i": "t: a>a b>*",
    "select a from t window w as (partition by b order by c) qualify rank() over w = 1": "t: a>a b>* c>*",
    "select a, unnest(range(b)) as e from t": "t: a>a b>*",
    "select a + b from t": "t: a>* b>*",
    "create table o as select a from t": "t: a>a",
    "insert into o select a from t": "t: a>*",
    "insert into o (x) select a from t": "t: a>x",
}


def text(reading):
    tables = sorted(reading.maps.items())
    return "; ".join(
        " ".join([f"{name}:", *(f"{c}>{','.join(to)}" for c, to in one.feeds.items())]) for name, one in tables
    )


@pytest.mark.parametrize(("sql", "expected"), MAPS.items())
def test_maps(sql, expected):
    assert text(read_sql(sql, "duckdb")) == expected


@pytest.mark.parametrize("sql", [sql for sql in MAPS if not sql.startswith(("create", "insert"))])
def test_no_change_shows_where_the_map_says_that_it_cannot(sql):
    def result(change=None):
        with duckdb.connect() as db:
            db.execute("create table t as select i % 3 as a, i % 4 as b, i as c from range(12) r(i)")
            db.execute("create table u as select i % 3 as b, i as d from range(5) r(i)")
            db.execute(change or "select 1")
            frame = db.execute(sql).df()
        return {name.lower(): sorted(map(str, frame[name])) for name in frame}

    before, maps = result(), {name.removeprefix("main."): one for name, one in read_sql(sql, "duckdb").maps.items()}
    for table, column in ["ta", "tb", "tc", "ub", "ud"]:
        after = result(f"update {table} set {column} = 1 - {column} * 2")
        fed = maps[table].feeds.get(column, []) if table in maps else []
        assert fed == ["*"] or {name for name in before if before[name] != after[name]} <= set(fed), (table, column)


@pytest.mark.parametrize(
    "sql",
    [
        "select * from t",
        "select t.* from t join u on t.b = u.b",
        "select * exclude (a) from (select a, b from t) s",
        "select my_udf(a) as x from t",
        "select lib.upper(a) as x from t",
        "select to_json(t) as j from t",
        "select hash(*) as h from t",
        "select columns('a.*') from t",
        "select #1 as x from t",
        "select a from t natural join u",
        "select a from (select distinct * from t) s",
        "select a from t, unnest(b)",
        "select a from t pivot (sum(b) for c in (1, 2))",
        "with recursive r as (select a from t union all select a from r) select a from r",
        "select a from t union all by name select a from u",
        "select a from read_csv('x')",
        "select a from t; delete from t",
        "merge into o using t on o.a = t.a when matched then delete",
        "select a, from from",
        "",
        "select " + "(" * 5000 + "a" + ")" * 5000 + " from t",
    ],
    ids=lambda sql: sql[:50],
)
def test_in_any_doubt_there_is_no_map(sql):
    assert read_sql(sql, "duckdb") is None


def test_a_schema_says_what_a_star_is():
    assert text(read_sql("select * from t where b > 0", "", {"t": ["a", "b"]}.get)) == "t: a>a b>*"
    assert read_sql("select c from t", "", {"t": ["a", "b"]}.get) is None


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", "select a, coalesce(payload -> 'a' ->> 'b', '') as v from t"),
        ("duckdb", "select a, b from t order by all limit 3"),
        ("clickhouse", "select a, b from t limit 1 by 2"),
        ("snowflake", "select $2 as a from t"),
        ("snowflake", "select a from t where identifier('b') > 0"),
        ("tsql", "with r as (select a, p from t union all select r.p, t.q from r join t on r.p = t.k) select a from r"),
        ("bigquery", "select a, (select max(v) from t.items) as m from d.t as t"),
        ("postgres", "select date_trunc(grain, d) as z from t"),
    ],
)
def test_a_column_that_the_parser_hides_is_a_doubt(dialect, sql):
    assert read_sql(sql, dialect) is None


@pytest.mark.parametrize(
    ("dialect", "call"),
    [("spark", "explode"), ("spark", "inline"), ("postgres", "unnest"), ("clickhouse", "arrayJoin")],
)
def test_what_is_unnested_decides_the_rows(dialect, call):
    assert text(read_sql(f"select a, {call}(b) as e from t", dialect)) == "t: a>a b>*"
