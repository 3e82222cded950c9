"""The allow-list: every construct that a query with a column map may use.

    Join              a node of sqlglot's tree, with ordinary expressions as its `this` and `expression`
    Join.on           another argument that may be set
    Join.side=LEFT    an argument with that keyword, or with that kind of node
    left              a word of the text that is not a name in the tree
    left()            a function

The tests fail unless an engine executes each entry, so a new one needs an example in tests/sources/sql/examples.py.
"""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _calls(names: str) -> frozenset[str]:
    return frozenset(f"{name}()" for name in names.split())


def _nodes(**arguments: str) -> frozenset[str]:
    return frozenset(arguments).union(f"{node}.{one}" for node, some in arguments.items() for one in some.split())


TIME_UNITS = _words("year quarter month week day hour minute second")

_QUERIES = _nodes(
    Select="expressions expressions=Alias expressions=Star from_ joins where group having order limit offset distinct "
    "windows with_",
    With="expressions",
    CTE="alias",
    Subquery="alias",
    Union="distinct order limit offset with_",
    Intersect="distinct with_",
    Except="distinct with_",
    From="this=Table",
    Join="this=Table on using=Identifier kind=INNER kind=OUTER kind=CROSS side=LEFT side=RIGHT side=FULL",
    Table="this=Identifier db=Identifier catalog=Identifier alias",
    TableAlias="this=Identifier columns=Identifier",
    Values="expressions=Tuple alias",
    Tuple="expressions",
    Column="this=Identifier this=Star table=Identifier db=Identifier",
    Alias="alias=Identifier",
    Distinct="expressions",
    Group="expressions",
    Rollup="expressions",
    Cube="expressions",
    GroupingSets="expressions expressions=Tuple",
    Order="expressions",
    Ordered="desc",
    Create="this=Table kind=TABLE kind=VIEW replace exists",
    Insert="this=Table with_",
    Schema="this=Table expressions=Identifier",
) | _words("""
    Star Where Having Limit Offset
    select all distinct as from where group by having order asc desc nulls first last limit offset with window
    union intersect except join inner outer cross left right full on using values rollup cube grouping sets
    create table view replace if insert into
""")

_EXPRESSIONS = (
    _nodes(
        Anonymous="expressions expressions=Star",
        Literal="is_string",
        Case="ifs default",
        If="true",
        Cast="to=DataType",
        DataType="expressions",
        In="expressions query",
        Like="negate",
        ILike="negate",
        Between="low high",
        Interval="unit=Var",
        Extract="this=Var",
        Substring="start length",
        Trim="position",
        StrPosition="substr",
        AtTimeZone="zone",
        Window="this=Identifier partition_by order spec alias=Identifier over",
        WindowSpec="kind start start_side end end_side",
    )
    | _words("""
    Null Is Boolean Paren Neg Add Sub Mul Div Mod DPipe EQ NEQ GT GTE LT LTE NullSafeEQ NullSafeNEQ And Or Not Exists
    Escape Var DataTypeParam CurrentDate CurrentTimestamp Filter WithinGroup
    null true false and or not is in like ilike escape between exists case when then else end cast extract substring
    for trim both leading trailing position at time zone current_date current_timestamp
    over partition rows range unbounded preceding following current row filter within
""")
    | TIME_UNITS
)

_SCALARS = _calls("""
    abs ceil ceiling floor round sign sqrt power exp ln log mod greatest least coalesce nullif
    lower upper length ltrim rtrim lpad rpad left right substr replace reverse repeat translate concat concat_ws
    split_part regexp_replace ascii chr md5 date_trunc date_part date now
""")
_AGGREGATES = _calls("count sum avg min max stddev stddev_pop stddev_samp variance var_pop var_samp corr")
_COLLECTING = _calls("array_agg string_agg")
_RANKS = _calls("rank dense_rank percent_rank cume_dist percentile_cont percentile_disc")
_NEIGHBOURS = _calls("row_number ntile lag lead first_value last_value nth_value")

CORE = _QUERIES | _EXPRESSIONS | _SCALARS | _AGGREGATES | _COLLECTING | _RANKS | _NEIGHBOURS
"""The constructs that are tested on both DuckDB and PostgreSQL."""

_SHARED = (
    _nodes(
        Distinct="on=Tuple", CTE="materialized", DataType="expressions=DataType", Table="ordinality", Lateral="alias"
    )
    | _words("RegexpLike Slice Any All any array materialized lateral ordinality epoch")
    | _calls("bool_and bool_or strpos starts_with string_to_array array_to_string array_length make_date")
    | _nodes(Array="expressions", Bracket="expressions")
)

MODERN = (
    _nodes(Select="qualify", Group="all", Star="except_", TryCast="to=DataType")
    | _words("Qualify IgnoreNulls qualify exclude try_cast ignore interval days months years hours")
    | _calls("ifnull any_value max_by min_by count_if median datediff last_day")
)
"""The constructs common in cloud warehouses, which are tested on DuckDB."""

DUCKDB_ROW_MAKERS = _calls("unnest")
DUCKDB_TABLE_FUNCTIONS = _calls("unnest range generate_series")
DUCKDB = (
    CORE
    | _SHARED
    | MODERN
    | DUCKDB_TABLE_FUNCTIONS
    | _words("IntDiv")
    | _calls("""
        if list first last arg_max arg_min year month day date_diff date_add strftime strptime epoch hash contains
        split string_split regexp_matches regexp_extract json_extract json_extract_string
    """)
)

POSTGRES_ROW_MAKERS = _calls("""
    unnest generate_series regexp_matches regexp_split_to_table json_array_elements jsonb_array_elements
    json_array_elements_text jsonb_array_elements_text
""")
POSTGRES = (
    CORE
    | _SHARED
    | POSTGRES_ROW_MAKERS
    | _nodes(Is="negate")
    | _nodes(XMLTable="passing columns", ColumnDef="this=Identifier kind=DataType constraints", ColumnConstraint="kind")
    | _words("PathColumnConstraint RegexpILike dow xmltable passing columns path text xml")
    | _calls("initcap btrim to_char to_date to_timestamp to_number age trunc regexp_match array_upper cardinality")
)

HIVE_ROW_MAKERS = _calls("explode")
HIVE = (
    CORE
    | HIVE_ROW_MAKERS
    | _nodes(
        Select="laterals",
        Lateral="alias view outer",
        Insert="overwrite",
        Table="partition",
        Partition="expressions",
        Bracket="expressions",
    )
    | _words("lateral overwrite interval")
    | _calls("if nvl year month day to_date date_add date_sub datediff date_format split size collect_list collect_set")
)
"""Hive's constructs. Those beyond the core are tested on Spark."""

AGGREGATES = (
    _AGGREGATES
    | _COLLECTING
    | _calls("""
        percentile_cont percentile_disc bool_and bool_or any_value max_by min_by count_if median list first last arg_max
        arg_min collect_list collect_set
    """)
)
ORDER_SENSITIVE = (
    _COLLECTING
    | _NEIGHBOURS
    | _calls("any_value max_by min_by list first last arg_max arg_min collect_list collect_set")
)
"""Functions whose result depends on the order that rows arrive in, at least among ties."""

ROW_FUNCTIONS = _words("""
    any_out anycompatible_out anycompatiblenonarray_out anyelement_out anynonarray_out array_agg concat hash_record
    hstore json_agg json_build_array jsonb_agg jsonb_build_array pg_column_size quote_literal quote_nullable record_out
    record_send row_to_json to_json to_jsonb
""")
"""Functions of a whole row, never allowed after a dot: PostgreSQL reads `t.to_json` as `to_json(t)`."""
