import pytest

from qss.documents import operations as op
from tests.artifacts import Project, data_test, model
from tests.batches import profile, teach
from tests.events import event
from tests.reporting.timelines import ask, decide, report, result, text
from tests.world import hours


@pytest.fixture
def held(world):
    """The job of b.out has been held since hour 1, by two checks."""
    world.edges("a.src > b.out", "a.src > c.out")
    result(world, 0, "a.src", "FF")
    ask(world, 1, inputs_of="b.out")
    return world


def totals(figures):
    return figures.holds, figures.jobs, figures.hours, figures.still_open


def endings(world, hour=50, **query):
    return {how: number for how, number in report(world, hour, **query).holds.endings if number}


def test_hours_are_clipped_to_the_period_and_a_job_s_questions_count_once(held):
    ask(held, 2, inputs_of="b.out", min_trust=90)
    ask(held, 3, inputs_of="b.out", consumer="c")
    result(held, 8, "a.src", "pp")
    result(held, 10, "a.src", "Fp")
    ask(held, 12, inputs_of="b.out")
    ask(held, 14, "a.src", consumer="c")

    figures = report(held, 15, since="10h").holds
    assert totals(figures.enforced) == (3, 2, 7, 2)  # 5 to 8, 12 to 15, and 14 to 15
    assert [(one.datasets, one.hours, one.causes) for one in figures.longest.items] == [
        (["b.out"], 6, ["a.src"]),
        (["a.src"], 1, ["a.src"]),
    ]
    assert (endings(held, 15, since="10h"), figures.lifted_share) == ({"fixed": 1}, 0)
    assert totals(report(held, 15, since="6h").holds.enforced) == (2, 2, 4, 2)


def test_holds_that_are_not_enforced_are_counted_apart_and_a_new_policy_is_no_fix(held):
    held.wait("3h")
    held.policy("domains: {b: {enforce: false}}")
    held.score()
    figures = report(held, 10).holds
    assert (totals(figures.enforced), totals(figures.not_enforced)) == ((1, 1, 3, 0), (1, 1, 6, 1))
    assert (endings(held), figures.lifted_share) == ({"reconfigured": 1}, None)


def test_a_retirement_is_no_fix(held):
    held.wait("1h")
    held.retire("a.src", suite=held.show("a.src").checks[0].suite)
    held.score()
    assert endings(held) == {"reconfigured": 1}


def test_a_check_that_is_left_out_of_its_suite_is_no_fix(held):
    result(held, 3, "a.src", "p")
    result(held, 4, "a.src", "pp")
    assert (endings(held), report(held, 50).holds.lifted_share) == ({"unfixed": 1}, None)
    assert "* Ended: 1 with no pass of the failing check" in text(held, 50)


@pytest.mark.parametrize(
    ("then", "ending"), [("passes", "fixed"), ("deleted", "unfixed"), ("model deleted", "unfixed")]
)
def test_a_deleted_dbt_test_is_no_fix(world, then, ending):
    dbt = Project(world, model("mart", "view", "stg"), model("stg", "table", "raw"), data_test("has_id", "stg"))
    dbt("build", "stg:success has_id:fail mart:skipped")
    assert world.holds(inputs_of="mart")
    if then == "deleted":
        del dbt.nodes[-1]
    elif then == "model deleted":
        dbt.nodes[1:] = [model("mart", "view", "raw")]
    dbt("build", "stg:success has_id:pass mart:success" if then == "passes" else "mart:success")
    world.score()
    assert endings(world) == {ending: 1}


def test_a_release_lifts_only_its_own_domain_s_hold(held):
    ask(held, 1, inputs_of="c.out")
    decide(held, 2, op.RELEASE, "a.src", consumer="b", duration="10h")
    result(held, 4, "a.src", "pp")
    assert endings(held) == {"released": 1, "fixed": 1}
    said = text(held, 50)
    assert "the measure of false holds: 1 of 2 (50%)" in said
    assert "- `a.src`: release 1 by `qss` ended 1 hold. Reason: as agreed" in said


def test_an_override_that_left_the_hold_in_place_did_not_end_it(held):
    decide(held, 2, op.OVERRIDE, "a.src", checks=["c0"], duration="10h")
    result(held, 4, "a.src", "Fp")
    assert endings(held) == {"fixed": 1}


def test_an_earlier_override_is_not_taken_for_the_end_of_a_later_hold(held):
    decide(held, 2, op.OVERRIDE, "a.src")
    result(held, 4, "a.src", "FF")
    ask(held, 5, inputs_of="b.out")
    result(held, 6, "a.src", "pp")
    assert endings(held) == {"overridden": 1, "fixed": 1}


def test_a_hold_that_returns_when_a_decision_expires_is_another_hold(held):
    decide(held, 2, op.OVERRIDE, "a.src", duration="1h")
    ask(held, 4, inputs_of="b.out")
    result(held, 6, "a.src", "pp")
    assert endings(held) == {"overridden": 1, "fixed": 1}
    assert totals(report(held, 50).holds.enforced) == (2, 1, 3, 0)


def test_a_revoked_decision_shows_no_false_hold(held):
    decide(held, 3, op.REVOKE, decide(held, 2, op.OVERRIDE, "a.src").id)
    figures = report(held, 50).holds
    assert (endings(held), figures.lifted, figures.decisions.items[0].revoked) == ({"revoked": 1}, 0, True)


def test_a_close_ends_the_hold_on_what_was_built_from_bad_data(world):
    world.edges("a.src > a.mid > b.out")
    result(world, 0, "a.src", "P")
    result(world, 2, "a.src", "F")
    world.now = hours(3)
    world.ingest(event(["a.src"], ["a.mid"], at=3))
    result(world, 4, "a.src", "P")
    assert [one.code for one in ask(world, 5, inputs_of="b.out").reasons] == ["exposed"]
    decide(world, 6, op.CLOSE, "a.src")
    assert endings(world) == {"closed": 1}


def test_a_domain_s_own_holds_are_told_from_those_that_it_caused(held):
    held.edges("a.src > a.copy")
    ask(held, 3, inputs_of="a.copy")
    ask(held, 4, "a.src")
    of = {name: report(held, 5, domain=name) for name in "abc"}
    hours = {name: (one.holds.enforced.hours, one.holds_caused.enforced.hours) for name, one in of.items()}
    assert hours == {"a": (3, 4), "b": (4, 0), "c": (0, 0)}
    assert report(held, 5).holds_caused is None


def test_a_domain_that_only_reads_sees_its_holds(held):
    held.policy("domains: {readers: {}}")
    ask(held, 2, "a.src", consumer="readers")
    assert "- `readers` reading `a.src`: 3 h so far, by `a.src`" in text(held, 5, domain="readers")


def test_an_acceptance_ends_the_hold_on_an_anomaly(world):
    world.policy("defaults: {hold_on: anomaly}")
    teach(world, "a.t")
    profile(world, "a.t", x=0.4)
    assert world.holds("a.t")
    world.call(op.ACCEPT, id="a.t", reason="a sale")
    world.score()
    assert world.call(op.REPORT).holds.endings.accepted == 1
