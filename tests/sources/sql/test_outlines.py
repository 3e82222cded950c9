"""Which columns an edit of a query affects, and which a query copies. DuckDB is the judge of both."""

import random
from collections import Counter
from itertools import combinations

import duckdb
import pytest

from qss.sources.sql.outlines import outline_sql
from qss.sources.sql_text import sql_definition
from tests.sources.sql.edits import trial

KNOWN = {"t": ["id", "a", "b"], "u": ["id", "c"]}


def outline(sql, known=KNOWN, dialect="duckdb", **options):
    return outline_sql(sql, dialect, lambda name: name, known, **options)


def affected(old, new, **options):
    before, after = outline(old, **options), outline(new, **options)
    assert None not in (before.rows, after.rows)
    columns = {name for name, _ in before.columns.items() ^ after.columns.items()}
    return " ".join(sorted(columns)) if before.rows == after.rows else "*"


@pytest.mark.parametrize(
    "query",
    [
        "select a from t where d = '{}'|2026-01-05|2026-02-06",
        "select timestamp '{}' as at from t|2026-01-05 02:00:00.123+00:00|2026-01-06T03:10:11Z",
        "select {} as at from t|1767578400000|1767664800000",
        "select a from t where ds = {}|20260105|20260106",
        "select '{}' as run from t|0b7f9a52-1c3e-4d55-9f10-aa11bb22cc33|ffffffff-2222-4d55-9f10-0123456789ab",
        "select '{}' as run from t|scheduled__2026-01-05T00:00:00+00:00|scheduled__2026-01-06T00:00:00+00:00",
        "select a from {}|orders__dbt_tmp020000123456|orders__dbt_tmp030101654321",
        "select a from {}|tmp_orders_48213|tmp_orders_9a3f1c",
        "select a from {}|events_20260105|events_20260106",
        "insert into t partition (year=2026, {}) select a from u|month=01, day=31|month=02, day=1",
        "{}|select a, b from t|SELECT a, -- it's the first\n\tb /* and; */ FROM t;",
    ],
)
def test_what_is_filled_in_for_each_run_is_no_change(query):
    template, one, other = query.split("|")
    assert sql_definition(template.format(one)) == sql_definition(template.format(other))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("a * 1.19", "a * 119"),
        ("a * 0.20260105", "a * 0.20260106"),
        ("'paid'", "'Paid'"),
        ("'a -- b'", "'a -- c'"),
        ("'it''s  so'", "'it''s so'"),
        ("'\\', 'A'", "'\\', 'a'"),
        ("a b", "ab"),
        ("a > 1000000000", "a > 2000000"),
        ("temp_1", "temp_2"),
        ("interval 3 day", "interval 30 day"),
    ],
)
def test_any_other_edit_is_one(one, other):
    assert sql_definition(f"select {one} from t").digest != sql_definition(f"select {other} from t").digest


@pytest.mark.parametrize("known", [KNOWN, {}])
@pytest.mark.parametrize(
    ("query", "columns"),
    [
        ("select id, a * {} as gross from t|1.19|119", "gross"),
        ("with x as (select id, a * {} as v from t) select id, v + 1 as w, v from x|1.19|119", "v w"),
        ("with x as (select id, a * {} as v from t) select * from x|1.19|119", "v"),
        ("with x as (select id, a * {} as v from t) select id from x|1.19|119", ""),
        ("with x as (select id, a * {} as v from t) select id from x where v > 1|1.19|119", "*"),
        ("select *, a * {} as v from t|1|2", "v"),
        ("select a * {} as v, v + 1 as w, b from t|1|2", "v w"),
        ("select id, {}a from t|b + 1 as new, |", "new"),
        ("select id, sum(a) as s{} from t group by id|, max(b) as new|", "new"),
        ("select id, {} as n, 1 as k from t union all select id, c, 2 from u|a|b", "n"),
        ("select id, (select max(c) + {} from u) as m from t|1|2", "m"),
        ("select id, a {} 'k' as v from t|->|->>", "v"),
        ("select a from t {}|where b > 0|", "*"),
        ("select t.a from t {} join u on t.id = u.id|left|inner", "*"),
        ("select t.a from t join u on t.id = u.{}|id|c", "*"),
        ("select a + {} as k, count(*) as n from t group by 1|1|2", "*"),
        ("select distinct a, b + {} as k from t|1|2", "*"),
        ("select {} as v from t|a|sum(a)", "*"),
        ("select id, {} as v from t|a|unnest(a)", "*"),
        ("select id, my_function(a, {}) as v from t|1|2", "*"),
        ("select my_function(b) as u, a * {} as v from t|1|2", "v"),
        ("select {0}.a from t as {0} join u on ({0}.id = u.id)|x|y", ""),
    ],
)
def test_an_edit_affects_the_columns_that_read_it_or_else_all(query, columns, known):
    template, one, other = query.split("|")
    assert affected(template.format(one), template.format(other), known=known) == columns


