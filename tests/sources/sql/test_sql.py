"""Column maps from SQL, case by case. test_proof.py holds them against an engine."""

import re
from unittest.mock import patch

import pytest

from qss.sources.dbt import columns
from qss.sources.dbt.nodes import Node
from qss.sources.reserve import Reserve
from qss.sources.sql import read_sql
from qss.sources.sql.budget import Unproven
from qss.sources.sql.reading import prove
from tests.artifacts import node

KNOWN = {"t": ["a", "b", "c", "day"], "u": ["a", "b", "d"]}.get
MAPS = {
    "select a, b + c as s, 1 as one from t": "t: a>a b>s c>s",
    'SELECT "A" AS X FROM main.T WHERE b > 1': "main.t: a>x b>*",
    "select count(*) as n from t": "t:",
    "select a, sum(b) as s from t group by 1 having max(c) > 1": "t: a>* b>s c>*",
    "select a + 1 as k, sum(b) as s from t group by all": "t: a>* b>s",
    "select a + 1 as k, sum(b) filter (where c > 1) as s from t group by k": "t: a>* b>s c>s",
    "select t.a, u.d from t join u on t.b = u.b": "t: a>a b>*; u: b>* d>d",
    "select c, d from t left join u using (b)": "t: b>* c>c; u: b>* d>d",
    "with s as (select * from t), r as (select a as x from s where c > 1) select * from r": "t: a>x c>*",
    "select x from (select a, b from t) as s(x, y)": "t: a>x",
    "select * exclude (a, day) from t": "t: b>b c>c",
    "select a from t where exists (select * from u where u.b = t.b)": "t: a>a b>*; u: b>*",
    "select t.a, (select max(d) from u where u.b = t.b) as m from t": "t: a>a b>m; u: b>m d>m",
    "select t.a from t where t.b in (select u.d from u)": "t: a>a b>*; u: d>*",
    "select a, b from t union all select d, 0 from u": "t: a>a b>b; u: d>a",
    "select x from (select a as x, b from t union select d, b from u) s": "t: a>* b>*; u: b>* d>*",
    "select a from (select distinct a, b from t) s": "t: a>* b>*",
    "select distinct on (a) b from t order by a, c": "t: a>* b>b c>*",
    "select a, rank() over (order by b) as r from t": "t: a>a b>r",
    "select a from t qualify rank() over (partition by b order by c) = 1": "t: a>a b>* c>*",
    "select a from t order by b, c limit 2": "t: a>a b>* c>*",
    "select a + 1 as x, x * 2 as y from t": "t: a>x,y",
    "select t.a, x.y from t, unnest([t.b, 1]) as x(y)": "t: a>a b>*",
    "select t.a, r.i from range(3) as r(i) join t on t.b = r.i": "t: a>a b>*",
    "select a from t window w as (partition by b order by c) qualify rank() over w = 1": "t: a>a b>* c>*",
    "select a + b from t": "t: a>* b>*",
    "create table o as select a from t": "t: a>a",
    "insert into o select a, b from t": "t: a>* b>*",
    "insert into o (x, y) select a, b from t": "t: a>x b>y",
    # A window or a subquery moves rows about, and what follows it may keep their order.
    "select a, rank() over (order by b) as r from t limit 3": "t: a>a b>*",
    "select list(a) as l, max(r) as m from (select a, rank() over (order by b) as r from t)": "t: a>l b>l,m",
    "select a, row_number() over () as n, rank() over (order by b) as r from t": "t: a>a b>n,r",
    "select c, (select max(x) from (select d as x, t.b from u)) as m from t limit 3": "t: b>* c>c; u: d>*",
    # Names that only the engine gives, or finds.
    "select a_1 from (select a, b as a from t)": "t: a>a_1 b>a_1",
    "select a + 1 as k, alias.k as z from t": "t: a>k,z",
    "select x from t, (select c as x from u)": "t: c>x; u:",
    "select hash(s) as h from (select a, b from t) as s": "t: a>h b>h",
    "select current_date as x from (select a as current_date from t)": "t: a>x",
}


def text(reading):
    tables = sorted(reading.maps.items())
    return "; ".join(
        " ".join([f"{name}:", *(f"{c}>{','.join(to)}" for c, to in one.feeds.items())]) for name, one in tables
    )


