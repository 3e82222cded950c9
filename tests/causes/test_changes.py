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
