"""Statements that between them use every construct on the allow-list. Each is executed on the engines of its group."""

from qss.sources.sql.constructs import TIME_UNITS


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def selecting(text, rest=""):
    """A query for each line, with a column for each of the expressions that `;` separates."""
    columns = (", ".join(f"{one} as o{at}" for at, one in enumerate(line.split("; "))) for line in lines(text))
    return [f"select {some} from v{rest}" for some in columns]


CORE = [
    *lines("""
    select all a, b as x from t where c > 1 and not day is null or a < 2
    select SCHEMA.t.a, t.b from SCHEMA.t
    select s."a" from CATALOG.SCHEMA.t as s
    select distinct a from t order by a asc nulls last limit 2 offset 1
    select a, b from t order by 2 desc nulls first, c limit 3
    with s as (select * from t), r(x, y) as (select a, b from s where c > 1) select r.* from r
    select x from (select a, b from t) as s(x, y)
    select t.a, d from t inner join u on t.b = u.b
    select t.a, d from t left outer join u using (b)
    select t.a, d from t right join u on t.c = u.b full join v on u.a = v.i
    select c, d from t cross join u, v
    select a, w from t join (values (1, 5), (2, 6)) as z(k, w) on b = k
    select a, sum(b) as total from t group by 1 having max(c) > 1
    select a, b, min(c) as m from t group by rollup (a, b)
    select a, min(c) as m from t group by cube (a, b)
    select max(c) as m from t group by grouping sets ((a, b), (a), ())
    with s as (select a, b from t) select a, b from s union all select d, b from u
    select a from t union distinct select d from u order by 1 limit 2 offset 1
    with s as (select c from t) select c from s intersect distinct select d from u
    with s as (select c from t) select c from s except distinct select d from u where a = 1
    select c from t where exists (select * from u where u.d = t.b and u.a = 1)
    select c, (select max(d) from u where u.b = t.b) as m from t
    select c from t where b in (select d from u where u.a = 1)
    select a, rank() over w as r from t window w as (partition by b order by c)
    create table if not exists o as select a, b + c as x from t
    create or replace view o_view as select a, b + c as x from t
    insert into o select a, b from t
    with s as (select a, b from t) insert into o (x, y) select a, b from s
    """),
    *selecting("""
    -i + (j - 1) * 2; i / 2; j % 2; s || p; null; true; false
    i = j; i <> 2; j >= 2; i <= 2; i is distinct from j; j is not distinct from 2; s is not null
    i in (1, j); j between 2 and i; s like 'a%'; p not like 'a!%' escape '!'; s ilike 'b%'; p not ilike 'b%'
    case when i > 1 then s else p end; case j when 1 then e end; cast(i as decimal(9, 2))
    substring(s from i for 2); trim(both 'a' from p); trim(leading 'a' from s); trim(trailing 'a' from s)
    position(p in s); substring(s, 2, j); trim(p)
    e < current_date; f < current_timestamp; e < now(); date(f); date_trunc(day, e); date_part('year', f)
    cast(e as timestamp) at time zone 'UTC' > f
    e + interval '1' day; f + interval '1' year; e + interval '2 days'; e - interval '1' month
    abs(i); ceil(j); ceiling(i); floor(j); round(i); sign(j - 2); sqrt(i); power(i, j); exp(i); ln(j); log(i)
    mod(i, j); greatest(i, 2); least(j, 2); coalesce(s, p); nullif(i, j)
    lower(s); upper(p); length(s); ltrim(p); rtrim(s); lpad(s, 6, p); rpad(p, i, 'x'); left(s, i); right(p, j)
    substr(s, i); replace(s, p, 'x'); reverse(p); repeat(s, j); translate(s, p, 'x'); concat(s, i); concat_ws(p, s, j)
    split_part(s, ',', i); regexp_replace(s, p, 'x'); ascii(p); chr(64 + j); md5(s)
    count(*); count(distinct i); sum(i) filter (where j > 1); avg(j); min(s); max(e); corr(i, j)
    stddev(i); stddev_pop(j); stddev_samp(i); variance(j); var_pop(i); var_samp(j)
    array_agg(i); string_agg(s, ',' order by e); percentile_cont(0.5) within group (order by j)
    percentile_disc(0.5) within group (order by i)
    rank() over (order by i); dense_rank() over (order by j); percent_rank() over (order by e)
    cume_dist() over (partition by s order by i); sum(j) over ()
    row_number() over (order by e); ntile(3) over (order by e); lag(i) over (order by e); lead(s, 2) over (order by e)
    first_value(i) over (order by e); last_value(j) over (order by e); nth_value(s, 2) over (order by e)
    sum(i) over (order by e rows between unbounded preceding and 1 following)
    sum(i) over (order by j range between 1 preceding and current row)
    """),
    *selecting("; ".join(f"extract({unit} from cast(e as timestamp))" for unit in sorted(TIME_UNITS))),
]