@pytest.mark.parametrize(("sql", "expected"), MAPS.items())
def test_maps(sql, expected):
    assert text(read_sql(sql, "duckdb", KNOWN)) == expected


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("postgres", "select a, d from t join u on t.b = u.b", "t: a>a b>* d>d; u: a>a b>* d>d"),
        ("postgres", "with s as (select b::int from t) select b from s, u", "t: b>b; u: b>b"),
        ("spark", "with s as (select b::int from t) select a from s, u where b > 0", "t: b>*; u: a>a b>*"),
        ("postgres", "select date_trunc(day, d) as z from t", "t: d>z day>z"),
        ("duckdb", "select date_trunc(day, d) as z from t", "t: d>z day>z"),
        ("snowflake", "select y from (select x + 1 as y, b as x from t)", "t: b>y x>y"),
        ("duckdb", "select r from (select b as k, rank() over w r from t window w as (order by k))", "t: b>r k>r"),
        ("duckdb", "select list(a) l from (select a, b from t union all select 1, 2 order by b)", "t: a>* b>*"),
        ("postgres", "select a, coalesce(payload -> 'a' ->> 'b', '') as v from t", "t: a>a payload>v"),
        ("duckdb", "select event.kind from events as event", "events: event>kind kind>kind"),
        ("duckdb", "select a_1 as x from (select *, b + 1 as a from t)", "t: a>x a_1>x b>x"),
        ("spark", "select a, explode(b) as e from t", "t: a>a b>*"),
        ("postgres", "select a, unnest(b) as e from t", "t: a>a b>*"),
        ("duckdb", "select a from t, unnest(b)", "t: a>a b>*"),
        ("bigquery", "select * except (a) from (select a, b from `p-1.d.t`)", "p-1.d.t: b>b"),
    ],
)
def test_with_no_schema_a_name_reads_all_that_it_could_mean(dialect, sql, expected):
    assert text(read_sql(sql, dialect)) == expected


@pytest.mark.parametrize(
    ("dialect", "sql", "reason"),
    [
        ("clickhouse", "select y from (select x + 1 as y, b as x from t) s", "nothing is proven"),
        ("a-new-adapter", "select a from t", "nothing is proven"),
        ("trino", "select n from (select a, count(*) as n from t group by auto) s", "not proven"),
        ("snowflake", "select count(* exclude a) as n from t", "star in a call"),
        ("hive", "select a from t tablesample (bucket 1 out of 2 on b)", "Table.sample"),
        ("postgres", "(select a from t) order by b limit 1", "Subquery.order"),
        ("duckdb", "select * from t", "columns of t are not known"),
        ("duckdb", "select a from (select distinct * from t) s", "columns of t are not known"),
        ("duckdb", "select a from (select *, 1 from t order by 2 limit 1) s", "columns of t are not known"),
        ("duckdb", "select hash(t) as j from t", "columns of t are not known"),
        ("duckdb", "select hash(main.t) as j from main.t", "columns of main.t are not known"),
        ("duckdb", "select hash(unnamed_subquery) as h from (select a from t), u", "whole row"),
        ("postgres", "select t.to_json as j from t", "whole row"),
        ("snowflake", "select count(t.*) as n from t", "whole row"),
        ("duckdb", "select hash(*) as h from t", "star in a call"),
        ("duckdb", "select my_udf(a) as x from t", "my_udf"),
        ("duckdb", "select lib.upper(a) as x from t", "Dot"),
        ("duckdb", "select a from t where random() < 0.5", "random"),
        ("spark", "select string(a, date) as x from t", "date, string"),
        ("duckdb", "select columns('a.*') from t", "Columns"),
        ("hive", "select `(a)?+.+` from t", "pattern"),
        ("duckdb", "select #1 as x from t", "PositionalColumn"),
        ("snowflake", "select $2 as a from t", "Parameter"),
        ("snowflake", "select a from t where identifier('b') > 0", "identifier"),
        ("duckdb", "select interval - 1 as x from t", "interval may be a column"),
        ("duckdb", "select a, b from t order by all limit 3", "Ordered.this=Var"),
        ("spark", "select a, b from t order by all limit 3", "whole row|Ordered.this=Var"),
        ("duckdb", "select a, b from t order by (2) limit 3", "positions"),
        ("duckdb", "select a from t order by 2", "no column 2"),
        ("duckdb", "select unnest(s), a, b from t order by 3 limit 1", "number of columns"),
        ("duckdb", "select a, b as a from t", "share a name"),
        ("duckdb", "select * from (select a from t) join (select a from u) using (a)", "USING"),
        ("spark", "select s.* from (select a, b from t) s join u using (b)", "USING"),
        ("trino", "select d, day from t full join u using (a) limit 5", "no ORDER BY"),
        ("trino", "select a from t union select a from u limit 5", "no ORDER BY"),
        ("duckdb", "select a from t natural join u", "Join.method"),
        ("duckdb", "select a from t semi join u on a = b", "SEMI"),
        ("duckdb", "select a from t pivot (sum(b) for c in (1, 2))", "Pivot"),
        ("duckdb", "select a from t union all by name select a from u", "by_name"),
        ("duckdb", "select a from t union all select a, b from u", "width"),
        ("duckdb", "select a from t union all select a from u order by b limit 1", "does not return"),
        ("duckdb", "with recursive r as (select a from t union all select a from r) select a from r", "recursive"),
        ("snowflake", "with r as (select a from t union all select p from r) select a from r", "recursive"),
        ("duckdb", "with r as (select a from s), s as (select b as a from t) select a from r", "later CTE"),
        ("postgres", 'with "T" as (select a from t0) select a from t', "only in case"),
        ("bigquery", "select a, (select max(v) from t.items) as m from d.t as t", "array|Unnest"),
        ("bigquery", "select a from d.t, nested.items", "array"),
        ("duckdb", "select a from read_csv('x')", "read_csv"),
        ("duckdb", "select a from 'x.csv'", "file"),
        ("duckdb", "select a from t /* /* */ where b > 0 -- */", "nested comment|not parsed"),
        ("hive", "select a /* /* */, b /* */ */ from t", "nested comment|not parsed"),
        ("redshift", r"select a, 'x\', b, ' as y from t", "backslash|not parsed"),
        ("duckdb", "select a from t; delete from t", "not parsed"),
        ("duckdb", "merge into o using t on o.a = t.a when matched then delete", "Merge"),
        ("duckdb", "select a, from from", "not parsed"),
        ("duckdb", "", "not parsed"),
    ],
)
def test_what_is_not_proven_has_no_map(dialect, sql, reason):
    assert read_sql(sql, dialect) is None
    with pytest.raises(Unproven, match=reason):
        prove(sql, dialect)


