"""An incident is dated by its evidence, whenever the scoring runs come."""

import pytest

from qss.documents import operations as op
from tests.artifacts import Project, data_test, model
from tests.world import hours


def incident(world, number=1):
    return world.call(op.INCIDENT, id=str(number))


def cleared_at(world):
    world.wait("3h")
    world.score()
    view = incident(world)
    assert (view.timeline[-1].kind, view.timeline[-1].time) == ("cleared", view.cleared_at)
    return view.cleared_at


@pytest.fixture
def failing(world):
    world.result("a.t", "F")
    world.score()
    world.wait("1h")
    return world


@pytest.mark.parametrize("scored_at_once", [True, False])
def test_an_incident_clears_as_of_the_first_pass(failing, scored_at_once):
    failing.result("a.t", "P")
    passed_at = failing.now
    if scored_at_once:
        failing.score()
    failing.wait("1h")
    failing.result("a.t", "P")
    assert cleared_at(failing) == passed_at


def test_it_is_listed_as_cleared_once_the_delay_has_passed_though_no_run_has_come(failing):
    failing.result("a.t", "P")
    passed_at = failing.now
    failing.score()
    assert [one.state for one in failing.call(op.INCIDENTS).items] == ["clearing"]
    failing.wait("5m")
    assert failing.call(op.INCIDENTS).items == []
    assert [one.cleared_at for one in failing.call(op.INCIDENTS, cleared=True).items] == [passed_at]
    assert incident(failing).state == "cleared"


def test_a_failure_after_the_delay_is_a_new_incident_though_no_run_came_between(failing):
    failing.result("a.t", "P")
    passed_at = failing.now
    failing.score()
    failing.wait("1d")
    failing.result("a.t", "F")
    failing.score()
    assert (incident(failing).cleared_at, incident(failing, 2).state) == (passed_at, "open")


def test_results_that_come_late_do_not_flap(world):
    for hour, outcome in enumerate("FPFP", -9):
        world.wait("1s")
        world.result("a.t", outcome, time=hours(hour))
        assert world.incidents() == {"a.t": []}
    assert cleared_at(world) == hours(-6)
    assert len(world.call(op.INCIDENTS, cleared=True).items) == 1


def test_it_clears_as_of_an_override(failing):
    failing.call(op.OVERRIDE, id="a.t", reason="fine")
    decided_at = failing.now
    assert cleared_at(failing) == decided_at


def test_it_clears_as_of_a_retirement(failing):
    failing.retire("a.t")
    retired_at = failing.now
    assert cleared_at(failing) == retired_at


def test_a_clearing_never_precedes_the_failure(world):
    world.policy("defaults: {freshness: {a.t: 1h}}")
    world.result("a.t", "p", time=hours(-9))
    world.score()
    world.wait("1s")
    world.result("a.t", "p", time=hours(-0.5))
    world.score()
    assert cleared_at(world) >= incident(world).failed_at


@pytest.fixture
def dbt(world):
    return Project(world, model("stg", "table", "raw"), model("mart", "table", "stg"), data_test("t", "stg"))


def test_a_failed_build_clears_as_of_the_next_good_one(world, dbt):
    dbt("run", "stg:error")
    world.score()
    dbt("run", "stg:success")
    built_at = world.now
    world.score()
    assert 0 < (built_at - cleared_at(world)).total_seconds() < 1


@pytest.mark.parametrize("closed", [False, True])
def test_one_that_was_recovering_clears_as_of_the_last_rebuild_or_the_close(world, dbt, closed):
    dbt("build", "stg:success mart:success t:fail")
    world.score()
    dbt("build", "stg:success t:pass")
    world.wait("1h")
    world.score()
    assert incident(world).state == "recovering"
    world.call(op.CLOSE, id="1", reason="fixed in place") if closed else dbt("run", "mart:success")
    ended_at = world.now
    assert 0 <= (ended_at - cleared_at(world)).total_seconds() < 1


@pytest.mark.parametrize("found_by", ["scoring", "the gate"])
def test_a_hold_ends_when_the_pass_came_though_nothing_looked_for_a_day(failing, found_by):
    failing.edges("a.t > a.u")
    assert failing.holds(inputs_of="a.u")
    failing.wait("1h")
    failing.result("a.t", "P", time=hours(1.5))
    came_at = failing.now
    failing.wait("1d")
    failing.score() if found_by == "scoring" else failing.gate(inputs_of="a.u")
    assert [one.released_at for one in failing.call(op.HOLDS, released=True).items] == [came_at]
    assert failing.call(op.REPORT).holds.enforced.hours == pytest.approx(1)


def test_a_hold_on_an_exposed_table_ends_with_its_rebuild(world):
    dbt = Project(world, model("t", "table", "raw"), model("u", "table", "t"), data_test("check", "t"))
    dbt("build", "t:success u:success check:fail")
    assert world.holds("u")
    dbt("build", "t:success check:pass")
    dbt("run", "u:success")
    rebuilt_by = world.now
    world.wait("1d")
    world.score()
    (hold,) = world.call(op.HOLDS, released=True).items
    assert 0 <= (rebuilt_by - hold.released_at).total_seconds() < 1
