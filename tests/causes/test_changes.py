"""Changed SQL as evidence, from dbt's artifacts."""

import pytest

from qss.documents import operations as op
from tests.artifacts import Project, data_test, model

SQL = {
    "stg": "select id, amount, note from db.main.raw",
    "mid": "select id, amount as total, note from db.main.stg",
    "mart": "select id, total, note from db.main.mid",
}


def build(world, outcome="pass", **edited):
    parents = dict(zip(SQL, ["raw", *SQL], strict=False))
    models = [
        model(name, "table", parents[name]) | {"raw_code": sql, "compiled_code": sql, "checksum": {"checksum": sql}}
        for name, sql in (SQL | edited).items()
    ]
    project = Project(world, *models, data_test("t", "mart", column="total"))
    project("build", f"stg:success mid:success mart:success t:{outcome}", after="1d")
    world.score()
    return world.call(op.WHY, id="mart")


@pytest.fixture
def built(world):
    build(world)
    return world


def test_a_change_to_the_sql_of_the_failed_column_is_the_cause(built):
    (cause,) = build(built, "fail", mid="select id, nullif(amount, 0) as total, note from db.main.stg").causes
    assert (cause.dataset, cause.columns, cause.certainty) == ("db.main.mid", ["total"], "likely")
    assert cause.evidence[0] == "`total` comes unchanged from db.main.mid."
    assert "the SQL of total changed" in cause.evidence[1]
    assert "The SQL between has not changed." in cause.evidence


@pytest.mark.parametrize(
    "sql",
    ["select id, amount as total, upper(note) as note from db.main.stg", SQL["mid"].upper() + " -- tidy"],
    ids=["another column", "the layout"],
)
def test_other_changes_are_no_evidence(built, sql):
    cause = build(built, "fail", mid=sql).causes[0]
    assert (cause.dataset, cause.certainty) == ("db.main.raw", "possible")
    assert cause.evidence[0].startswith("`total` comes unchanged from `amount` in db.main.raw, through")


def test_a_change_that_the_check_has_passed_since_is_no_evidence(built):
    edited = {"mid": "select id, nullif(amount, 0) as total, note from db.main.stg"}
    build(built, **edited)
    assert build(built, "fail", **edited).causes[0].dataset == "db.main.raw"


def test_of_two_changes_the_furthest_is_first_and_neither_is_certain(built):
    causes = build(built, "fail", stg=SQL["stg"] + " where id > 0", mart=SQL["mart"] + " where id > 1").causes
    assert [(one.dataset, one.certainty) for one in causes] == [
        ("db.main.stg", "possible"),
        ("db.main.mart", "possible"),
    ]


def test_a_failed_build_is_its_own_first_cause_and_its_sql_is_not_said_to_be_the_same(built):
    broken = "select id, amuont as total, note from db.main.raw"
    project = Project(built, model("stg", "table", "raw") | {"raw_code": broken, "compiled_code": broken})
    project("build", "stg:error", after="1d")
    own, source = built.call(op.WHY, id="stg").causes
    assert (own.dataset, own.evidence[0]) == ("db.main.stg", "On db.main.stg, the last build failed.")
    assert not any("has not changed" in sentence for sentence in (*own.evidence, *source.evidence))


def test_a_table_that_a_check_only_compares_with_is_not_called_an_input(world):
    test = data_test("t", "mart", "keys", kind="relationships")
    project = Project(world, model("mart"), model("keys", "table", "raw"), test)
    for outcome in ("pass", "fail"):
        project("build", f"keys:success mart:success t:{outcome}", after="1d")
    assert [one.evidence[0] for one in world.call(op.WHY, id="mart").causes[:2]] == [
        "The check compares db.main.mart with db.main.keys, which is built from db.main.raw.",
        "The check compares db.main.mart with db.main.keys.",
    ]


def test_an_edit_that_no_check_covers_is_warned_of_for_a_day(built):
    edited = {
        "mid": "select id, amount as total, id as note from db.main.stg",
        "mart": SQL["mart"].replace("total", "-total as total"),
    }
    build(built, **edited)
    assert ["sql_changed" in built.show(name).warnings for name in SQL] == [False, True, False]
    assert built.call(op.WHY, id="mart", column="note").causes[0].dataset == "db.main.mid"
    build(built, **edited)
    assert "sql_changed" not in built.show("mid").warnings
