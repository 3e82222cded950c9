"""Which changes to a test count as weakening it."""

import pytest

from tests.artifacts import data_test, node
from tests.pull_requests import diff, model, project

A = model("a", "select 1 as id, 2 as tax")


def weaker(old, new, after=A):
    return [change for one in diff([A, *old], [after, *new]).tests for change in one.changes]


@pytest.mark.parametrize(
    ("strict", "loose", "said"),
    [
        ({}, {"severity": "WARN"}, "severity is warn, not error"),
        ({}, {"error_if": ">10"}, "error_if is >10, not != 0"),
        ({"warn_if": ">= 5"}, {"warn_if": "> 5"}, "warn_if is > 5, not >= 5"),
        ({}, {"where": "id > 1"}, "only where id > 1"),
        ({"limit": 9}, {"limit": 0}, "limit is 0"),
        ({}, {"enabled": False}, "disabled"),
        ({"meta": {"gating": True}}, {}, "gating was removed"),
        ({}, {"meta": {"qss": {"gating": False}}}, "gating is now false"),
        ({}, {"meta": {"qss": {"weight": 0}}}, "weight is 0, not 1"),
        ({}, {"meta": {"qss": {"severity": "info"}}}, "its severity in meta is info, not critical"),
    ],
)
def test_a_looser_setting_is_listed_and_a_stricter_one_is_not(strict, loose, said):
    strict, loose = [data_test("t", "a", **strict)], [data_test("t", "a", **loose)]
    assert (weaker(strict, loose), weaker(loose, strict)) == ([said], [])


@pytest.mark.parametrize(
    ("kind", "strict", "loose", "said"),
    [
        ("accepted_values", {"values": [1, 2]}, {"values": [3, 2, 1]}, "also accepts 3"),
        ("accepted_range", {"min_value": 0, "max_value": 9}, {"min_value": 0}, "accepts >= 0, not only >= 0 and <= 9"),
        ("accepted_range", {"min_value": 0, "inclusive": False}, {"min_value": 0}, "accepts >= 0, not only > 0"),
    ],
)
def test_wider_values_are_listed_though_the_test_has_a_new_name(kind, strict, loose, said):
    old, new = [data_test("t1", "a", kind=kind, arguments=strict)], [data_test("t2", "a", kind=kind, arguments=loose)]
    assert (weaker(old, new), weaker(new, old)) == ([said], [])


def test_a_change_that_cannot_be_ranked_is_listed():
    assert weaker([data_test("t", "a")], [data_test("t", "a", error_if="= 3")]) == ["error_if is = 3, not != 0"]
    old, new = (data_test(f"t{n}", "a", arguments={"expression": f"> {n}"}) for n in (1, 2))
    assert weaker([old], [new]) == ["its expression changed"]
    assert weaker([old, new], [new]) == ["removed"]


def test_a_test_that_is_renamed_or_follows_its_column_is_not_removed():
    old = [data_test("t", "a", column="tax")]
    assert weaker(old, [data_test("other", "a", column="tax")]) == []
    assert weaker(old, [data_test("other", "a", column="vat")], model("a", "select 1 as id, 2 as vat")) == []
    assert weaker(old, [data_test("other", "a", column="id")]) == ["removed"]
    assert weaker(old, [], model("a", "select 1 as id")) == ["removed with its column"]


def test_a_severity_that_follows_the_target_is_not_weakened():
    written = {"unrendered_config": {"severity": "{{ 'error' if target.name == 'prod' else 'warn' }}"}}
    assert weaker([data_test("t", "a") | written], [data_test("t", "a", severity="warn") | written]) == []


def test_an_edit_of_a_tests_macro_or_sql_is_listed():
    generic = data_test("t", "a") | {"depends_on": {"nodes": ["model.p.a"], "macros": ["macro.p.test_odd"]}}
    old, new = (
        project(A, generic, node("test.p.s", "model.p.a", raw_code=f"select {n}"), macros={"test_odd": f"select {n}"})
        for n in (1, 2)
    )
    assert [one.changes for one in diff(old, new).tests] == [["the macro test_odd changed"], ["its SQL changed"]]


def test_freshness_is_compared_in_one_unit():
    def said(**freshness):
        old = project(A, freshness={"error_after": {"count": 1, "period": "day"}})
        return [change for one in diff(old, project(A, freshness=freshness)).tests for change in one.changes]

    assert said(error_after={"count": 24, "period": "hour"}) == []
    assert said(error_after={"count": 25, "period": "hour"}) == ["error_after is 25 hours, not 1 day"]
    assert said(warn_after={"count": 1, "period": "hour"}) == ["error_after was dropped"]


def test_a_contract_that_promises_less_is_listed_and_a_new_type_changes_the_column():
    def version(sql, **columns):
        return [model("a", sql, contract={"enforced": True}, fields={"columns": columns})]

    old = version("select 1 as id, 2 as tax", id={"data_type": "int", "constraints": [{"type": "not_null"}]}, tax={})
    answer = diff(old, version("select 1 as id", id={"data_type": "text"}))
    assert answer.tests[0].changes == ["no longer has tax", "no longer has the constraint not_null on id"]
    assert (answer.outcome, answer.tables[0].changed) == ("no_break", ["id"])


def test_a_removed_unit_test_is_listed_and_a_renamed_one_is_not():
    def version(**cases):
        tests = {f"unit_test.p.a.{name}": {"name": name, "model": "a", "expect": rows} for name, rows in cases.items()}
        return project(A) | {"unit_tests": tests}

    assert [one.name for one in diff(version(x=[1], y=[2]), version(z=[1])).tests] == ["y"]