def doubling(times):
    ctes = "".join(f", c{at + 1} as (select *, * from c{at})" for at in range(times))
    return f"with c0 as (select a from t){ctes} select a from c{times}"


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        (doubling(24), "too many columns"),
        (f"select {'date(' * 24}a{')' * 24} from t", "nested too deeply"),
        (f"select {'(' * 5000}a{')' * 5000} from t", "nested too deeply"),
        (f"select {'array[' * 19}a{']' * 19} from t", "too many steps"),
        (f"select a from t{' join u' * 40}", "Maximum number of AST nodes"),
        (f"select {'a,' * 25_000}a from t", "too many tokens"),
        (f"select a from t{' ' * 200_000}", "too long"),
    ],
    ids=lambda text: re.sub(r"\W+", " ", text[:30]),
)
def test_a_query_over_its_budget_has_no_map(sql, reason):
    with pytest.raises(Unproven, match=reason):
        prove(sql, "duckdb")


def test_long_queries_are_within_the_budget():
    wide = {"t": [f"c{at}" for at in range(500)]}.get
    ctes = "".join(f", s{at + 1} as (select * from s{at})" for at in range(100))
    assert len(read_sql(f"with s0 as (select * from t){ctes} select * from s100", "duckdb", wide).columns) == 500
    assert text(read_sql(" union all ".join(["select a from t"] * 1200), "duckdb")) == "t: a>a"
    assert text(read_sql(f"select {'date(' * 20}a{')' * 20} as x from t", "duckdb")) == "t: a>x"


def test_a_schema_says_what_a_star_is():
    assert text(read_sql("select * from t where b > 0", "postgres", {"t": ["a", "b"]}.get)) == "t: a>a b>*"


@pytest.mark.parametrize("sql", ["select z from t", "select cast(z as int) as z from t"])
def test_a_schema_that_lacks_a_column_is_not_trusted(sql):
    assert read_sql(sql, "postgres", KNOWN) is None


def test_a_bare_unit_need_not_be_a_column_where_the_engine_takes_one():
    sql = "select date_trunc(month, a) as m from t"
    assert text(read_sql(sql, "snowflake", KNOWN)) == "t: a>m"
    assert read_sql(sql, "postgres", KNOWN) is None


def test_a_column_that_chooses_the_partition_to_replace_bears_on_all_rows():
    reading = read_sql("insert overwrite table o partition (k = 1, y) select a, b from t", "hive")
    assert reading.fan_out == {("t", "a"): 1}


def model_maps(sql, stored):
    model = Node.model_validate(node("model.p.m", compiled_code=sql, config={"materialized": "incremental"}))
    models = columns.ModelMaps("postgres", stored, Reserve())
    models.read({"m": model}, {"m": "db.main.m"}, {"m": ["t"]})
    return models


def test_what_feeds_a_high_water_mark_bears_on_all_rows():
    sql = "select a, b as mark from t where c > (select max(m.mark) from db.main.m)"
    assert model_maps(sql, {}).maps["m"]["t"].feeds == {"a": ["a"], "b": ["*"], "c": ["*"]}


def test_a_stored_query_is_parsed_again_when_the_rules_change():
    first = model_maps("select a from t", {})
    assert model_maps("select a from t", first.queries).reused == {"m"}
    rules = columns._rules()
    assert "def prove(" in "".join(rules)
    with patch.object(columns, "_rules", lambda: [*rules, "one more"]):
        later = model_maps("select a from t", first.queries)
    assert (later.reused, list(later.maps)) == (set(), ["m"])
    assert later.parser != first.parser
