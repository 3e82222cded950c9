"""What two manifests show of removed and changed columns, and of their readers."""

import duckdb
import pytest

from qss.model.errors import InvalidInput
from tests.artifacts import data_test, node
from tests.pull_requests import changes, diff, exposure, model, project, readers

WIDE, NARROW = model("a", "select 1 as id, 2 as tax"), model("a", "select 1 as id")
OTHER = model("b", "select 1 as id, 3 as fee")


def without_tax(*others):
    return diff([WIDE, OTHER, *others], [NARROW, OTHER, *others])


@pytest.mark.parametrize(
    "sql",
    [
        "select tax from <a>",
        "select id from <a>",
        "select * from <a>",
        "select sum(tax) as tax from <a>",
        "select id as tax from <a> order by tax",
        "select 'tax' as word from <a> -- tax",
        "with x as (select id, tax from <a>) select id from x",
        "with x as (select * from <a>), y as (select * from x) select id from y",
        "with x as (select * from <a>), y as (select * from x) select id from y where tax > 0",
        "select a.*, b.fee from <a> join <b> using (id)",
        "select x.id from <a> x join (select fee as tax from <b>) y using (tax)",
        "select y.tax from <a> x, (select fee as tax from <b>) y",
        "select id from <b> where exists (select 1 from <a> where tax = fee)",
        "select id from <a> where exists (select 1 from <b> where tax = fee)",
        "select (select max(tax) from <a>) as most from <b>",
        "select * exclude (tax) from <a>",
        "select * replace (1 as tax) from <a>",
        "select * from <a> union all select * from <b>",
        "select * from <a> union all select * from <a>",
        "select * from <a> union all by name select * from <b>",
        "select id from <a> qualify row_number() over (order by tax) = 1",
        "select id, n from <a>, unnest([tax]) as t(n)",
        "select b.id from (<a> join <b> on tax = fee)",
        "select * from <a> pivot (sum(tax) for id in (1))",
        "with recursive r as (select id from <a> union all select r.id + tax from r, <a> where r.id < 3) from r",
    ],
)
def test_a_model_reads_a_removed_column_exactly_if_the_database_then_refuses_it(sql):
    with duckdb.connect() as db:
        db.execute("create table a as select 1 as id, 2 as tax; create table b as select 1 as id, 3 as fee")
        db.execute(query := sql.replace("<a>", "a").replace("<b>", "b"))
        db.execute("alter table a drop tax")
        try:
            db.execute(query)
            expected = {}
        except duckdb.BinderException:
            expected = {"reader": "tax"}
    assert readers(without_tax(model("reader", sql))) == expected


def test_a_column_that_is_removed_with_its_use_or_moves_to_another_input_breaks_nothing():
    reader = model("reader", "select tax from <a> join <b> using (id)")
    assert diff([WIDE, OTHER, reader], [NARROW, model("b", "select 1 as id, 2 as tax"), reader]).outcome == "no_break"
    old, new = model("reader", "select id, tax from <a>"), model("reader", "select id from <a>")
    assert diff([WIDE, old], [NARROW, new]).outcome == "no_break"


def test_a_column_is_lost_down_a_chain_of_stars():
    chain = [model(f"m{n}", f"select * from <{f'm{n - 1}' if n else 'a'}>", compiled=True) for n in range(50)]
    last = model("last", "select * from <m49>"), model("last", "select id from <m49>")
    assert changes(diff([WIDE, *chain, last[0]], [WIDE, *chain, last[1]]), "removed") == {"last": ["tax"]}


@pytest.mark.parametrize("sql", ["from <a>", "select columns('.a.|id') from <a>", "select x.* from (from <a>) x"])
def test_what_stands_for_a_star_hands_on_the_loss(sql):
    assert set(readers(without_tax(model("all", sql), model("r", "select tax from <all>")))) == {"r"}


def test_an_exposure_that_goes_with_the_column_is_named_and_breaks_nothing():
    answer = diff([WIDE, exposure("board", "a")], [NARROW])
    assert answer.outcome == "no_break"
    assert "board" in answer.notices[0]


def test_an_incremental_model_that_loses_a_column_is_said_to_need_a_full_refresh():
    assert "--full-refresh: r" in without_tax(model("r", "select * from <a>", materialized="incremental")).notices[0]


def test_a_star_over_a_source_still_hands_on_the_loss_of_a_named_column():
    rest = model("b", "select * from <a>"), model("c", "select tax, anything from <b>")
    answer = diff([model("a", "select *, 2 as tax from <raw>"), *rest], [model("a", "select * from <raw>"), *rest])
    assert (readers(answer), answer.outcome) == ({"c": "tax?"}, "may_break")
    answer = diff([model("a", "select tax from <raw>"), *rest], [model("a", "select *, 1 x from <raw>"), *rest])
    assert answer.outcome == "no_break"
    answer = diff([model("a", "select * from <raw>"), *rest], [model("a", "select * exclude tax from <raw>"), *rest])
    assert readers(answer) == {"c": "tax"}


