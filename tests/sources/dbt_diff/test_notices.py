"""What a comparison cannot judge, it says in its answer, and only where that applies."""

import pytest

from tests.artifacts import node
from tests.pull_requests import changes, diff, exposure, model, project, readers

WIDE, NARROW = model("a", "select 1 as id, 2 as tax"), model("a", "select 1 as id")


def said(old, new, adapter="duckdb"):
    return " ".join(diff(*(project(model("a", sql), adapter=adapter) for sql in (old, new))).notices)


def test_a_seed_with_no_checksum_is_named():
    large, small = (node(f"seed.p.{name}", checksum={"name": name, "checksum": "x"}) for name in ("path", "sha256"))
    (notice,) = diff([large, small], [large, small]).notices
    assert notice.startswith("An edit of path would not be seen")


@pytest.mark.parametrize(
    ("old", "new", "adapter"),
    [
        ("x", "cast(x as text)", "duckdb"),
        ("x::varchar(20)", "x::varchar(2)", "postgres"),
        ("{'city': x, 'zip': y}", "{'city': x}", "duckdb"),
        ("struct(x as city)", "struct(x as town)", "bigquery"),
        ("struct_pack(city := x)", "struct_pack(town := x)", "duckdb"),
    ],
)
def test_an_edited_column_may_have_another_type_or_other_fields(old, new, adapter):
    notice = said(*(f"select id, {one} as c from <raw>" for one in (old, new)), adapter)
    assert notice.startswith("Types and nested fields were not compared")


def test_types_are_not_in_doubt_if_only_a_filter_changes_or_a_contract_has_them():
    assert not said("select id from <raw>", "select id from <raw> where id > 1")
    for columns, is_in_doubt in ((["id"], False), (["id", "id.field"], True)):
        contract = {"contract": {"enforced": True}, "fields": {"columns": {name: {} for name in columns}}}
        assert bool(diff(*([model("a", f"select {n} as id", **contract)] for n in (1, 2))).notices) == is_in_doubt


@pytest.mark.parametrize(
    ("old", "new", "adapter", "is_recased"),
    [
        ('"Tax"', '"tax"', "postgres", True),
        ("tax", '"tax"', "snowflake", True),
        ("tax", "TAX", "bigquery", True),
        ("tax", "TAX", "snowflake", False),
        ("tax", '"tax"', "postgres", False),
        ("tax from t", "tax FROM t -- Tax", "duckdb", False),
    ],
)
def test_a_column_is_said_to_change_case_if_the_warehouse_keeps_that(old, new, adapter, is_recased):
    assert ("exactly: a.tax." in said(f"select 1 as {old}", f"select 1 as {new}", adapter)) == is_recased


@pytest.mark.parametrize(
    ("sql", "outcome"),
    [
        ('select tax from "db"."prod"."a"', "not_judged"),
        ("select tax from {{ target.schema }}.a", "not_judged"),
        ("select tax from b, main.a", "not_judged"),
        ("select tax from a", "not_judged"),
        ("with a as (select 1 as tax) select tax from a -- from main.a", "no_break"),
        ("select id, x.a from <a> x", "no_break"),
    ],
)
def test_a_model_that_names_a_changed_table_without_ref_is_not_judged(sql, outcome):
    for reader in (model("r", sql), model("r", sql, compiled=True)):
        assert diff([WIDE, reader], [NARROW, reader]).outcome == outcome


def test_a_name_that_jinja_puts_together_shows_in_compiled_sql():
    reader = model("r", "select tax from {{ var('table') }}", compiled="select tax from main.a")
    assert diff([WIDE, reader], [NARROW, reader]).outcome == "not_judged"


def test_a_namesake_that_was_there_before_does_not_take_over_a_table():
    namesake = model("b", "select 1 as id, 2 as tax", schema="elsewhere", alias="a")
    assert changes(diff([WIDE, namesake], [namesake]), "gone") == {"a": True}


@pytest.mark.parametrize(("schema", "outcome"), [("main", "not_judged"), ("landing", "no_break")])
def test_a_model_that_reads_a_changed_table_as_a_source_is_not_judged(schema, outcome):
    reader = model("r", "select tax from <raw>")
    assert diff(*(project(one, reader, identifier="a", schema=schema) for one in (WIDE, NARROW))).outcome == outcome


def test_manifests_that_may_be_swapped_are_said_to_be():
    later = project(NARROW)
    later["metadata"]["generated_at"] = "2999-01-01T00:00:00Z"
    assert "swapped" in diff(later, [WIDE]).notices[0]
    assert not diff([WIDE], later).notices


@pytest.mark.parametrize("shown", ["v1", "v2"])
@pytest.mark.parametrize(
    ("columns", "outcome"), [("2 as tax", "no_break"), ("3 as fee", "may_break"), ("{{ x() }}", "not_judged")]
)
def test_an_alias_that_passes_to_another_model_loses_only_what_that_one_lacks(columns, outcome, shown):
    def version(holder, shown):
        queries = {"v1": "select 2 as tax", "v2": f"select {columns}", "pinned": "select tax from <v1>"}
        models = (model(name, sql, alias="orders" if name == holder else name) for name, sql in queries.items())
        return [*models, exposure("board", shown)]

    answer = diff(version("v1", "v1"), version("v2", shown))
    assert (answer.outcome, changes(answer, "gone")) == (outcome, {"v2": True})
    assert readers(answer) == ({"board": "tax?"} if outcome == "may_break" else {})