_SHARED = [
    *lines("""
    select u.*, c from t join u using (b)
    select distinct on (a) a, b from t order by a, c
    select a, x from t, lateral (select max(d) as x from u where u.b = t.b) as s
    select a, x, n from t cross join lateral unnest(array[b, c]) as z(x) join generate_series(1, 3) as g(n) on n = a
    select i, x, n from v, unnest(string_to_array(s, ',')) with ordinality as z(x, n)
    select a, unnest(array[b, 1]::int[]) as x from t
    with s as materialized (select d from u where a = 1) select a from t where b >= all(select d from s where d < 3)
    """),
    *selecting("""
    s ~ p; i = any(array[1, j]); (array[i, 2, 3])[j]; (array[1, 2, j])[i:3]; extract(epoch from e)
    strpos(s, p); starts_with(s, 'a'); array_to_string(array[i, 1], '-'); array_length(string_to_array(s, ','), 1)
    make_date(2020, i, j); ('{"a": {"b": ' || i || '}}')::json -> 'a' ->> 'b'; coalesce('{"a": 1}'::json ->> s, p)
    bool_and(i > 1); bool_or(j > 3)
    """),
]

MODERN = [
    *lines("""
    select a from t qualify rank() over (partition by b order by c) = 1
    select a + 1 as k, sum(b) as total from t group by all
    select * exclude (b) from (select a, b, c from t) as s
    """),
    *selecting("""
    try_cast(s as int); ifnull(i, j); lag(i ignore nulls) over (order by e); last_day(f); datediff('day', e, f)
    e + interval '2' days; f + interval '2' months; e + interval '2' years; f + interval 2 hours
    any_value(i); max_by(s, i); min_by(p, j); count_if(i > 2); median(j)
    """),
]

DUCKDB = [
    *_SHARED,
    *MODERN,
    "select a, i from t join range(3) as r(i) on b = i",
    *selecting("""
    list(i); first(j); last(s); arg_max(e, i); arg_min(f, j)
    year(e); month(f); day(e); if(i > 1, s, p); i // j; date_diff(day, e, f); date_add(e, i); epoch(f)
    strftime(e, '%Y'); strptime('202' || i, '%Y'); hash(j); contains(s, p); split(s, ','); string_split(p, ',')
    regexp_matches(s, p); regexp_extract(s, p); json_extract('[1, 2]', i); json_extract_string('[1, 2]', j)
    """),
]

POSTGRES = [
    *_SHARED,
    *lines("""
    select i, x from v, xmltable('/r' passing cast('<r><x>' || s || '</x></r>' as xml) columns x text path 'x') as z
    select i, x from v, xmltable('/r' passing cast('<r><x>' || s || '</x></r>' as xml) columns x xml path 'x') as z
    select i, regexp_matches(s, '[a-c]', 'g') as x from v
    select i, regexp_split_to_table(s, ',') as x from v
    select i, generate_series(1, j) as x from v
    """),
    *selecting("""
    json_array_elements(('[1,' || i || ']')::json); jsonb_array_elements(('[1,' || j || ']')::jsonb); s
    json_array_elements_text(('[1,' || i || ']')::json); jsonb_array_elements_text(('[1,' || j || ']')::jsonb); s
    s ~* p; initcap(s); btrim(p, 'a'); to_char(e, 'YYYY'); to_date('202' || i, 'YYYY'); to_timestamp(j); age(e, f)
    to_number(i::text, '9'); trunc(j); regexp_match(s, p); array_upper(string_to_array(s, ','), 1)
    cardinality(string_to_array(p, ',')); ('{"a": ' || i || '}')::json #>> '{a}'; extract(dow from f)
    """),
]

SPARK = [
    *lines("""
    select i, x from v lateral view outer explode(split(s, ',')) z as x
    insert overwrite table o partition (y) select a, 1 from t where b > 1
    """),
    *selecting("""
    if(i > 1, s, p); nvl(s, p); size(split(s, ',')); split(p, ',')[0]; cast(e + interval 1 day as string)
    year(e); month(e); day(e); to_date(e); date_add(e, i); date_sub(e, i); datediff(e, f); date_format(e, 'y')
    collect_list(i); collect_set(i)
    """),
]

OWN = {"duckdb": DUCKDB, "postgres": POSTGRES, "spark": SPARK, "trino": []}