def test_a_model_that_stops_selecting_all_of_a_source_is_not_judged_but_its_readers_are():
    old, new = model("a", "select * from <raw>"), model("a", "select id from <raw>")
    assert diff([old], [new]).outcome == "not_judged"
    rest = model("b", "select * from <a>"), model("c", "select id, tax from <b>"), data_test("t", "a", column="fee")
    assert readers(diff([old, *rest], [new, *rest])) == {"c": "tax", "t": "fee"}


@pytest.mark.parametrize(
    "reader",
    [
        model("r", "select {{ var('columns') }} from <a>"),
        model("r", "select {% if execute %} id {% endif %} from <a>"),
        model("r", "select {% if target is defined %} tax {% else %} id {% endif %} from <a>"),
        model("r", "select tax from <a> !! where"),
        model("r", "<a>", fields={"language": "python"}),
        model("r", "select {{ run_query('q') }} from <a>", compiled="select id from <a>"),
        model("r", "select id {% if var('x') %}, tax {% endif %} from <a>", compiled="select id from <a>"),
        model("r", "select * from <a>", **{"post-hook": ["create index i on r (tax)"]}),
        exposure("r", "a"),
        data_test("r", "a", where="tax > 0"),
        data_test("r", "a", kind="expression_is_true", arguments={"expression": "tax > 0"}),
    ],
)
def test_a_reader_that_may_read_anything_is_assumed_to_read_the_column(reader):
    assert readers(without_tax(reader)) == {"r": "tax?"}


@pytest.mark.parametrize(
    ("reader", "read"),
    [
        (
            model(
                "r", "select id from <a> {% if is_incremental() %} where tax {% endif %}", materialized="incremental"
            ),
            1,
        ),
        (model("r", "select * from <a>", materialized="incremental", unique_key="tax"), 1),
        (model("r", "select id from <a> where id > {{ var('n') }} and '{{ var(\"m\") }}' = 'x'"), 0),
        (model("r", "select id from <a> !! where"), 0),
        (data_test("r", "b", "a", kind="relationships", arguments={"field": "tax"}), 1),
        (data_test("r", "a", "b", kind="relationships", arguments={"field": "tax"}), 0),
        (data_test("r", "a", kind="accepted_values", arguments={"values": ["tax"]}), 0),
        (node("test.p.r", "model.p.a", raw_code="select 1 from {{ ref('a') }} where tax < 0"), 1),
        (node("semantic_model.p.r", "model.p.a", measures=[{"name": "paid", "expr": "tax * 2"}]), 1),
    ],
)
def test_other_readers_are_known_by_what_they_name(reader, read):
    assert readers(without_tax(reader)) == ({"r": "tax"} if read else {})


def test_an_edit_that_cannot_be_rendered_is_not_judged_and_a_name_that_left_its_code_seems_removed():
    old = model("a", "select {{ star() }}, 2 as tax", compiled="select 1 as id, 2 as tax")
    answer = diff([old], [model("a", "select {{ star() }}, 3 as tax")])
    assert (answer.outcome, changes(answer, "changed")) == ("not_judged", {"a": ["*"]})
    reader = model("r", "select tax from <a>")
    assert readers(diff([old, reader], [model("a", "select {{ star() }}"), reader])) == {"r": "tax?"}
    assert diff([old], [model("a", "select {{ star() }},\n 2 as tax {# why #}")]).tables == []


def test_a_changed_value_is_followed_only_into_the_columns_that_it_feeds():
    rest = [
        model("b", "select id, tax * 2 as twice from <a>"),
        model("ids", "select id from <b>"),
        model("some", "select id from <b> where twice > 1"),
        model("odd", "select unheard_of(id) as x from <b>"),
        exposure("board", "some"),
    ]
    answer = diff([WIDE, *rest], [model("a", "select 1 as id, 3 as tax"), *rest])
    assert changes(answer, "changed") == {"a": ["tax"], "b": ["twice"], "some": ["*"], "odd": ["*"]}
    assert readers(answer, "changed") == {"b": "tax", "some": "twice", "odd": "twice?", "board": "*"}


@pytest.mark.parametrize(
    ("sql", "config", "changed"),
    [
        ("SELECT id -- the key\nFROM <raw> WHERE day > '2020-01-01'", {}, None),
        ("{{ config(tags=[target.name]) }} select id from <raw> where day > '2020-01-01'", {}, None),
        ("select id from <raw> where day > '2020-01-01'", {"materialized": "view"}, None),
        ("select id from <raw> where day > '2021-01-01'", {}, ["*"]),
        ("select id from <raw> join other using (id) where day > '2020-01-01'", {}, ["*"]),
        ("select id from <raw> where day > '2020-01-01'", {"materialized": "incremental"}, ["*"]),
        ("select id from <raw> where day > '2020-01-01'", {"post-hook": ["delete from t"]}, ["*"]),
    ],
)
def test_what_picks_the_rows_changes_every_column_and_layout_changes_none(sql, config, changed):
    answer = diff([model("a", "select id from <raw> where day > '2020-01-01'")], [model("a", sql, **config)])
    assert changes(answer, "changed").get("a") == changed


