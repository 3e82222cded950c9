"""When an anomaly is an incident's cause, and who is told."""

import pytest

from qss.documents import operations as op
from tests.batches import anomalies, profile, teach
from tests.events import DB, column_checks, event, job

RAW, STG, MART = (f"{DB}/{name}" for name in ("a.raw", "b.stg", "c.mart"))


@pytest.fixture
def mesh(world, hooks):
    world.ingest([job("b.stg", "a.raw:x>x", "a.raw:y>y"), job("c.mart", "b.stg:x>x", "b.stg:y>y")])
    world.policy(f"defaults: {{notify: [{hooks.route()}]}}")
    teach(world, RAW, STG, MART)
    world.score()
    return world


def test_an_anomaly_alone_opens_no_incident_and_tells_nobody(mesh, hooks):
    profile(mesh, RAW, x=0.4)
    assert (mesh.incidents(), hooks.events()) == ({}, [])


def test_it_is_the_cause_of_a_failure_on_a_column_derived_from_it(mesh, hooks):
    profile(mesh, RAW, x=0.4)
    mesh.result(MART, column_checks("x:F"))
    assert mesh.incidents() == {RAW: [MART]}
    told = {one["domain"]: one["text"] for one in hooks.take()}
    assert told.keys() == {"a", "c"}
    assert f"{RAW} has an anomaly.\n- anomaly: null_share of x: 40%, where " in told["a"]
    assert f"qss accept {RAW} --reason WHY" in told["a"]
    assert f"Cause: {RAW}, in a.\n- anomaly: null_share of x" in told["c"]
    assert (mesh.incidents(), hooks.events()) == ({RAW: [MART]}, [])


def test_it_is_the_cause_too_if_the_table_is_profiled_after_the_check_has_failed(mesh, hooks):
    mesh.result(MART, column_checks("x:F"))
    assert (mesh.incidents(), hooks.events()) == ({MART: []}, ["c opened"])
    mesh.wait("1h")
    profile(mesh, RAW, x=0.4)
    assert mesh.incidents() == {RAW: [MART]}
    assert sorted(hooks.events()) == ["a opened", "c explained"]


def test_it_is_no_cause_of_a_failure_on_another_column(mesh):
    profile(mesh, RAW, x=0.4)
    mesh.result(MART, column_checks("y:F"))
    assert mesh.incidents() == {MART: []}


def test_it_is_no_cause_of_a_check_that_has_failed_for_days(mesh):
    mesh.result(MART, column_checks("x:f"))
    mesh.score()
    mesh.wait("3d")
    mesh.result(MART, column_checks("x:f"))
    profile(mesh, RAW, x=0.4)
    assert mesh.incidents() == {MART: []}


def test_of_several_anomalies_the_furthest_up_is_the_cause_and_only_its_owner_is_told(mesh, hooks):
    for name in (MART, STG, RAW):
        profile(mesh, name, x=0.4)
    assert (mesh.incidents(), hooks.events()) == ({RAW: [STG, MART]}, ["a opened"])


@pytest.mark.parametrize(("hold_on", "held"), [("[]", {}), ("[anomaly]", {"c": 1})])
def test_it_counts_a_held_job_only_where_anomalies_hold(mesh, hooks, hold_on, held):
    mesh.policy(f"defaults: {{notify: [{hooks.route()}]}}\ndomains: {{c: {{hold_on: {hold_on}}}}}")
    mesh.edges(f"z.other > {MART}")
    mesh.result("z.other", "F")
    for name in (MART, STG, RAW):
        profile(mesh, name, x=0.4)
    mesh.score()
    assert mesh.call(op.INCIDENT, id=RAW).held.by_domain == held
    assert [one["held"]["by_domain"] for one in hooks.take() if one["domain"] == "a"] == [held]


def test_it_counts_what_its_echo_holds(mesh, hooks):
    profile(mesh, RAW, x=0.4)
    mesh.result(STG, column_checks("x:F"))
    assert mesh.incidents() == {RAW: [STG]}
    assert mesh.call(op.INCIDENT, id=RAW).held.by_domain == {"c": 1}
    assert [one["held"]["by_domain"] for one in hooks.take()] == [{"c": 1}] * 3


def test_an_anomaly_on_a_column_does_not_explain_missing_rows(mesh):
    profile(mesh, RAW, x=0.4)
    profile(mesh, MART, rows=2_000)
    assert mesh.incidents() == {}


def test_a_failed_check_further_up_stays_the_root(mesh):
    mesh.result(RAW, column_checks("x:F"))
    profile(mesh, STG, x=0.4)
    mesh.result(MART, column_checks("x:F"))
    assert mesh.incidents() == {RAW: [STG, MART]}


def test_anomalies_on_a_cycle_make_one_group(mesh):
    mesh.edges(f"{MART} > {RAW}")
    for name in (RAW, STG, MART):
        profile(mesh, name, rows=2_000)
    ((root, echoes),) = mesh.incidents().items()
    assert {root, *echoes} == {RAW, STG, MART}


def test_once_the_anomaly_is_accepted_the_failure_stands_alone_and_still_holds(mesh, hooks):
    profile(mesh, RAW, x=0.4)
    mesh.result(MART, column_checks("x:F"))
    assert [mesh.call(op.ACCEPT, id=RAW, reason="an optional field").repeated for _ in range(2)] == [False, True]
    mesh.score()
    mesh.wait("5m")
    assert (mesh.incidents(), mesh.holds(MART)) == ({MART: []}, True)
    assert "a cleared" in hooks.events()


def test_an_anomaly_does_not_keep_open_the_incident_of_a_check_that_passes_again(mesh):
    mesh.result(RAW, "p")
    mesh.result(RAW, "f")
    profile(mesh, RAW, x=0.4)
    mesh.score()
    mesh.result(RAW, "p")
    mesh.score()
    mesh.wait("5m")
    assert mesh.incidents() == {}


def test_the_owner_of_an_anomaly_that_holds_somebody_is_told(mesh, hooks):
    mesh.policy("domains: {c: {hold_on: anomaly}}")
    profile(mesh, RAW, x=0.4)
    assert mesh.holds(inputs_of=MART)
    assert (mesh.incidents(), hooks.events()) == ({RAW: []}, ["a opened"])
    assert mesh.call(op.INCIDENT, id=RAW).reach == 2


def test_being_degraded_by_an_anomaly_is_not_blamed_on_a_small_loss_upstream(mesh, hooks):
    mesh.result(RAW, "ppppppppppppf")
    mesh.score()
    hooks.take()
    profile(mesh, MART, y=0.4)
    mesh.score()
    assert hooks.events() == []


def test_an_anomaly_of_last_week_is_no_cause_of_what_fails_today(mesh):
    profile(mesh, RAW, x=0.4)
    mesh.wait("7d")
    mesh.result(MART, column_checks("x:F"))
    assert mesh.incidents() == {MART: []}


def test_slow_builds_explain_nothing_and_page_nobody(world):
    def run(name, source, at, hours):
        return [
            event([source], [name], kind, at + t, name, f"{at}") for kind, t in (("START", -hours), ("COMPLETE", 0))
        ]

    world.policy("defaults: {sensitivity: high}")
    for name, source in ("a.raw", "a.in"), ("b.stg", "a.raw"):
        world.ingest([one for day in range(21) for one in run(name, source, -24 * day, 0.1 if day else 5)])
    assert [metric for _, metric, _ in anomalies(world)] == ["duration"] * 2
    assert world.incidents() == {}
    world.result(STG, "F")
    assert world.incidents() == {STG: []}