def test_an_insert_fills_the_columns_of_its_table_by_position():
    old, new = (f"insert overwrite net select id, a * {rate} from t" for rate in (1.19, 119))
    assert affected(old, new, dialect="spark", output_columns=["key", "gross"]) == "gross"
    assert outline(old, dialect="spark").rows is None


@pytest.mark.parametrize(
    "sql",
    [
        "select columns('a.*') from t",
        "select * replace (a * 2 as a) from t",
        "select a from t using sample 10",
        "with recursive x as (select a from x) select a from x",
        "select hash(t.*) as h from t",
        "select from t except select a from t",
        "delete from t; select a from t",
        "select " + "(" * 500,
    ],
)
def test_a_query_that_cannot_be_followed_has_no_outline(sql):
    assert outline(sql).rows is None


@pytest.mark.parametrize(
    ("sql", "copies"),
    [
        ("select id as key, a + 0 as a, cast(b as int) as b from t", "key=t.id!"),
        ("with x as (select * from t), y as (select a as v from x) select * from y", "v=t.a!"),
        ("select a from t where b > 0", "a=t.a"),
        ("select a from t limit 1", "a=t.a"),
        ("select distinct a from t", "a=t.a"),
        ("select a, count(*) as n from t group by a", "a=t.a"),
        ("select a, count(*) as n from t group by rollup (a)", ""),
        ("select a, unnest([1, 2]) as n from t", "a=t.a"),
        ("select a, c from t join u on t.id = u.id", "a=t.a c=u.c"),
        ("select a, c from t left join u on t.id = u.id", "a=t.a"),
        ("select a, c from t right join u on t.id = u.id", "c=u.c"),
        ("select id, a from t full join u using (id)", ""),
        ("select id from t union all select id from u", ""),
        ("select b + 1 as a, a as v from t", ""),
        ("select a.field from t", ""),
        ("select x, y from unknown_1, unknown_2", ""),
        ("select x, sysdate as at from unknown", "x=unknown.x!"),
    ],
)
def test_a_column_is_a_copy_only_on_proof(sql, copies):
    """`!` is for one that keeps the rows."""
    found = outline(sql).copies.items()
    assert " ".join(f"{name}={one.dataset}.{one.column}{'!' * one.keeps_rows}" for name, one in found) == copies


_SLOTS = {
    "p": ["a", "b", "a + b", "a - b", "b - a", "sum(a) over (partition by b)"],
    "q": ["b", "a", "b * 2", "coalesce(b, 0)"],
    "from": ["t", "t where a > 1", "t left join u on t.id = u.id", "u left join t on t.id = u.id"],
    "more": ["", "union all select id, c, id from u", "union all select id, id, c from u", "union select 1, 2, 3"],
    "x": ["p", "q", "p - q", "(select max(c) from u where u.id = s.k)"],
    "y": ["q", "k", "x + 1", "p"],
    "distinct": ["", "", "distinct"],
    "end": ["", "", "where p > 1", "group by all", "order by 1, 2 limit 3", "order by 2, 1 limit 3"],
}
_TEMPLATE = """with s as (select t.id as k, {p} as p, {q} as q from {from} {more})
    select {distinct} {x} as x, {y} as y from s {end}"""


def test_what_an_outline_calls_unchanged_or_copied_is_so_in_duckdb():
    db, chance, claims = duckdb.connect(), random.Random(1), Counter()
    db.execute("create table t as from (values (1, 5, 7), (2, 1, 7), (3, 9, null), (4, 5, 7), (6, 2, 8)) v(id, a, b)")
    db.execute("create table u as from (values (1, 30), (2, 40), (5, 50)) v(id, c)")

    def values(sql, column):
        return Counter(db.execute(f"select {column} from ({sql})").fetchall())

    for _ in range(25):
        base = {slot: chance.choice(choices) for slot, choices in _SLOTS.items()}
        edits = ({slot: chance.choice(_SLOTS[slot])} for slot in chance.sample(sorted(_SLOTS), 4))
        outlines = {sql: outline(sql) for sql in sorted({_TEMPLATE.format_map(base | edit) for edit in edits})}
        for (one, before), (other, after) in combinations(outlines.items(), 2):
            for column, _ in before.columns.items() & after.columns.items() if before.rows == after.rows else ():
                claims["unchanged"] += 1
                assert values(one, column) == values(other, column), (one, other)
        for sql, found in outlines.items():
            for column, copied in found.copies.items():
                claims["copied"] += 1
                own, source = values(sql, column), values(f"from {copied.dataset}", copied.column)
                assert own == source if copied.keeps_rows else own.keys() <= source.keys(), sql
    assert min(claims["unchanged"], claims["copied"]) > 5


def test_so_it_is_for_generated_queries_and_their_edits():
    made, false = trial(30)
    assert false == []
    assert min(made["unchanged"], made["copied"]) > 5