def test_past_the_budget_all_values_count_as_changed_and_a_removed_column_is_still_found(monkeypatch):
    monkeypatch.setattr("qss.sources.dbt.diff.columns.SQL_FOR_VALUES", 0)
    rest = model("ids", "select id from <a>"), model("r", "select tax from <a>")
    answer = diff([WIDE, *rest], [model("a", "select 2 as id"), *rest])
    assert (readers(answer), changes(answer, "changed")["ids"]) == ({"r": "tax"}, ["*"])
    assert "too wide" in answer.notices[-1]


def test_a_macro_is_followed_through_its_callers_and_dispatch():
    def version(columns):
        macros = {
            "outer": "{% macro outer() %}{{ return(adapter.dispatch('names')()) }}{% endmacro %}",
            "default__names": f"{{% macro default__names() %}}{{{{ return({columns}) }}}}{{% endmacro %}}",
        }
        return project(model("a", "select {{ p.outer() | join(', ') }} from <raw>", macros=["outer"]), macros=macros)

    assert changes(diff(version(["id", "tax"]), version(["id"])), "removed") == {"a": ["tax"]}


def test_an_edit_of_a_macro_that_names_every_table_is_not_judged():
    assert diff(project(WIDE), project(WIDE, macros={"generate_schema_name": "new"})).outcome == "not_judged"


def test_a_new_value_of_a_variable_shows_in_compiled_sql_and_is_otherwise_warned_of():
    def version(compiled):
        return [model("a", "select {{ var('columns') }} from <raw>", compiled and f"select {compiled} from <raw>")]

    assert changes(diff(version("id, tax"), version("id")), "removed") == {"a": ["tax"]}
    assert "variable would not be seen in a" in diff(version("id, tax"), version(False)).notices[0]


def test_another_target_changes_nothing():
    def version(schema, limit, read):
        return [
            model("a", "select 1 as id", True, schema, fields={"alias": f"{schema}_a"}),
            model("b", "select id from <a> {{ limit_in(target.name) }}", f"select id from <a> {limit}", schema),
            model("c", "select id from <a>", f"select id from {read}", schema),
        ]

    ci = version("ci", "limit 9", "(select * from <a> where false limit 0)")
    for one in ci:
        one["alias"] = f"ci_{one['name']}"
    assert diff(version("main", "", "<a>"), ci).tables == []


def test_a_model_that_only_the_target_disables_is_not_removed():
    def version(enabled):
        return [OTHER, model("a", "{{ config(enabled=target.name == 'prod') }} select 1", enabled=enabled)]

    answer = diff(version(True), version(False))
    assert (answer.tables, len(answer.notices)) == ([], 1)


@pytest.mark.parametrize(
    "after",
    [
        model("a", "select 1 as id", alias="b"),
        model("a", "select 1 as id", materialized="ephemeral"),
        model("a", "select 1 as id", fields={"config": {"schema": "other"}}),
    ],
)
def test_a_table_that_moves_is_gone_for_a_dashboard_but_not_for_a_model(after):
    rest = model("r", "select id from <a>"), model("s", "select 1"), exposure("board", "a")
    assert readers(diff([NARROW, *rest], [after, *rest])) == {"board": "*"}


def test_a_renamed_model_is_gone_for_a_dashboard_and_changes_no_reader():
    def version(name):
        return [model(name, "select 1 as id"), model("r", f"select id from <{name}>"), exposure("board", name)]

    answer = diff(version("a"), version("b"))
    assert (readers(answer), [one.name for one in answer.tables]) == ({"board": "*"}, ["a"])


def test_a_source_that_names_another_table_changes_its_readers_and_is_not_judged():
    reader = model("a", "select id from <raw>")
    answer = diff(project(reader, identifier="x"), project(reader, identifier="y"))
    assert (answer.outcome, readers(answer, "changed")) == ("not_judged", {"a": "*"})


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        ({"metadata": {"dbt_schema_version": "run-results/v6.json"}}, "file: not a dbt manifest"),
        ([model("a", "select * from <b>"), model("b", "select * from <a>")], "cycle"),
        (project(node("model.q.x")) | {"nodes": {}}, "is of the project p, and file of q"),
    ],
)
def test_what_cannot_be_compared_is_refused(new, cause):
    with pytest.raises(InvalidInput, match=cause):
        diff([WIDE], new)


def test_a_node_that_cannot_be_read_is_not_judged():
    assert diff([WIDE], [WIDE | {"tags": [{}]}]).not_judged[-1].reason.startswith("file: nodes.model.p.a.tags")
